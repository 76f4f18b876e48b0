"""Loads, plans and certifies in this process, with no ROS."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import ValidationError

from mcp_robot.contracts import execution
from mcp_robot.contracts.execution import Plan
from mcp_robot.contracts.planning import DEFAULT_SPEED, Request, Subgoal, Trajectory
from mcp_robot.contracts.violations import Refusal, malformed, refusal
from mcp_robot.contracts.world import Snapshot, VehicleState
from mcp_robot.description import scene_file
from mcp_robot.description.bundled import find_file
from mcp_robot.description.collision_loader import load_collision_model
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.errors import ConfigError
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.geometry.transforms import to_pose
from mcp_robot.model.implausible_positions import far_beyond_limits
from mcp_robot.model.reading import Reading
from mcp_robot.planning.local import local_pipeline
from mcp_robot.planning.skill_registry import every_skill, subgoals_of
from mcp_robot.planning.skills.skill import Step
from mcp_robot.safety.verifier import verify as verifier
from mcp_robot.safety.verifier.plugin_checks import plugin_checks
from mcp_robot.world.world_model import WorldModel

type File = str | os.PathLike[str]

# By mode: whether the robot is exactly where it is told to be, and its latency in seconds at the default time-out.
_MODES = {"physics": (False, 0.0), "kinematic": (True, 0.0), "hardware": (False, 0.2)}


@dataclass(frozen=True)
class Robot:
    """`model.group()` has the joints' names and limits, and `bodies` the shapes that are kept apart."""

    model: LoadedRobot
    bodies: CollisionModel


class Verdict(execution.Verdict):
    """Has the `violations` and the `margins`. It is true only if the motion is certified."""

    def __bool__(self) -> bool:
        return not self.violations


def _require_loaded(robot: Robot, scene: Snapshot | None = None) -> None:
    if not isinstance(robot, Robot):
        raise TypeError(f"robot must be what load_robot returns, not a {type(robot).__name__}")
    if not isinstance(scene, Snapshot | None):
        raise TypeError(f"scene must be what load_scene returns, not a {type(scene).__name__}")
    if scene and {s.joint_names for s in scene.states} != {g.joint_names for g in robot.model.groups.values()}:
        raise ValueError(f"the scene was loaded with another robot than the {robot.model.profile.name}")


def load_robot(
    robot: File, mode: Literal["physics", "kinematic", "hardware"] = "physics", driver: File | None = None
) -> Robot:
    """Loads a bundled robot by its name, or a profile. Raises a ConfigError for a mistake in its files."""
    if mode not in _MODES:
        raise ConfigError(f"there is no mode {mode!r}. The modes are: {', '.join(_MODES)}.")
    driver_file = find_file("driver", os.fspath(driver)) if driver else None
    model = LoadedRobot(find_file("robot", os.fspath(robot)), *_MODES[mode], driver_file)
    every_skill(model)
    plugin_checks(model)
    return Robot(model, load_collision_model(model))


def _numbers(what: str, values: ArrayLike, shape: tuple[int, ...]) -> tuple[float, ...]:
    try:
        array = np.asarray(values)
    except (TypeError, ValueError) as error:
        raise refusal("malformed", f"{what} must be numbers of the shape {shape}: {error}") from None
    if array.dtype.kind not in "iuf":
        raise refusal("malformed", f"{what} must be plain numbers in SI units, not {array.dtype}.")
    if array.shape != shape:
        raise refusal("malformed", f"{what} must have the shape {shape}, not {array.shape}.")
    if not np.isfinite(array).all():
        raise refusal("malformed", f"{what} must be finite.")
    return tuple(array.astype(float).ravel().tolist())


def load_scene(scene: File, robot: Robot, positions: ArrayLike | None = None) -> Snapshot:
    """Loads a bundled scene by its name, or a scene file, with the robot at rest in it and its gripper open.

    `positions` (joints,) are in the profile's order, arm after arm, and by default each arm's `start_target`.
    A vehicle is at the origin.
    """
    _require_loaded(robot)
    model = robot.model
    items = scene_file.load_scene(find_file("scene", os.fspath(scene), Path()), model)
    groups = list(model.groups.values())
    joints = np.concatenate([group.start_positions for group in groups])
    joints = joints if positions is None else np.array(_numbers("positions", positions, joints.shape))
    vehicle = VehicleState(pose=to_pose(np.eye(4)), battery=1.0 if model.rotors else None) if model.vehicle else None
    readings = []
    for group in groups:
        own, joints = np.split(joints, [len(group.joint_names)])
        if violations := far_beyond_limits(group, own):
            raise Refusal(violations)
        readings.append(Reading(0, own, 0.0 * own, gripper_width=group.open_width, vehicle=vehicle))
    return WorldModel(robot.bodies, [item.object for item in items]).snapshot(readings[0], {}, readings[1:])


def plan(
    robot: Robot,
    scene: Snapshot,
    task: str | Sequence[Step],
    speed: float = DEFAULT_SPEED,
    seed: int = 0,
    group: str | None = None,
) -> Plan:
    """Plans and verifies an instruction, or steps as `submit_task` takes them. Raises a Refusal if it cannot."""
    _require_loaded(robot, scene)
    steps = () if isinstance(task, str) else tuple(subgoals_of(robot.model, task))
    try:
        request = Request(instruction=task if isinstance(task, str) else None, steps=steps, speed=speed, group=group)
        return local_pipeline(robot.bodies, seed).plan(request, scene)
    except ValidationError as error:
        raise malformed(error) from None


def verify(
    robot: Robot,
    scene: Snapshot,
    plan: Plan | None = None,
    *,
    times: ArrayLike = (),
    positions: ArrayLike = (),
    velocities: ArrayLike | None = None,
    accelerations: ArrayLike | None = None,
    joint_names: Sequence[str] | None = None,
    group: str | None = None,
) -> Verdict:
    """Judges a plan, or a trajectory that starts where the robot is. It is certified if there are no `violations`.

    `times` (points,) are in seconds, and the other arrays (points, joints) are in the order of `joint_names`, which is
    by default the `group`'s. Without velocities, a spline is fitted that starts and ends at rest.
    """
    _require_loaded(robot, scene)
    if not isinstance(plan, Plan | None) or (plan is None) == (np.size(times) == 0):
        raise TypeError("give either what `plan` returns, or `times` and `positions` as keywords, with a point or more")
    if plan is not None:
        return Verdict(**dict(verifier.verify(robot.bodies, scene, plan.chunks)))
    try:
        names = robot.model.chosen_group(group, "move").joint_names if joint_names is None else tuple(joint_names)
        seconds, shape = _numbers("times", times, (np.size(times),)), (np.size(times), len(names))
        columns = {"positions": positions, "velocities": velocities, "accelerations": accelerations}
        given = {key: _numbers(key, values, shape) for key, values in columns.items() if values is not None}
        step = Subgoal(skill="follow_trajectory", trajectory=Trajectory(joint_names=names, times=seconds, **given))
        return Verdict(margins=local_pipeline(robot.bodies).plan(Request(steps=(step,), group=group), scene).margins)
    except Refusal as refused:
        return Verdict(violations=refused.violations)
