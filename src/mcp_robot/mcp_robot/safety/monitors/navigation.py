"""Watches a travelling robot for anything that the filter assumes will not happen."""

import math
from collections import deque

import numpy as np

from mcp_robot.contracts.violations import Violation
from mcp_robot.model.geometry.deterministic_math import norm
from mcp_robot.model.group import Group
from mcp_robot.model.posture import posture_changes
from mcp_robot.model.reading import Reading
from mcp_robot.model.vehicles.map_frame import tilt_of
from mcp_robot.safety.filters.vehicle.motion_models import MotionModel
from mcp_robot.safety.monitors.base import Monitor
from mcp_robot.safety.monitors.tracking import lost_grasp, tracking_errors

# The arm's joints may sway by this many radians, which the clearance covers at an arm's length.
_ARM_SWAY = 0.02
_MOST_TILT = 0.1


class NavigationMonitor(Monitor):
    def __init__(
        self, group: Group, motion_model: MotionModel, first: Reading, held: str | None, period: float
    ) -> None:
        self._group, self._motion_model, self._first, self._held = group, motion_model, first, held
        remembered = 2 + math.ceil((group.robot.require_vehicle().delay + group.robot.latency) / period)
        self._expected = deque([motion_model.expected], maxlen=remembered)
        self.largest_error = 0.0

    def check(self, time: float, reading: Reading) -> list[Violation]:
        """Checks the tilt, the tracking, the arm's posture and the grasp. Call it exactly once in each tick."""
        group, first = self._group, self._first
        sway = np.abs(group.nearest(reading.positions, first.positions) - first.positions)
        grasp = lost_grasp(self._held, time, first, reading) if self._held else []
        posture = tracking_errors(group, time, sway, np.full(len(sway), _ARM_SWAY))
        posture += posture_changes(group, first.posture, reading.posture, under_way=True)
        return self._tilt(time, reading) + self._tracking(time, reading) + posture + grasp

    def _tilt(self, time: float, reading: Reading) -> list[Violation]:
        assert reading.vehicle is not None
        tilt = tilt_of(reading.vehicle.pose)
        if self._group.robot.stance is None or tilt <= _MOST_TILT:
            return []
        message = f"The base was tilted by {tilt:.2f} rad at t = {time:.2f} s; the limit is {_MOST_TILT:g}."
        return [Violation(code="unstable", message=message, time=time, value=tilt, limit=_MOST_TILT, unit="rad")]

    def _tracking(self, time: float, reading: Reading) -> list[Violation]:
        """Measures the tracking error from the range of the latest commands, as the vehicle follows them late."""
        assert reading.vehicle is not None
        motion_model = self._motion_model
        self._expected.append(motion_model.expected)
        recent, measured = np.array(self._expected), motion_model.measured(reading.vehicle)
        errors = np.abs(measured - np.clip(measured, recent.min(axis=0), recent.max(axis=0)))
        self.largest_error = max(self.largest_error, float(errors.max()))
        if norm(errors / motion_model.tolerances) <= 1.0:
            return []
        worst = int((errors / motion_model.tolerances).argmax())
        (name, unit), value, limit = (
            motion_model.tracked[worst],
            float(errors[worst]),
            float(motion_model.tolerances[worst]),
        )
        message = (
            f"The {self._group.robot.profile.name} left its command at t = {time:.2f} s, most in its {name}: "
            f"by {value:.3f} {unit}, of {limit:g} for all together."
        )
        return [Violation(code="tracking_error", message=message, time=time, value=value, limit=limit, unit=unit)]
