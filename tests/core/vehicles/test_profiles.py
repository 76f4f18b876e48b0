"""Which bodies a profile may describe."""

import pytest
import yaml

from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.description.scene_file import load_scene
from mcp_robot.errors import ConfigError
from tests.support.core import CONFIG, bodies_of
from tests.support.vehicles import tiago_profile


def profile_of(name):
    return yaml.safe_load((CONFIG / "robots" / f"{name}.yaml").read_text())


TIAGO, DRONE = tiago_profile(), profile_of("quadrotor")
(ARM, _, STANCE, BASE, CAMERA, _), ROTORS = TIAGO["parts"], DRONE["parts"][0]


@pytest.mark.parametrize(
    ("parts", "words"),
    [
        ([STANCE, CAMERA], "needs an arm, a base or rotors"),
        ([ARM, BASE], "needs a part of the kind stance"),
        ([ARM, ROTORS], "only cameras"),
        ([ARM, STANCE, BASE | {"navigator_topic": "cmd", "command_topic": "cmd"}], "unchecked"),
        ([ARM, STANCE, BASE | {"wheels": ["wheel_left_joint", "wheel_rigth_joint"]}], "wheel_right_joint"),
        ([ARM, STANCE, BASE | {"fence": {"lower": [1.0, 0.0], "upper": [-1.0, 2.0]}}], "must be less"),
        ([ARM, STANCE, BASE | {"drift": 0.01}], "has to absorb"),
        ([ARM, STANCE, BASE | {"speed": 800.0}], "millimetres"),
        ([ARM, STANCE, BASE, CAMERA | {"depth_topic": "depth"}], "depth_topic only on a `link`"),
    ],
)
def test_a_body_that_cannot_be_kept_safe_is_refused(tmp_path, parts, words):
    (file := tmp_path / "robot.yaml").write_text(yaml.safe_dump(TIAGO | {"parts": parts}))
    with pytest.raises(ConfigError, match=words):
        LoadedRobot(file)


def test_a_vehicles_scene_may_be_as_large_as_its_ground(tmp_path):
    (file := tmp_path / "scene.yaml").write_text(
        "{format: 1, objects: [{name: hedge, shape: box, size: [1, 25, 2], position: [5, 0, 1]}]}"
    )
    assert len(load_scene(file, bodies_of("quadrotor").robot)) == 2
    with pytest.raises(ConfigError, match="millimetres"):
        load_scene(file, bodies_of().robot)
