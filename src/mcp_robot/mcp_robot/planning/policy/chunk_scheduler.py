"""Decides which part of each chunk of a policy to execute, and when. It has no state and no clock."""

import math
from dataclasses import dataclass

import numpy as np

from mcp_robot.contracts.limits import MAX_MAGNITUDE
from mcp_robot.contracts.policy import Actions, Policy, PolicyStop
from mcp_robot.contracts.violations import refusal
from mcp_robot.contracts.world import RobotState
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.kinematics import Kinematics
from mcp_robot.planning.policy.chunk_smoothing import INTERVAL, ChunkSmoother, SmoothedChunk

# At most _HORIZON of a chunk is used, and two observations are at least _SHORTEST_TURN apart. Both are seconds.
_HORIZON, _SHORTEST_TURN = 2.0, 0.2
# A change of width below this share of the gripper's full opening is taken for noise.
_GRIP_SHARE = 0.1
_STILL = 0.002


@dataclass(frozen=True)
class UnderWay:
    """The running leg when an observation was made.

    `observed` (s) is the observation's time in that leg, and a new leg can take over `lead` seconds later.
    """

    leg: SmoothedChunk
    observed: float
    lead: float = 0.0


@dataclass(frozen=True)
class Move:
    """What to do with one chunk: a leg that begins at `first_knot` of the running one, or None.

    It may be followed by a grip to the width `grip` (m). Otherwise the next observation may be due at `invite_at` (s in
    this leg), for another leg to join it.
    """

    leg: SmoothedChunk | None
    first_knot: int = 0
    invite_at: float | None = None
    grip: float | None = None


class ChunkScheduler:
    def __init__(self, kinematics: Kinematics, policy: Policy) -> None:
        self._kinematics, self._group, self._policy = kinematics, kinematics.group, policy

    def distance(self, state: RobotState) -> float | None:
        return math.dist(state.tool_pose.position, self._policy.goal) if self._policy.goal else None

    def reason_to_end(self, state: RobotState, elapsed: float) -> PolicyStop | None:
        if (distance := self.distance(state)) is not None and distance <= self._policy.tolerance:
            return "goal_reached"
        return "max_duration" if elapsed > self._policy.max_duration - 3 * INTERVAL else None

    def _positions(self, actions: Actions, near: Array) -> Array:
        if max(map(abs, (*actions.positions, *actions.widths))) > MAX_MAGNITUDE:
            raise refusal("bad_command", f"The policy commanded a position beyond {MAX_MAGNITUDE:g}.")
        positions = np.array(actions.positions).reshape(-1, len(near))
        return np.asarray(positions + self._group.turns_between(positions[0], near))

    def _grip(self, actions: Actions, state: RobotState) -> tuple[float, float] | None:
        """Returns when (s) the actions first change the gripper's width, and that change's end width (m), or None."""
        if (hand := self._group.end_effector) is None:
            return None
        changes = np.clip(actions.widths, hand.min_width, hand.max_width) - state.gripper_width
        # While the fingers hold something, a policy keeps telling them to close further, so only opening counts.
        changes = np.maximum(changes, 0.0) if state.held else changes
        if not len(steps := np.flatnonzero(np.abs(changes) > _GRIP_SHARE * hand.max_width)):
            return None
        direction = np.sign(changes[steps[0]])
        width = state.gripper_width + direction * (direction * changes[steps[0] :]).max()
        return (int(steps[0]) + 1) / actions.fps, min(max(round(float(width), 6), hand.min_width), hand.max_width)

    def has_settled(self, actions: Actions, state: RobotState) -> bool:
        still = np.abs(self._positions(actions, np.array(state.positions)) - state.positions).max() < _STILL
        return bool(still) and self._grip(actions, state) is None

    def move(
        self, actions: Actions, state: RobotState, elapsed: float, speed: float, under_way: UnderWay | None = None
    ) -> Move:
        """Turns a chunk of actions into a Move.

        Actions that are already past when the new leg can take over are left out, which may be all of them.
        """
        if under_way:
            running, observed, lead = under_way.leg, under_way.observed, under_way.lead
            # The new leg reaches back to where a drive that lags its command may still be.
            first, join = (
                running.knot_before(observed - self._group.arm.delay),
                running.knot_before(observed + lead) + 1,
            )
            if join > running.last_knot:
                return Move(None)
            start, observed = running.between(first, join), observed - running.time_of(first)
        else:
            start = SmoothedChunk.at_rest(np.clip(state.positions, self._group.lower, self._group.upper))
            first, observed, lead = 0, start.lead_in, 0.0

        positions = self._positions(actions, start.control[-1])
        horizon = min(max(len(positions) / actions.fps, _SHORTEST_TURN), _HORIZON)
        turn = max(min(actions.steps_to_use / actions.fps, horizon / 2), lead + _SHORTEST_TURN)
        grip_time, width = self._grip(actions, state) or (math.inf, None)
        left = self._policy.max_duration - elapsed
        grip = width if grip_time <= min(turn, left) else None
        # These times count from the observation. The first is for the last fixed control point, the rest for new ones.
        times = np.arange(start.time_of(start.last_knot + 1) - observed, min(horizon, grip_time, left) + 1e-6, INTERVAL)
        if len(times) < 2:
            return Move(None, grip=None if under_way else grip)
        frames = np.arange(1, len(positions) + 1) / actions.fps
        targets = np.column_stack([np.interp(times, frames, joint) for joint in positions.T])
        leg = ChunkSmoother(self._kinematics, speed).extended(start, targets)
        invites = grip is None and turn < min(left, leg.time_of(leg.last_knot) - observed)
        return Move(leg, first, round(observed + turn, 6) if invites else None, grip)
