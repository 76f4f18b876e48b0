"""What taking hold of an object is with any hand: to come in along a line, to grip, and to lift."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from mcp_robot.contracts.planning import ActionChunk, Subgoal
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.contracts.world import SceneObject, Snapshot
from mcp_robot.model.geometry.deterministic_math import norm
from mcp_robot.model.geometry.transforms import Array, shifted, to_matrix
from mcp_robot.model.objects.supports import RESTING_GAP, Supports, gap_between
from mcp_robot.model.prediction import with_arm_at
from mcp_robot.planning.skills.base import Hopeless, Option, PlanningContext
from mcp_robot.planning.skills.grasps import Grasp
from mcp_robot.planning.skills.gripper import load_offset
from mcp_robot.planning.skills.room import Room
from mcp_robot.planning.skills.ways import SHARES, way_up
from mcp_robot.safety.verifier.checks.handling.tilt import wedged_too_far
from mcp_robot.safety.verifier.handling.release import MAX_DROP
from mcp_robot.safety.verifier.handling.tilt import LoadTilt

# From this height (m) a sturdy object may still be released, whatever the arm's error.
_HIGHEST_LIFT = MAX_DROP - 0.001


def with_only_one_claim(snapshot: Snapshot, name: str) -> Snapshot:
    """Returns the snapshot in which what is seen of the agent's other objects is an obstacle to the fingers too.

    They may enter that slowly, but a thing that is partly hidden can be larger than was declared.
    """
    groups = (group if group.unseen or group.under == name else group.but(under=None) for group in snapshot.clutter)
    return snapshot.but(clutter=tuple(groups))


class Taking(ABC):
    """The ways to pick up one object. A tool's pose is 4x4 in the base frame."""

    def __init__(self, context: PlanningContext, item: SceneObject, step: Subgoal) -> None:
        self._context, self._item, self._step = context, item, step
        self._no_way_up, snapshot = list[Refusal](), context.snapshot
        self._room = Room(
            replace(context, snapshot=with_only_one_claim(snapshot, item.name)) if context.is_wary else context
        )

    @abstractmethod
    def options(self) -> Iterator[Option]: ...

    @abstractmethod
    def _holding(self, grasp: Grasp, there: Snapshot, opening: float) -> Snapshot | None:
        """Returns the world once the hand has gripped in `there`, or None if it would not hold as it is meant to."""

    @abstractmethod
    def _preparation(self, opening: float) -> list[ActionChunk]:
        """Returns what makes the hand ready, before it comes in."""

    @abstractmethod
    def _gripping(self, holding: PlanningContext) -> Option: ...

    @property
    def _approach(self) -> Array | None:
        """The unit vector along which the step has the hand come in, if it gives one."""
        if (given := self._step.approach) and not norm(given):
            raise refusal("malformed", "The direction of an approach cannot be [0, 0, 0].")
        return np.array(given) / norm(given) if given else None

    def _start_for(self, tool: Array, opening: float, is_tight: bool) -> Array | None:
        """Returns the furthest pose from which the hand can come in straight."""
        starts = (shifted(tool, -tool[:3, 2] * share * self._context.stand_off) for share in SHARES)
        return next((start for start in starts if self._room.fits_along(tool, start, opening, is_tight)), None)

    def _require_within_reach(self, candidates: Sequence[Grasp]) -> None:
        if not any(self._room.is_within_reach(grasp.tool) for grasp in candidates[:: len(candidates) // 8 + 1]):
            next(self._room.postures(candidates[0].tool, 0.0, math.pi), None)
            raise Hopeless(self._refusal().violations)

    def _refusal(self) -> Refusal:
        item, objects = self._item, self._context.snapshot.objects
        for other in Supports(other for other in objects if not other.movable).near(item, 0.0):
            if (gap := gap_between(item, other, 0.0)) < -RESTING_GAP:
                message = f"{item.name} is sunk into {other.name} by {-gap:.4f} m, so there is no way to grasp it."
                advice = "Check its position and its orientation, which is [x, y, z, w]."
                return refusal("scene_collision", f"{message} {advice}", bodies=(item.name, other.name))
        refused = self._no_way_up[0] if self._no_way_up else self._room.refusal_to(f"grasp {item.name}")
        given = to_matrix(self._step.grasp)[:3, 2] if self._step.grasp else self._approach
        hint = " As given, the hand would point upwards." * bool(given is not None and given[2] > 0.5)
        return Refusal(cause.but(message=cause.message + hint) for cause in refused.violations)

    def _grip(self, holding: PlanningContext, width: float) -> ActionChunk:
        name, offset = self._item.name, load_offset(holding.bodies.group, holding.snapshot)
        chunk = ActionChunk(kind="grip", summary=f"grasp {name}", width=width, force=self._step.force)
        return chunk.but(effect="grasp", object=name, load_offset=offset)

    def _option(self, grasp: Grasp, tool: Array, opening: float, start: Array) -> Option | None:
        context, name, room = self._context, self._item.name, self._room
        height = self._step.lift or min(context.stand_off, _HIGHEST_LIFT)
        for posture in room.postures(start, opening):
            if not room.is_clear(posture, context.snapshot.robot.gripper_width):
                continue
            if (there := room.followed(posture, [tool], opening)) is None:
                continue
            if (held := self._holding(grasp, with_arm_at(context.snapshot, tool, there), opening)) is None:
                return None
            if (load := LoadTilt.of(context.bodies.kinematics, held)) and load.is_wedged_too_far:
                self._no_way_up.append(Refusal([wedged_too_far(load)]))
                return None
            try:
                poses, end = way_up(holding := replace(context, snapshot=held), height, is_exact=bool(self._step.lift))
            except Refusal as refused:
                self._no_way_up.append(refused)
                continue
            gripping = self._gripping(holding)
            chunks = (
                context.move(f"approach {name}", start, posture),
                *self._preparation(opening),
                context.straight(f"reach for {name}", tool),
                *gripping.chunks,
                *map(context.straight, (f"lift {name}", f"withdraw {name}"), poses),
            )
            return Option(chunks, with_arm_at(gripping.after, poses[-1], end))
        return None
