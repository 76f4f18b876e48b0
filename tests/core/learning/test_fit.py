"""check_policy on a checkpoint that LeRobot saved, with one thing wrong at a time."""

import numpy as np
import pytest

from mcp_robot.learning.checkpoint import CONFIG, POSTPROCESSOR, PREPROCESSOR
from mcp_robot.learning.fit import check_policy
from mcp_robot.learning.layout import ACTION, GOAL, STATE
from tests.support.checkpoints import Variant
from tests.support.core import bodies_of, codes

ROBOT = bodies_of().robot


def swapped(values, first=3, second=5):
    values = list(values)
    values[first], values[second] = values[second], values[first]
    return values


def named(info, key, **fields):
    info["features"][key].update(fields)


def taking(key, kind, shape):
    return lambda v: v.json(CONFIG, lambda c: c["input_features"].update({key: {"type": kind, "shape": shape}}))


def rekeyed(found):
    for key in [key for key in found if key.startswith(ACTION)]:
        found[f"so100.buffer.{key}"] = found.pop(key)


WRONG = {
    "in another order": lambda v: v.dataset(
        lambda i: named(i, ACTION, names=swapped(i["features"][ACTION]["names"], 0, 2))
    ),
    "of other names": lambda v: v.dataset(lambda i: named(i, STATE, names=list("abcdefgh"))),
    "panda_joint4 and panda_joint6 swapped": lambda v: v.without_dataset().joint_statistics(swapped),
    "look like degrees": lambda v: v.without_dataset().joint_statistics(np.degrees),
    "is in deg": lambda v: v.dataset(lambda i: named(i, ACTION, units=["deg"] * 8)),
    "panda_finger_joint1 at 100": lambda v: v.joint_statistics(lambda values: np.append(values[:7], 100)),
    "has the shape [6]": lambda v: v.json(CONFIG, lambda c: c["output_features"][ACTION].update(shape=[6])),
    "has the shape [7]": lambda v: taking(STATE, "STATE", [7])(v.without_dataset()),
    "have 6 numbers": lambda v: v.joint_statistics(lambda values: values[:6]),
    "has no std for action": lambda v: v.statistics(lambda found: found.pop("action.std")),
    "has no mean or std for observation.environment_state": lambda v: v.statistics(
        lambda found: [found.pop(f"{GOAL}.{name}") for name in ("mean", "std")]
    ),
    "statistics under so100.buffer.action": lambda v: v.statistics(rekeyed),
    "not finite": lambda v: v.joint_statistics(lambda values: values * np.nan),
    "has no mean or std for observation.state": lambda v: v.json(PREPROCESSOR, lambda p: p["steps"].pop()),
    "does not list action": lambda v: v.json(POSTPROCESSOR, lambda p: p["steps"][0]["config"].update(features={})),
    "policy_postprocessor.json is missing": lambda v: (v.folder / POSTPROCESSOR).unlink(),
    "safetensors is missing": lambda v: next(v.folder.glob("policy_pre*.safetensors")).unlink(),
    "../stats is missing": lambda v: v.json(POSTPROCESSOR, lambda p: p["steps"][0].update(state_file="../stats")),
    "but pytorch_model.bin": lambda v: (v.folder / "model.safetensors").rename(v.folder / "pytorch_model.bin"),
    "would import mine.Step": lambda v: v.json(PREPROCESSOR, lambda p: p["steps"].append({"class": "mine.Step"})),
    "run code from the Hub": lambda v: v.json(CONFIG, lambda c: c.update(trust_remote_code=True)),
    "config.json cannot be read": lambda v: (v.folder / CONFIG).write_text("{"),
    "no LeRobot checkpoint": lambda v: (v.folder / CONFIG).unlink(),
    "It gives nothing": lambda v: v.json(CONFIG, lambda c: c.update(input_features=[1], output_features=None)),
    "cameras are: front": taking("observation.images.wrist", "VISUAL", [3, 48, 64]),
    "cannot be scaled": taking("observation.images.front", "VISUAL", [3, 64, 64]),
    "observation.effort, which the robot does not give": taking("observation.effort", "STATE", [8]),
    "robot gives goal_x": lambda v: v.dataset(lambda i: named(i, GOAL, names=["cube_x", "cube_y", "cube_z"])),
    "trained at 500 Hz": lambda v: v.dataset(lambda i: i.update(fps=500)),
}


@pytest.mark.parametrize("says", WRONG)
def test_a_mismatch_names_its_cause(untrained, tmp_path, says):
    WRONG[says](variant := Variant(untrained, tmp_path))
    violations = check_policy(ROBOT, variant.folder).violations
    assert codes(violations) == {"policy_mismatch"} and any(says in found.message for found in violations), violations


def test_one_that_fits_leaves_nothing_open(untrained):
    fit = check_policy(ROBOT, untrained)
    assert (fit.violations, fit.undetermined, fit.fps, fit.takes_goal) == ([], [], 25, True)
    assert "not 30" in check_policy(ROBOT, untrained, fps=30.0).violations[0].message
    assert "the robot has 6" in check_policy(bodies_of("so101").robot, untrained).violations[0].message


def test_without_its_dataset_it_says_what_it_cannot_tell(untrained, tmp_path):
    fit = check_policy(ROBOT, Variant(untrained, tmp_path).without_dataset().folder, fps=30.0)
    assert not fit.violations and fit.fps == 30
    for matter in ("order of the joints in action", "units of action", "frame rate", "means the tool's goal"):
        assert any(matter in line for line in fit.undetermined)


def test_the_hash_covers_weights_and_statistics_but_not_the_folder(untrained, tmp_path):
    copy, heavier, shifted = (Variant(untrained, tmp_path / name) for name in "abc")
    heavier.weights(lambda found: found.update({"model.action_head.bias": found["model.action_head.bias"] + 1e-6}))
    shifted.joint_statistics(lambda values: values + 1e-6)
    original, *others = (
        check_policy(ROBOT, f).checkpoint.digest() for f in (untrained, copy.folder, heavier.folder, shifted.folder)
    )
    assert [digest == original for digest in others] == [True, False, False]
