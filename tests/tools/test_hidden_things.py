"""What a camera with a narrow lens cannot see: a vase behind the bottle, and a post outside its picture."""

import yaml

from tests.support.cameras import profile_with, write
from tests.support.core import CONFIG
from tests.support.in_process import in_process
from tests.support.stack import codes_of

DOWN = [1, 0, 0, 0]


def test_a_shadow_is_avoided_and_what_is_out_of_view_is_met_gently(tmp_path):
    scene = yaml.safe_load((CONFIG / "scenes" / "unprepared.yaml").read_text())
    hidden = {"unknown": True, "shape": "cylinder"}
    scene["objects"] += [
        hidden | {"name": "vase", "size": [0.06, 0.015], "position": [0.299, 0.28, 0.03]},
        hidden | {"name": "post", "size": [0.04, 0.015], "position": [0.4, -0.5, 0.02]},
    ]
    profile = profile_with(tmp_path / "robot.yaml", field_of_view=0.4, look_at=[0.4, 0.15, 0.05])
    with in_process(tmp_path / "home", profile, write(tmp_path / "scene.yaml", scene)) as stack:
        agent = stack.agent
        agent.do("set_gripper", width=0.0)
        refused = agent("move_to_pose", x=0.299, y=0.28, z=0.04, orientation=DOWN)
        assert (refused["status"], codes_of(refused)) == ("rejected", {"scene_collision"})
        assert stack.truth("vase").peak_force == 0.0
        agent.do("move_to_pose", x=0.4, y=-0.5, z=0.08, orientation=DOWN)
        met = agent("move_to_pose", x=0.4, y=-0.5, z=0.03, linear=True, speed=1.0)
        assert (met["status"], codes_of(met)) == ("failed", {"force_limit"})
        assert 15.0 < stack.truth("post").peak_force < 40.0
        agent.do("move_to_pose", x=0.4, y=-0.5, z=0.08, linear=True)
