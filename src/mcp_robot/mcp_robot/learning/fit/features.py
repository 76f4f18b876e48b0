"""Checks that a policy's inputs and outputs match the robot's, in their order, units and frame rate."""

import math
from typing import Any

from mcp_robot.contracts.policy import MAX_FPS
from mcp_robot.learning.checkpoint import PREPROCESSOR, mapping
from mcp_robot.learning.fit.report import Fit
from mcp_robot.learning.layout import ACTION, GOAL, GOAL_NAMES, IMAGES, STATE

_NO_DATASET = "its dataset is not on this machine, or does not say"


def _shape(feature: Any) -> list[int]:
    shape = mapping(feature).get("shape")
    return shape if isinstance(shape, list) and all(isinstance(size, int) and size > 0 for size in shape) else []


def _in_dataset(fit: Fit, key: str, what: str) -> list[str] | None:
    listed = mapping(mapping(fit.checkpoint.dataset_info.get("features")).get(key)).get(what)
    if what == "names" and key == ACTION:
        listed = fit.checkpoint.config.get("action_feature_names") or listed
    if isinstance(listed, dict):
        listed = [name for group in listed.values() if isinstance(group, list) for name in group]
    return [str(name).removesuffix(".pos") for name in listed] if isinstance(listed, list) and listed else None


def _check_joints(fit: Fit, key: str, feature: Any) -> None:
    layout, shape, names = fit.layout, _shape(feature), _in_dataset(fit, key, "names")
    # Without names, a vector that is one short could as well be a shorter arm with its gripper, so it does not fit.
    expected = list(
        layout.names[: layout.arm_joints] if names == list(layout.names[: layout.arm_joints]) else layout.names
    )
    if shape != [len(expected)]:
        message = f"{key} has the shape {shape}, but the robot has {len(expected)}: {', '.join(expected)}."
        fit.mismatch(message, value=float(math.prod(shape)), limit=float(len(expected)))
        return
    fit.sizes[key] = len(expected)
    if names is None:
        fit.undetermined.append(f"the order of the joints in {key}: {_NO_DATASET}")
    elif names != expected:
        joint = next((ours for ours, theirs in zip(expected, names, strict=False) if ours != theirs), None)
        fault = "in another order" if sorted(names) == sorted(expected) else "of other names"
        fit.mismatch(f"{key} has joints {fault}: {', '.join(names)}. The robot's: {', '.join(expected)}.", joint=joint)
    else:
        fit.checked.append(f"{key}: the robot's joints, in its order")
    units = _in_dataset(fit, key, "units")
    if fit.conversion and units:
        fit.mismatch(f"{key} is recorded to be in {', '.join(units)}, so leave out `units`.")
    elif fit.conversion:
        fit.undetermined.append(f"whether {key} is in {fit.conversion.units}, by the calibration {fit.conversion.file}")
    elif units is None:
        fit.undetermined.append(f"the units of {key}, other than by its statistics: {_NO_DATASET}")
    elif units != list(layout.units[: len(expected)]):
        fit.mismatch(f"{key} is in {', '.join(units)}, but the robot in {', '.join(layout.units)}.")
    else:
        fit.checked.append(f"{key}: the robot's units")


def _check_goal(fit: Fit, feature: Any) -> None:
    names, fit.takes_goal = _in_dataset(fit, GOAL, "names"), True
    if _shape(feature) != [len(GOAL_NAMES)] or names not in (None, list(GOAL_NAMES)):
        fit.mismatch(f"{GOAL} is {names or _shape(feature)}, but the robot gives {', '.join(GOAL_NAMES)} there.")
    elif names is None:
        fit.undetermined.append(f"whether {GOAL} means the tool's goal: {_NO_DATASET}")
    else:
        fit.checked.append(f"{GOAL}: the tool's goal")


def _check_camera(fit: Fit, key: str, feature: Any) -> None:
    cameras, shape = {camera.name: camera for camera in fit.group.robot.cameras}, _shape(feature)
    name = next(iter(cameras), "") if key == "observation.image" else key.removeprefix(IMAGES)
    if name not in cameras:
        fit.mismatch(f"It takes {key}, but the robot's cameras are: {', '.join(cameras) or 'none'}.")
        return
    width, height = cameras[name].resolution
    if len(shape) != 3 or shape[0] != 3 or not math.isclose(shape[2] / shape[1], width / height, rel_tol=0.02):
        fit.mismatch(f"{key} has the shape {shape}, which camera {name}'s {width} by {height} cannot be scaled to.")
        return
    fit.pictures[key] = name, shape
    fit.checked.append(f"{key}: camera {name}")
    fit.undetermined.append(f"whether camera {name} stands where it stood in training")


def _check_frame_rate(fit: Fit, assumed: float | None) -> None:
    known = fit.checkpoint.dataset_info.get("fps") or fit.checkpoint.config.get("fps")
    if not isinstance(known, int | float):
        fit.fps = assumed or fit.fps
        fit.undetermined.append(f"the frame rate: {_NO_DATASET}. It is run at {fit.fps:g} Hz, which `fps` changes")
    elif not 1 <= known <= MAX_FPS:
        fit.mismatch(f"It was trained at {known:g} Hz, but policies are run at 1 to {MAX_FPS}.")
    elif assumed not in (None, known):
        fit.mismatch(f"It was trained at {known:g} Hz, not {assumed:g}.", value=assumed, limit=float(known), unit="Hz")
    else:
        fit.fps = float(known)
        fit.checked.append(f"frame rate: {known:g} Hz")


def check_features(fit: Fit, fps: float | None) -> None:
    checkpoint = fit.checkpoint
    renamed = {
        str(theirs): ours
        for step in checkpoint.steps(PREPROCESSOR)
        for ours, theirs in mapping(mapping(step.get("config")).get("rename_map")).items()
    }
    for key, feature in checkpoint.inputs.items():
        if mapping(feature).get("type") == "VISUAL":
            _check_camera(fit, renamed.get(key, key), feature)
        elif key == STATE:
            _check_joints(fit, key, feature)
        elif key == GOAL:
            _check_goal(fit, feature)
        else:
            fit.mismatch(f"It takes {key}, which the robot does not give. It gives {STATE}, {GOAL} and pictures.")
    if list(checkpoint.outputs) == [ACTION]:
        _check_joints(fit, ACTION, checkpoint.outputs[ACTION])
    else:
        fit.mismatch(f"It gives {', '.join(checkpoint.outputs) or 'nothing'}, but the robot takes just {ACTION}.")
    if (steps := checkpoint.config.get("n_obs_steps", 1)) != 1:
        fit.undetermined.append(f"how it does with the present observation in place of its history of {steps}")
    _check_frame_rate(fit, fps)
