"""The types and the hand's collision check that all skills share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcp_robot.contracts.calls import Infer
from mcp_robot.contracts.planning import ActionChunk
from mcp_robot.contracts.policy import Actions
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.collision_scene import CollisionScene
from mcp_robot.model.geometry.deterministic_math import dot
from mcp_robot.model.geometry.transforms import Array, to_matrix, to_pose, transform
from mcp_robot.model.prediction import with_tool_at
from mcp_robot.safety.verifier.allowed_collisions import AllowedCollisions

# The straight moves near an object have this tool speed (m/s) at full speed.
_APPROACH_SPEED = 0.5
# The hand, the fingers and a held object keep this much room (m) beyond what the verifier demands.
_SPARE = {"hand": 0.002, "finger": 0.003, "held": 0.0005}


@dataclass(frozen=True)
class Option:
    """One way to reach a subgoal, with the snapshot predicted `after` it. The label is empty if it is the only way."""

    chunks: tuple[ActionChunk, ...]
    after: Snapshot
    label: str = ""


@dataclass(frozen=True)
class PlanningContext:
    bodies: CollisionModel
    snapshot: Snapshot
    speed: float
    infer: Callable[[Infer], Actions] | None = None

    @property
    def stand_off(self) -> float:
        """How far (m) the tool backs off before and after working on an object."""
        return self.bodies.group.arm.stand_off

    def move(self, summary: str, pose: Array, **details: Any) -> ActionChunk:
        return ActionChunk(kind="move", summary=summary, pose=to_pose(pose), speed=self.speed, **details)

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


class HandClearance:
    """Checks the hand alone, with what it holds, for collisions. The mapper finds out whether the arm can follow."""

    def __init__(self, bodies: CollisionModel, snapshot: Snapshot, lowest_held: float = np.inf) -> None:
        self._collision_scene = collision_scene = CollisionScene(bodies, snapshot)
        contacts = AllowedCollisions(collision_scene, lowest_held)
        roles = collision_scene.roles[collision_scene.first]
        self._pairs = np.flatnonzero(collision_scene.with_object & (roles != "link") & np.isfinite(contacts.depth))
        spare = np.array([_SPARE[role] for role in roles[self._pairs]])
        self._needed = np.where(contacts.may_touch, 0.0, contacts.full_margin)[self._pairs] + spare
        self._kept_clear = ~contacts.may_touch[self._pairs]
        self._of_a_finger = roles[self._pairs] == "finger"
        self._first_blocked: tuple[tuple[str, str], float, float] | None = None

    def fits(
        self, tool: Array, width: float, but_for_the_fingers: bool = False, room: float = 0.0, gripped: str = ""
    ) -> bool:
        """True if the hand is clear at `tool`, a 4x4 pose in the base frame, with its fingers `width` (m) apart.

        It keeps an extra `room` (m) from all that it may not touch. The fingers may meet the object `gripped`, and are
        not checked at all with `but_for_the_fingers`.
        """
        collision_scene = self._collision_scene
        frames = collision_scene.place(
            collision_scene.group.coordinates(collision_scene.snapshot.robot.positions, width), tool
        )
        distances = collision_scene.distances(frames, self._pairs, self._needed + room) - room * self._kept_clear
        distances[self._of_a_finger & but_for_the_fingers] = np.inf
        if gripped:
            with_it = np.array([collision_scene.names(pair)[1] == gripped for pair in self._pairs.tolist()], dtype=bool)
            distances[self._of_a_finger & with_it] = np.inf
        if (distances >= self._needed).all():
            return True
        worst = int((distances - self._needed).argmin())
        blocked = collision_scene.names(self._pairs[worst]), float(distances[worst]), float(self._needed[worst])
        self._first_blocked = self._first_blocked or blocked
        return False

    def blocked(self, task: str) -> Refusal:
        """Returns a refusal that says why the first pose that failed did not fit."""
        if self._first_blocked is None:
            return refusal("no_path", f"There is no room to {task}.")
        names, distance, needed = self._first_blocked
        message = f"There is no room to {task}. In the preferred way, {names[0]} would be too close to {names[1]}."
        return refusal("scene_collision", message, bodies=names, value=distance, limit=needed, unit="m")
