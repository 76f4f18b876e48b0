"""The core's tiers wired together in one process, over the bundled robots and scenes."""

from functools import cache
from pathlib import Path

import numpy as np

from mcp_robot.contracts.planning import ActionChunk, Request, Subgoal, TrajectoryChunk
from mcp_robot.contracts.world import Pose, RobotState, SceneObject
from mcp_robot.description.collision_loader import load_collision_model
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.description.scene_file import load_scene
from mcp_robot.model.geometry.trajectories import flat_trajectory
from mcp_robot.model.geometry.transforms import to_pose
from mcp_robot.model.prediction import after
from mcp_robot.planning.local import local_pipeline
from mcp_robot.runtime.determinism import FrozenClock
from mcp_robot.runtime.ids import take_snapshot

ROOT = Path(__file__).parents[2]
CONFIG = ROOT / "config"
READY = np.array([0.0, -0.785, 0.0, -2.356, 0.0, 1.571, 0.785])


@cache
def bodies_of(name="panda", exact=False):
    return load_collision_model(LoadedRobot(CONFIG / "robots" / f"{name}.yaml", exact))


def scene_objects(bodies, scene="tabletop"):
    return [item.object for item in load_scene(CONFIG / "scenes" / f"{scene}.yaml", bodies.robot)]


def snapshot_of(bodies, objects=(), positions=None, width=None, held=None):
    group = bodies.group
    positions = np.array(group.start_positions if positions is None else positions, dtype=float)
    state = RobotState(
        joint_names=group.joint_names,
        positions=tuple(positions.tolist()),
        velocities=(0.0,) * len(positions),
        tool_pose=to_pose(bodies.kinematics.tool_at(positions)),
        gripper_width=float(group.open_width if width is None else width),
        held=held,
    )
    return take_snapshot(state, objects, FrozenClock())


def thing(name, shape, size, position, orientation=(0.0, 0.0, 0.0, 1.0), **properties):
    pose = Pose(position=tuple(map(float, position)), orientation=tuple(map(float, orientation)))
    return SceneObject(name=name, shape=shape, size=tuple(map(float, size)), pose=pose, **properties)


def plan_of(bodies, snapshot, task, speed=0.5):
    """`task` is an instruction, or the fields of one subgoal."""
    request = (
        Request(instruction=task, speed=speed)
        if isinstance(task, str)
        else Request(steps=(Subgoal(**task),), speed=speed)
    )
    return local_pipeline(bodies).plan(request, snapshot)


def after_plan(bodies, plan, chunks=None):
    snapshot = plan.snapshot
    for chunk in plan.chunks[:chunks]:
        snapshot = after(bodies, snapshot, chunk)
    return snapshot


def after_tasks(bodies, snapshot, *tasks):
    """The world as it is predicted once each task has been planned and certified in turn."""
    for task in tasks:
        snapshot = after_plan(bodies, plan_of(bodies, snapshot, task))
    return snapshot


def move_chunk(bodies, times, positions, velocities=None, accelerations=None):
    """Without velocities, it rests at every point."""
    positions = np.array(positions, dtype=float)
    velocities = np.zeros_like(positions) if velocities is None else np.array(velocities, dtype=float)
    accelerations = None if accelerations is None else np.array(accelerations, dtype=float)
    trajectory = flat_trajectory(
        bodies.group.joint_names, np.array(times, dtype=float), positions, velocities, accelerations
    )
    action = ActionChunk(kind="move", summary="move")
    return TrajectoryChunk(chunk_id="move", action=action, trajectory=trajectory, duration=float(times[-1]))


def grip_chunk(width, force):
    return TrajectoryChunk(
        chunk_id="grip", action=ActionChunk(kind="grip", summary="grip", width=width, force=force), duration=1.0
    )


def codes(violations):
    return {violation.code for violation in violations}
