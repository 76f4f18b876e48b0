"""What a real robot knows of its surroundings outlasts the world node and the stack, until the operator clears it."""

import psutil
import pytest
import yaml

from tests.support.cameras import write
from tests.support.core import CONFIG
from tests.support.hardware import LOOPBACK, PATIENT, free_twin
from tests.support.stack import codes_of, eventually, is_in_bin, running


def assert_remembered(agent, is_held):
    objects = agent.objects()
    assert objects["cube"]["held"] == is_held and is_in_bin(objects["cube"]["position"]) != is_held
    assert codes_of(agent("move_to_pose", x=0.3, y=-0.4, z=0.1, dry_run=True)) == {"scene_collision"}


@pytest.mark.long
@pytest.mark.wall_clock
def test_a_declared_vase_and_an_untracked_cube_survive_a_kill_and_a_restart(tmp_path):
    scene = yaml.safe_load((CONFIG / "scenes" / "tabletop.yaml").read_text())
    del next(item for item in scene["objects"] if item["name"] == "cube")["tf_frame"]
    files = "--scene", write(tmp_path / "scene.yaml", scene)
    with free_twin(tmp_path / "twin", *files) as joining:
        with running(tmp_path / "stack", *joining, *files, *PATIENT, **LOOPBACK) as stack:
            agent = stack.agent
            stack.arm()
            agent.do("add_object", name="vase", shape="cylinder", size=[0.2, 0.04], position=[0.3, -0.4, 0.1])
            agent.task("pick up the cube")
            psutil.Process(killed := stack.nodes()["world"]["pid"]).kill()
            eventually(
                lambda: (
                    (world := stack.nodes()["world"]).get("pid") not in (None, killed) and world["state"] == "active"
                ),
                "another world node",
            )
            eventually(lambda: "objects" in agent("get_scene"), "its first snapshot")
            assert_remembered(agent, is_held=True)
            stack.arm()
            agent.task("put it in the bin")
        with running(tmp_path / "stack", *joining, *files, *PATIENT, **LOOPBACK) as stack:
            assert_remembered(stack.agent, is_held=False)
            assert stack.operator("forget").returncode == 0
            objects = stack.agent.objects()
            assert "vase" not in objects and objects["cube"]["position"] == [0.5, -0.05, 0.02]
