"""The messages behind the rviz2 configuration."""

import subprocess
import sys
from functools import partial
from pathlib import Path
from urllib.parse import unquote, urlparse
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String
from visualization_msgs.msg import Marker, MarkerArray

from mcp_robot_bringup.description import GraphNode, StackDescription
from mcp_robot_bringup.home import Home
from tests.support.core import CONFIG, READY
from tests.support.stack import codes_of, eventually
from tf2_msgs.msg import TFMessage

OPTIONS = ("--pace", 0)
DISPLAYS = yaml.safe_load((CONFIG / "stack.rviz").read_text())["Visualization Manager"]["Displays"]
CONFIGURED = {
    display[key]["Value"]: ros_type
    for display in DISPLAYS
    for key, ros_type in (("Topic", MarkerArray), ("Description Topic", String))
    if key in display
}


@pytest.fixture(scope="module")
def heard(module_stack):
    """The latest message of each topic."""
    home, latest, ros = Home(module_stack.home), {}, module_stack.ros
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    for topic, ros_type in (CONFIGURED | {"visualizer/tf": TFMessage, "/diagnostics": DiagnosticArray}).items():
        qos = latched if topic in CONFIGURED else 1
        ros.create_subscription(ros_type, topic, partial(latest.__setitem__, topic.rpartition("/")[2]), qos)
    executable = GraphNode(name="visualizer", package="mcp_robot_nodes").executable
    with subprocess.Popen(
        [sys.executable, executable, *StackDescription.read(home).ros_arguments(home, "visualizer")]
    ) as node:
        try:
            eventually(lambda: len(latest) == len(CONFIGURED) + 2, "every topic of the configuration")
            yield latest
        finally:
            node.terminate()
        assert node.wait(60) == 0


def markers(heard, topic, group):
    return [marker for marker in heard[topic].markers if marker.ns == group]


def xyz(point):
    return np.array([point.x, point.y, point.z])


def test_every_link_has_a_frame_and_a_mesh_that_exists(stack, heard):
    urdf = ElementTree.fromstring(heard["robot_description"].data)
    frames = {link.child_frame_id for link in heard["tf"].transforms}
    assert len(CONFIGURED) == 4 and frames | {"panda_link0"} == {link.get("name") for link in urdf.findall("link")}
    urls = [urlparse(mesh.get("filename")) for mesh in urdf.iter("mesh")]
    assert urls and all(url.scheme == "file" and Path(unquote(url.path)).is_file() for url in urls)


def test_the_scene_follows_the_world(agent, heard):
    agent.do("add_object", name="post", shape="cylinder", size=[0.4, 0.01], position=[0.7, 0.5, 0.2])
    (post,) = eventually(lambda: markers(heard, "scene", "post"), "the post")
    assert post.type == Marker.CYLINDER and xyz(post.scale) == pytest.approx([0.02, 0.02, 0.4])
    assert len(markers(heard, "scene", "bin")) == 5 and heard["scene"].markers[0].action == Marker.DELETEALL


def test_a_refused_path_is_red_with_its_place_and_reason_until_a_plan_passes(agent, heard):
    agent.do("add_object", name="ball", shape="sphere", size=[0.02], position=[0.0, 0.307, 0.52])
    points = [{"positions": [2.5, *READY[1:]], "time_from_start": 5.0}]
    points.insert(0, {"positions": READY.tolist(), "time_from_start": 0.0})
    result = agent("follow_trajectory", joint_names=list(agent("get_joint_state")["positions"]), points=points)
    assert codes_of(result) == {"scene_collision"}
    (line,) = eventually(
        lambda: (
            any("ball" in m.text for m in heard["refused_path"].markers) and markers(heard, "refused_path", "refused")
        ),
        "the red path",
    )
    assert line.color.r > 0.8 > 0.2 > line.color.g
    assert xyz(line.points[-1])[:2] == pytest.approx(0.307 * np.array([np.cos(2.5), np.sin(2.5)]), abs=1e-3)
    assert np.linalg.norm(xyz(markers(heard, "refused_path", "place")[0].pose.position) - (0.0, 0.307, 0.52)) < 0.15

    agent.do("move_to_pose", x=0.4, y=-0.1, z=0.4)

    def arrived():
        path, tool = markers(heard, "planned_path", "planned"), heard["tf"].transforms
        ends = [xyz(t.transform.translation) for t in tool if t.child_frame_id == "panda_hand_tcp"]
        return path and np.allclose([xyz(path[0].points[-1]), *ends], (0.4, -0.1, 0.4), atol=1e-3)

    eventually(lambda: arrived() and len(heard["refused_path"].markers) == 1, "the green path alone")


def test_diagnostics_show_the_emergency_stop_and_each_node(agent, heard):
    agent("emergency_stop", reason="guard open")
    robot, *nodes = eventually(
        lambda: (status := heard["diagnostics"].status)[0].message == "estopped" and status, "it"
    )
    assert (robot.level, robot.values[0].value) == (DiagnosticStatus.ERROR, "guard open")
    assert [node.level for node in nodes] == [DiagnosticStatus.OK] * 12
