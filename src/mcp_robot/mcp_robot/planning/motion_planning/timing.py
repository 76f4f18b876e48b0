"""Turns a path into a smooth trajectory within the limits.

Reachability analysis finds the fastest timing, whose acceleration jumps. Its positions at even times then become
the control points of a cubic B-spline. That spline's acceleration is continuous, and it never
overshoots: positions, velocities and accelerations stay within the range of the control points and
their differences.
"""

import numpy as np

from mcp_robot.contracts.limits import MAX_SECONDS, require_at_most
from mcp_robot.contracts.planning import ActionChunk, Trajectory
from mcp_robot.contracts.violations import refusal
from mcp_robot.kernels.planning.time_parameterization import fastest_speeds
from mcp_robot.model.geometry.curve import Curve
from mcp_robot.model.geometry.deterministic_math import norms, spline_slopes
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.kinematics import Kinematics
from mcp_robot.planning.motion_planning.clearance import Clearance
from mcp_robot.planning.motion_planning.spline import LEAD_IN, shares_of_limits, spline_trajectory
from mcp_robot.safety.verifier.handling.hold import HOLD_SAFETY, lasting_grip, load_on

_SHORTEST_INTERVAL = 0.04
_MOST_INTERVALS = 250
# Following a bend may take this share of a joint's acceleration. A step that spent all of it could only end at rest.
_BEND_SHARE = 0.8
_TOO_SHORT_TO_TIME = 0.002
# Smoothing blurs the speed along the path, so each cap holds for this many points either side.
_CAP_SPREAD = 2
_CONTROL_PLACES = 7
# A plan uses this share of what the verifier lets a grip bear. The rest allows for what happens between knots, and for
# the measured grip.
_GRIP_SHARE = 0.95


class TimeParameterization:
    def __init__(self, kinematics: Kinematics, clearance: Clearance, action: ActionChunk) -> None:
        self._kinematics, self._clearance, self._action = kinematics, clearance, action
        self._group = robot = kinematics.group
        self._velocity, self._acceleration, tool_speed = shares_of_limits(robot, action.speed)
        self._tool_speed = min(tool_speed, action.tool_speed or np.inf)

    def trajectory(self, path: Array) -> Trajectory:
        if np.abs(path - path[0]).max() < _TOO_SHORT_TO_TIME:
            control, interval = path[[0, -1]], _SHORTEST_INTERVAL
        else:
            control, interval = self._fastest(path)
        lower, upper = np.minimum(self._group.lower, path[0]), np.maximum(self._group.upper, path[0])
        control = np.clip(np.round(control, _CONTROL_PLACES), lower, upper)
        # Each end is repeated three times, so that the spline starts and ends there, at rest.
        control = np.vstack([control[0], control[0], control, control[-1], control[-1]])
        interval *= self._overrun(control, interval) * self._action.slow_by
        interval = float(np.ceil(interval * self._slowing_to_hold(control, interval) * 1e6)) / 1e6
        require_at_most("At this speed, the motion", LEAD_IN + interval * (len(control) - 3), MAX_SECONDS, "s")
        return spline_trajectory(self._group.joint_names, control, interval, LEAD_IN)

    def _fastest(self, path: Array) -> tuple[Array, float]:
        """Returns (N, joints) positions at even times along the time-optimal motion, and the time (s) between them."""
        along = np.concatenate([[0.0], np.cumsum(norms(np.diff(path, axis=0)) + 1e-12)])
        tangents = spline_slopes(along, path, at_rest=False)
        spline = Curve.hermite(along, path, tangents, None)
        by_joints = (self._velocity / (np.abs(tangents) + 1e-12)).min(axis=1)
        caps = self._clearance.speed_caps(path, tangents, self._tool_speed, by_joints)
        padded = np.pad(caps, _CAP_SPREAD, mode="edge")
        caps = np.lib.stride_tricks.sliding_window_view(padded, 2 * _CAP_SPREAD + 1).min(axis=1)
        require_at_most("At this speed, the motion", float(np.sum(np.diff(along) / caps[1:])), MAX_SECONDS, "s")
        bends = spline.derivative.derivative.points
        speeds, bends = np.empty(len(path)), np.vstack([bends[:, 0], bends[-1, -1]])
        sharpness = (np.abs(bends) / self._acceleration).max(axis=1) + 1e-12
        # With the bends at both ends of each step, keeping the speed is always allowed, so none falls to zero.
        caps = np.minimum(caps, np.sqrt(_BEND_SHARE / np.maximum(sharpness, np.append(sharpness[1:], 0.0))))
        fastest_speeds(along, tangents, bends, caps, self._acceleration, speeds)
        if not (speeds[:-1] + speeds[1:] > 0.0).all():
            raise refusal("no_path", "The path cannot be timed within the limits.")
        # Between two points of the path, the acceleration along it is constant.
        durations = 2 * np.diff(along) / (speeds[:-1] + speeds[1:])
        arrivals = np.concatenate([[0.0], np.cumsum(durations)])
        count = int(np.clip(arrivals[-1] // _SHORTEST_INTERVAL, 1, _MOST_INTERVALS))
        times = np.linspace(0.0, arrivals[-1], count + 1)[1:-1]
        piece = arrivals.searchsorted(times, "right") - 1
        into = times - arrivals[piece]
        reached = along[piece] + speeds[piece] * into + np.diff(speeds)[piece] / durations[piece] * into * into / 2
        inner = spline.at_each(np.clip(reached, 0.0, along[-1]))
        return np.vstack([path[0], inner, path[-1]]), max(float(arrivals[-1]) / count, _SHORTEST_INTERVAL)

    def _slowing_to_hold(self, control: Array, interval: float) -> float:
        """Returns the factor by which to slow the spline so that a held object does not slip, or 1 if none helps."""
        snapshot = self._clearance.collision_scene.snapshot
        if (held := snapshot.held_object) is None or not (grip := lasting_grip(self._group, snapshot)):
            return 1.0
        knots = spline_trajectory(self._group.joint_names, control, interval, LEAD_IN)
        x, rates, accelerations = (
            self._group.coordinate_rows(np.reshape(values, (len(knots.times), -1)))
            for values in (knots.positions, knots.velocities, knots.accelerations)
        )
        most = _GRIP_SHARE * grip / HOLD_SAFETY
        factor = load_on(self._kinematics, snapshot, held).slowing(x, rates, accelerations, most)
        return factor if 1.0 < factor < np.inf else 1.0

    def _overrun(self, control: Array, interval: float) -> float:
        """Returns the factor, at least 1, by which to slow the spline so that it keeps every limit."""
        velocity = (np.abs(np.diff(control, axis=0)) / self._velocity).max() / interval
        acceleration = (np.abs(np.diff(control, 2, axis=0)) / self._acceleration).max() / (interval * interval)
        if self._action.tool_acceleration:
            tool = np.array([self._kinematics.tool_at(positions)[:3, 3] for positions in control])
            carried = norms(np.diff(tool, 2, axis=0)).max() / (interval * interval)
            acceleration = max(acceleration, carried / self._action.tool_acceleration)
        return float(max(1.0, velocity, np.sqrt(acceleration)))
