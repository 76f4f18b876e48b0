"""Resamples what one episode says was commanded, measured and seen."""

import math
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

from mcp_robot.contracts.planning import Trajectory
from mcp_robot.learning.episodes.files import read_messages
from mcp_robot.learning.episodes.summary import (
    GRIPS,
    JOINT_STATES,
    ODOMETRY,
    SETPOINTS,
    TRAJECTORIES,
    TWISTS,
    Summary,
    camera_topic,
)
from mcp_robot.model.geometry.curve import Curve
from mcp_robot.model.geometry.transforms import Array

# The arm's states may be at most the first (s) apart, and a camera's latest image at most the second old.
_LONGEST_GAP, _OLDEST_PICTURE = 0.25, 0.5


class Unusable(Exception):
    """Raised when an episode cannot serve as a demonstration."""


def _seconds(time: Any) -> float:
    return float(time.sec + time.nanosec / 1e9)


class Tracks:
    """The time series of one episode, for the group of the summary's layout. Times are seconds from its start."""

    def __init__(self, path: Path, summary: Summary) -> None:
        self._summary, self._layout = summary, summary.layout
        self._messages: dict[str, list[tuple[float, Any]]] = defaultdict(list)
        for topic, stamp_ns, message in read_messages(path):
            if not self._commands_another_group(topic, message):
                self._messages[topic].append(((stamp_ns - summary.start_ns) / 1e9, message))
        self._measured = self._series(JOINT_STATES)

    def _commands_another_group(self, topic: str, message: Any) -> bool:
        names = message.name if topic == SETPOINTS else message.joint_names if topic in (TRAJECTORIES, GRIPS) else ()
        return bool(names) and set(names).isdisjoint(self._layout.names)

    def _series(self, topic: str) -> list[Array]:
        """Returns, for each joint, an (N, 2) array of time (s) and position. Continuous joints are unwrapped."""
        names = self._layout.names
        samples = {name: {0.0: start} for name, start in zip(names, self._summary.start_state, strict=True)}
        for time, message in self._messages[topic]:
            for name, position in zip(message.name, message.position, strict=False):
                if name in samples and np.isfinite(position):
                    samples[name][time] = position
        series = [np.array(sorted(samples[name].items())) for name in names]
        for name in self._layout.continuous:
            positions = series[names.index(name)][:, 1]
            positions[:] = np.unwrap(positions)
        return series

    def states(self, times: Array) -> Array:
        """Returns the measured positions (rad or m), as (times, joints) in the layout's order."""
        states = np.column_stack([np.interp(times, *rows.T) for rows in self._measured])
        if self._summary.mode == "kinematic":
            # The kinematic twin jumps to each trajectory's end, and stands for a robot that follows exactly.
            states[:, : self._layout.arm_joints] = self._followed(times)
            return states
        for rows in self._measured[: self._layout.arm_joints]:
            if (gap := np.diff(rows[:, 0], append=self._summary.seconds).max()) > _LONGEST_GAP:
                raise Unusable(f"its joint states have a gap of {gap:.2f} s")
        return states

    def _followed(self, times: Array) -> Array:
        arm = self._layout.arm_joints
        commanded = np.tile(self._summary.start_state[:arm], (len(times), 1))
        for sent, message in self._messages[TRAJECTORIES]:
            fields = {
                name: tuple(value for point in message.points for value in getattr(point, name))
                for name in ("positions", "velocities", "accelerations")
            }
            knots = tuple(_seconds(point.time_from_start) for point in message.points)
            now, before = (
                np.array([np.interp(time, *rows.T) for rows in self._measured[:arm]]) for time in (sent, sent - 1e-3)
            )
            speeds = np.zeros(arm) if self._summary.mode == "kinematic" else (now - before) / 1e-3
            curve = Curve.followed(Trajectory(joint_names=(), times=knots, **fields), now, speeds)
            stamp = message.header.stamp
            start = (stamp.sec * 1_000_000_000 + stamp.nanosec - self._summary.start_ns) / 1e9
            commanded[times > sent] = curve.at_each(np.clip(times[times > sent] - start, 0.0, curve.duration))
        return commanded

    def commands(self, times: Array) -> Array:
        """Returns the commanded positions (rad or m), as (times, joints) in the layout's order."""
        commands = np.column_stack([np.interp(times, *rows.T) for rows in self._series(SETPOINTS)])
        # A real controller's clock may be scaled, so its own reports count and not the goals.
        if self._summary.mode != "hardware" and not self._messages[SETPOINTS]:
            commands[:, : self._layout.arm_joints] = self._followed(times)
        for sent, message in self._messages[GRIPS]:
            commands[times > sent, -1] = message.points[-1].positions[0]
        return commands

    @property
    def has_travelled(self) -> bool:
        return bool(self._messages[TWISTS]) or not self._layout.names

    def speeds(self, times: Array) -> dict[str, Array]:
        """Returns a vehicle's "commanded" and "measured" (times, 2) arrays of speed (m/s) and yaw rate (rad/s)."""
        sources = {
            "commanded": [(time, message.twist) for time, message in self._messages[TWISTS]],
            "measured": [(time, message.twist.twist) for time, message in self._messages[ODOMETRY]],
        }
        speeds = {}
        for kind, twists in sources.items():
            rows = [(time, math.hypot(t.linear.x, t.linear.y, t.linear.z), t.angular.z) for time, t in twists]
            known, *columns = np.array(rows or [(0.0, 0.0, 0.0)]).T
            speeds[kind] = np.column_stack([np.interp(times, known, column, 0.0, 0.0) for column in columns])
        return speeds

    def pictures(self, camera: str, times: Array) -> list[bytes]:
        """Returns the latest compressed image at each time. A time before the first image gets that one."""
        taken = self._messages[camera_topic(camera)]
        stamps = np.array([time for time, _ in taken])
        chosen = np.maximum(stamps.searchsorted(times, "right") - 1, 0)
        if not taken or np.abs(times - stamps[chosen]).max() > _OLDEST_PICTURE:
            raise Unusable(f"camera {camera} gave no picture for over {_OLDEST_PICTURE:g} s")
        return [bytes(taken[index][1].data) for index in chosen]
