"""Watches a streaming robot for anything that the filter's proofs assume will not happen."""

import math
from collections import deque

import numpy as np

from mcp_robot.contracts.control import PERIOD
from mcp_robot.contracts.violations import Violation
from mcp_robot.model.geometry.deterministic_math import norm, norms
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.group import Group
from mcp_robot.model.posture import posture_changes, posture_of
from mcp_robot.model.reading import Reading
from mcp_robot.safety.authority.state_staleness import drifted
from mcp_robot.safety.filters.arm.collision_constraint import CollisionConstraint
from mcp_robot.safety.filters.arm.loads import weight_of_payload
from mcp_robot.safety.monitors.force import FORCE_NOISE, excess_force, known_mass
from mcp_robot.safety.monitors.path import nearest_place
from mcp_robot.safety.monitors.tracking import lost_grasp, stray_seal, tracking_errors

# A drive interpolates between commands, so it is this many of them behind, besides the latency.
_TICKS_BEHIND = 2
_ACCELERATION_MEMORY = 5


class StreamMonitor:
    def __init__(self, group: Group, constraint: CollisionConstraint, position: Array, first: Reading) -> None:
        self._group, self._first, self._held = group, first, constraint.snapshot.held_object
        self._mass = known_mass(constraint.snapshot)
        self._weight = weight_of_payload(constraint.snapshot)
        remembered = _TICKS_BEHIND + 1 + math.ceil(group.robot.latency / PERIOD)
        self._sent = deque([position] * remembered, maxlen=remembered)
        self._tool_points: deque[Array] = deque(maxlen=_ACCELERATION_MEMORY)

    def sent(self, position: Array) -> None:
        self._sent.append(position)

    def outside_force(self, wrench: Array | None) -> float:
        """Returns the magnitude of the force on the tool in newtons, without the payload's weight."""
        return 0.0 if wrench is None else norm(wrench[:3] - self._weight)

    def check(
        self, time: float, reading: Reading, tool: Array, force: float, constraint: CollisionConstraint
    ) -> list[Violation]:
        self._tool_points.append(tool[:3, 3])
        held = self._held
        grasp = lost_grasp(held.name, time, self._first, reading) if held else stray_seal(self._group, time, reading)
        footing = drifted(self._group.robot, self._first.vehicle, reading.vehicle, "under its moving arm")
        footing += posture_changes(self._group, posture_of(constraint.snapshot.robot), reading.posture, under_way=True)
        return self._force(time, force, constraint) + grasp + footing + self._tracking(time, reading)

    def _tracking(self, time: float, reading: Reading) -> list[Violation]:
        group, halfway = self._group, (self._sent[-1] + self._sent[-2]) / 2
        positions = group.nearest(reading.positions, halfway)
        if all((abs(positions - halfway) <= group.tracking_at_rest).tolist()):
            return []
        sent = np.array(self._sent)
        bounds = group.tracking_bounds((sent[1:] - sent[:-1]) / PERIOD)
        piece, _, errors = nearest_place(sent, bounds, positions)
        return tracking_errors(group, time, errors, bounds[piece])

    def _force(self, time: float, force: float, constraint: CollisionConstraint) -> list[Violation]:
        touched = constraint.contact_force_limit() if force > FORCE_NOISE else None
        limit = self._group.safety.unexpected_force if touched is None else touched
        if force > limit and self._held and len(self._tool_points) > 2:
            accelerations = np.diff(np.array(self._tool_points), 2, axis=0) / (PERIOD * PERIOD)
            limit += self._mass * float(norms(accelerations).max())
        return excess_force(self._group, time, force, limit, self._first.force)
