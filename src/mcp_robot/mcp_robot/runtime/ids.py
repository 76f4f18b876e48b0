"""Ids and digests: equal inputs give equal ids."""

import hashlib
import struct
from collections.abc import Iterable, Sequence

from mcp_robot.contracts.control import Controller
from mcp_robot.contracts.planning import ActionChunk, Request, Trajectory, TrajectoryChunk
from mcp_robot.contracts.world import Clutter, RobotState, SceneObject, Snapshot
from mcp_robot.runtime.determinism import DeterminismConfig, FrozenClock, StableHasher

# 128 bits: far from any collision, and half as long for a model to repeat.
_ID_LENGTH = 32
_HASHER = StableHasher()


def take_snapshot(
    robot: RobotState,
    objects: Iterable[SceneObject],
    clock: FrozenClock,
    clutter: tuple[Clutter, ...] = (),
    others: Sequence[RobotState] = (),
) -> Snapshot:
    """Rounds the state to the hasher's grid, so that equal ids mean equal inputs. Time stays out of the id."""
    content = _HASHER.rounded(
        {"robot": robot, "objects": sorted(objects, key=lambda item: item.name), "clutter": clutter, "others": others}
    )
    timeless = Snapshot.model_validate(content)
    return timeless.but(id=_HASHER.hash(timeless)[:_ID_LENGTH], stamp_ns=clock.now_ns)


def on_grid(request: Request) -> Request:
    """The request as its id sees it. A given trajectory is kept whole, as it is the command itself."""
    rounded = _HASHER.rounded(request)
    for step, given in zip(rounded["steps"], request.steps, strict=True):
        step["trajectory"] = given.trajectory
    return Request.model_validate(rounded)


def plan_id(
    request: Request, snapshot: Snapshot, robot_digest: str, config: DeterminismConfig, back_ends: dict[str, str]
) -> str:
    given = [hashlib.sha256(_trajectory_bytes(s.trajectory)).hexdigest() for s in request.steps if s.trajectory]
    # A policy counts by its weights, wherever they are kept.
    steps = tuple(s.but(policy=s.policy.but(folder="")) if s.policy else s for s in request.steps)
    return _HASHER.hash((request.but(steps=steps), given, snapshot.id, robot_digest, config.seed, back_ends))[
        :_ID_LENGTH
    ]


def chunk_id(plan: str, ordinal: int, action: ActionChunk, trajectory: Trajectory | None) -> str:
    payload = hashlib.sha256(command_bytes(action, trajectory)).hexdigest()
    return _HASHER.hash((plan, ordinal, payload))[:_ID_LENGTH]


def controller_id(controller: Controller) -> str:
    """Parameters stay out of it, so that retuning does not change it."""
    return _HASHER.hash((controller.code, controller.interface))[:_ID_LENGTH]


def recording_key(lease_id: str) -> str:
    """It may be stored, which a lease's own id may not."""
    return _HASHER.hash(lease_id)[:_ID_LENGTH]


def _trajectory_bytes(trajectory: Trajectory) -> bytes:
    arrays = (trajectory.times, trajectory.positions, trajectory.velocities, trajectory.accelerations)
    names = [name.encode() for name in trajectory.joint_names]
    return b"".join(
        [struct.pack(f"<Q{len(name)}s", len(name), name) for name in names]
        + [struct.pack(f"<Q{len(array)}d", len(array), *array) for array in arrays]
    )


def command_bytes(action: ActionChunk, trajectory: Trajectory | None) -> bytes:
    """Exactly what the controllers are told, unrounded."""
    if trajectory is not None:
        return b"move" + _trajectory_bytes(trajectory)
    if travel := action.travel:
        numbers = (action.speed, *travel.start, *travel.goal, travel.yaw, *travel.via)
        return travel.skill.encode() + struct.pack(f"<Q{len(numbers)}d", len(numbers), *numbers)
    values = struct.pack("<3d", action.width or 0.0, action.force or 0.0, action.seconds)
    return action.kind.encode() + values + (action.group or "").encode()


def command_digest(chunks: Iterable[TrajectoryChunk]) -> str:
    return hashlib.sha256(b"".join(command_bytes(chunk.action, chunk.trajectory) for chunk in chunks)).hexdigest()
