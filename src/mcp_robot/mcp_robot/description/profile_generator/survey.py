"""What trying an arm in many postures shows: pairs that never part, its reach, and a good place to start."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mcp_robot.contracts.base import Floats
from mcp_robot.contracts.world import RobotState, Snapshot
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.errors import ConfigError
from mcp_robot.kernels.rnea import TORQUES
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.collision_scene import CollisionScene
from mcp_robot.model.geometry.transforms import Array, Mask, to_pose
from mcp_robot.safety.verifier.allowed_collisions import AllowedCollisions

_POSTURES = 1500
_WIDTHS = 30
# A pair that is this near its margin in nearly every posture would hold the arm fast.
_NEAR = 0.003
_NEARLY_ALWAYS = 0.9
_ROOM_AT_START = 0.005
_STARTING_TORQUE_SHARE = 0.7
# Of the torque that gravity leaves, for one joint's acceleration.
_ACCELERATING_SHARE = 0.25


@dataclass(frozen=True)
class Survey:
    """`inseparable` has each pair of links that must not be checked, with the reason.

    `blocked` has each target at which links are too close, with those.
    """

    inseparable: dict[tuple[str, str], str]
    blocked: dict[str, str]
    lowest: Array
    highest: Array
    reach: float
    start: Array
    bearable_acceleration: Array


def _postures(bodies: CollisionModel) -> Array:
    """Within half a turn of the middle of each range, and a little inside its ends."""
    group = bodies.group
    lower, upper = np.nan_to_num(group.lower, neginf=-np.pi), np.nan_to_num(group.upper, posinf=np.pi)
    half = np.minimum(0.45 * (upper - lower), np.pi)
    shares = np.random.default_rng(0).uniform(-1.0, 1.0, (_POSTURES, len(half)))
    # Every other one is nearer the middle, where a starting posture is likelier to be.
    shares[::2] *= 0.6
    return np.asarray(np.round((lower + upper) / 2 + shares * half, 2))


def _inseparable(collision_scene: CollisionScene, near: Mask) -> dict[tuple[str, str], str]:
    parents, found = collision_scene.kinematics.parents, {}
    for pair in collision_scene.everything.tolist():
        first, second = (
            int(collision_scene.joints[side[pair]]) for side in (collision_scene.first, collision_scene.second)
        )
        one, other = sorted(collision_scene.names(pair))
        if near[:, pair].mean() >= _NEARLY_ALWAYS:
            found[one, other] = "joined" if parents[first] == second else "close in nearly every posture"
    return dict(sorted(found.items()))


def _in_the_gripper(collision_scene: CollisionScene, near: Array) -> dict[tuple[str, str], str]:
    """The links of a linkage lie close to each other somewhere in its stroke."""
    group, found = collision_scene.group, {}
    pairs = np.flatnonzero(~collision_scene.joint_reach.any(axis=1))
    for width in np.linspace(group.hand.min_width, group.hand.max_width, _WIDTHS) if len(pairs) else ():
        frames = collision_scene.place(group.coordinates(collision_scene.snapshot.robot.positions, width))
        for pair in pairs[collision_scene.distances(frames, pairs, near[pairs]) < near[pairs]].tolist():
            one, other = sorted(collision_scene.names(pair))
            found[one, other] = "in the gripper"
    return dict(sorted(found.items()))


def _blocked(
    robot: LoadedRobot, collision_scene: CollisionScene, margins: Array, targets: Mapping[str, Floats]
) -> dict[str, str]:
    found = {}
    for name, positions in targets.items():
        distances = collision_scene.distances(
            collision_scene.place(collision_scene.group.coordinates(positions, collision_scene.group.open_width)),
            collision_scene.everything,
            np.abs(margins),
        )
        for names in map(collision_scene.names, np.flatnonzero(distances < margins).tolist()):
            if frozenset(names) not in robot.ignored_pairs:
                found[name] = " and ".join(names)
    return found


def _dynamics(bodies: CollisionModel, x: Array) -> tuple[Array, Array]:
    """The torque that holds each joint against gravity, and the inertia that each joint feels."""
    kinematics, joints = bodies.kinematics, len(bodies.group.joint_names)
    # The first row stands still, and each other one accelerates one joint.
    accelerations = np.eye(joints + 1, len(x), -1)
    rows = kinematics.dynamics(kinematics.inertias, np.tile(x, (joints + 1, 1)), 0.0 * accelerations, accelerations)
    torques = rows[:, TORQUES : TORQUES + joints]
    return np.abs(torques[0]), np.diag(torques[1:] - torques[0])


def survey(robot: LoadedRobot, bodies: CollisionModel, targets: Mapping[str, Floats]) -> Survey:
    """The target `ready` is the start if it is clear and can be held."""
    kinematics, group = bodies.kinematics, bodies.group
    postures = group.coordinate_rows(_postures(bodies), group.open_width)
    if preferred := targets.get("ready"):
        postures[0, group.joint_columns] = preferred
    tools = np.array([kinematics.tool_pose(x) for x in postures])
    state = RobotState(
        joint_names=group.joint_names,
        positions=tuple(postures[0, group.joint_columns].tolist()),
        velocities=(0.0,) * len(group.joint_names),
        tool_pose=to_pose(tools[0]),
    )
    collision_scene = CollisionScene(bodies, Snapshot(robot=state, objects=()))
    inseparable, blocked, free = {}, {}, np.ones(len(postures), dtype=bool)
    if len(collision_scene.everything):
        margins = AllowedCollisions(collision_scene).full_margin
        exact_below = margins + _ROOM_AT_START
        room = np.array(
            [
                collision_scene.distances(collision_scene.place(x), collision_scene.everything, exact_below)
                for x in postures
            ]
        )
        inseparable = _inseparable(collision_scene, room < margins + _NEAR) | _in_the_gripper(
            collision_scene, margins + _NEAR
        )
        checked = [tuple(sorted(collision_scene.names(pair))) not in inseparable for pair in collision_scene.everything]
        blocked = _blocked(robot, collision_scene, np.where(checked, margins, -np.inf), targets)
        # Links of a compact wrist may never be further apart than this, and yet never meet.
        snug = ((room < exact_below).mean(axis=0) >= _NEARLY_ALWAYS) & (room >= margins + _NEAR)
        clear = (room >= exact_below) | snug | np.logical_not(checked)
        if not (free := np.asarray(clear.all(axis=1))).any():
            worst = " and ".join(collision_scene.names(collision_scene.everything[clear.sum(axis=0).argmin()]))
            raise ConfigError(
                f"{robot.urdf.source}: in each of {len(postures)} postures some links are too close, "
                f"most often {worst}. "
                "Check their collision geometry, or write the profile yourself with them in ignore_collisions."
            )
    holding, inertias = np.array([_dynamics(bodies, x) for x in postures]).transpose(1, 0, 2)
    held = holding <= _STARTING_TORQUE_SHARE * group.torque
    if not (free & held.all(axis=1)).any():
        weakest = group.joint_names[int(held[free].sum(axis=0).argmin())]
        raise ConfigError(
            f"{robot.urdf.source}: in no posture that is free of collision can the motors hold it with "
            f"{_STARTING_TORQUE_SHARE:.0%} of their effort. Check the masses, and the effort of {weakest}."
        )
    free &= held.all(axis=1)
    points = tools[:, :3, 3]
    reach = float(np.linalg.norm(points, axis=1).max())
    rows = [0] if preferred and free[0] else np.flatnonzero(free).tolist()
    best = max(rows, key=lambda row: _merit(bodies, postures[row], reach))
    spare = np.maximum(group.torque - np.median(holding, axis=0), 0.1 * group.torque)
    return Survey(
        inseparable=inseparable,
        blocked=blocked,
        lowest=points.min(axis=0),
        highest=points.max(axis=0),
        reach=reach,
        start=postures[best, group.joint_columns],
        bearable_acceleration=_ACCELERATING_SHARE * spare / np.maximum(inertias.max(axis=0), 1e-9),
    )


def _merit(bodies: CollisionModel, x: Array, reach: float) -> float:
    """Far from singular, with the tool in front of the base and every joint above it."""
    jacobian = bodies.kinematics.tool_jacobian(x)[:, bodies.group.joint_columns] / np.repeat([reach, 1.0], 3)[:, None]
    away = np.linalg.norm(bodies.kinematics.tool_pose(x)[:3, 3] / reach - (0.45, 0.0, 0.4))
    heights = bodies.kinematics.joint_frames(x)[1:, 2, 3]
    dip = max(heights[0] - heights.min(), 0.0) / reach
    return float(3 * np.linalg.svd(jacobian, compute_uv=False)[-1] - away - 5 * dip)
