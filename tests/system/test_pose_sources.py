"""Object poses from a PoseStamped topic, from nowhere, and from a tracker of the user's own through a TF chain."""

import math

import pytest
import yaml
from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from rclpy.qos import DurabilityPolicy, QoSProfile

from mcp_robot_twin.broadcasters import header
from tests.support.core import CONFIG
from tests.support.stack import eventually, is_in_bin, running
from tf2_msgs.msg import TFMessage

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    scene = yaml.safe_load((CONFIG / "scenes" / "tabletop.yaml").read_text())
    _, cube, egg, _ = scene["objects"]
    cube["pose_topic"] = cube.pop("tf_frame") + "_pose"
    del egg["tf_frame"]
    scene["objects"].append(
        {"name": "cart", "shape": "sphere", "size": [0.05], "position": [2, 2, 2], "tf_frame": "cart"}
    )
    folder = tmp_path_factory.mktemp("scene")
    (folder / "scene.yaml").write_text(yaml.safe_dump(scene))
    with running(folder / "home", "--pace", 0, "--scene", folder / "scene.yaml") as stack:
        yield stack


@pytest.mark.parametrize("name", ["cube", "egg"])
def test_the_belief_matches_the_simulator(stack, name):
    stack.agent.task(f"put the {name} in the bin")
    assert is_in_bin(stack.truth(name).pose.position)
    assert stack.agent.objects()[name]["position"] == pytest.approx(stack.truth(name).pose.position, abs=0.002)


def test_a_chain_of_frames_is_followed_through_a_common_root(stack):
    def link(parent, child, x, yaw=0.0):
        rotation = Quaternion(z=math.sin(yaw / 2), w=math.cos(yaw / 2))
        return TransformStamped(
            header=header(0, parent),
            child_frame_id=child,
            transform=Transform(translation=Vector3(x=x), rotation=rotation),
        )

    links = [link("room", "panda_link0", 1.0), link("room", "camera", 3.0, math.pi / 2), link("camera", "cart", 0.5)]
    qos = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    stack.ros.create_publisher(TFMessage, "tf_static", qos).publish(TFMessage(transforms=links))
    eventually(lambda: stack.agent.objects()["cart"]["position"] == [2.0, 0.5, 0.0], "the cart's new pose")
