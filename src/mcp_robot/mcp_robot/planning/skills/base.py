"""The types that all skills share."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mcp_robot.contracts.calls import Infer
from mcp_robot.contracts.planning import ActionChunk, Subgoal
from mcp_robot.contracts.policy import Actions
from mcp_robot.contracts.violations import Refusal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.geometry.deterministic_math import dot
from mcp_robot.model.geometry.transforms import Array, to_matrix, to_pose, transform
from mcp_robot.model.prediction import with_tool_at

# The straight moves near an object have this tool speed (m/s) at full speed.
_APPROACH_SPEED = 0.5


@dataclass(frozen=True)
class Option:
    """One way to reach a subgoal, with the snapshot predicted `after` it. The label is empty if it is the only way."""

    chunks: tuple[ActionChunk, ...]
    after: Snapshot
    label: str = ""


class Hopeless(Refusal):
    """A refusal that no other grasp, nor any other choice in an earlier step, would avoid."""


@dataclass
class Effort:
    """How many more poses a search may try the arm at. `checkpoint` raises once nobody waits for the search."""

    left: float = math.inf
    checkpoint: Callable[[], None] = lambda: None


@dataclass(frozen=True)
class PlanningContext:
    """`following` is the step after this one. With `may_regrasp`, an object may be put down and gripped anew."""

    bodies: CollisionModel
    snapshot: Snapshot
    speed: float
    infer: Callable[[Infer], Actions] | None = None
    following: Subgoal | None = None
    may_regrasp: bool = False
    effort: Effort = field(default_factory=Effort)
    # Whether the fingers keep out of all that a camera has seen of other things. By default that is tried first.
    is_wary: bool | None = None
    # A thing whose neighbours leave no room for its usual grasps may be gripped off its centre, or at a finer angle.
    may_squeeze_in: bool = True

    @property
    def stand_off(self) -> float:
        """How far (m) the tool backs off before and after working on an object."""
        return self.bodies.group.arm.stand_off

    def move(self, summary: str, pose: Array, posture: Array | None = None, **details: Any) -> ActionChunk:
        """`posture` has the joint positions with which the arm had best get there."""
        seed = () if posture is None else tuple(posture.tolist())
        return ActionChunk(
            kind="move", summary=summary, pose=to_pose(pose), joint_positions=seed, speed=self.speed, **details
        )

    def through(self, summary: str, poses: Sequence[Array], linear: bool = False, label: str = "") -> Option:
        """Returns the option that takes the tool to each of these 4x4 poses in turn, with whatever it holds."""
        poses = [_rigid(pose) for pose in poses]
        if not poses:
            raise ValueError("through needs at least one pose")
        chunks = tuple((self.straight if linear else self.move)(summary, pose) for pose in poses)
        return Option(chunks, with_tool_at(self.snapshot, poses[-1]), label)

    @property
    def tool_pose(self) -> Array:
        """Where the tool will be when this step begins, as a 4x4 pose in the base frame."""
        return to_matrix(self.snapshot.robot.tool_pose)

    def straight(self, summary: str, pose: Array, **details: Any) -> ActionChunk:
        return self.move(summary, pose, linear=True, tool_speed=_APPROACH_SPEED * self.speed, **details)


def _rigid(pose: Array) -> Array:
    matrix = np.array(pose, dtype=float)
    if matrix.shape != (4, 4):
        raise ValueError(f"a pose has the shape (4, 4), not {matrix.shape}")
    rotation = matrix[:3, :3]
    is_right_handed = dot(np.cross(rotation[0], rotation[1]), rotation[2]) > 0.0
    is_a_rotation = np.allclose(dot(rotation, rotation.T), np.eye(3), atol=1e-3) and is_right_handed
    if not (is_a_rotation and np.allclose(matrix[3], (0.0, 0.0, 0.0, 1.0))):
        raise ValueError("a pose has a rotation in [:3, :3], a position in [:3, 3], and 0, 0, 0, 1 as its last row")
    return matrix


def tool_frame(position: Array, approach: Array, across: Array) -> Array:
    """Returns the 4x4 pose of a tool that points (z) along `approach`, with its fingers closing (y) along `across`."""
    return transform(position, np.column_stack([np.cross(across, approach), across, approach]))
