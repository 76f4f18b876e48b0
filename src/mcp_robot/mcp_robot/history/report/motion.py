"""Draws a motion's charts: as it was certified or refused, and as it was commanded and measured."""

import math
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from mcp_robot.contracts.execution import Plan
from mcp_robot.contracts.planning import Trajectory
from mcp_robot.history.report.markup import tag
from mcp_robot.history.report.plots import chart
from mcp_robot.learning.episodes.files import read_summary
from mcp_robot.learning.episodes.summary import Summary
from mcp_robot.learning.episodes.tracks import Tracks, Unusable
from mcp_robot.model.geometry.curve import Curve
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.group import Group
from mcp_robot.model.parts.vehicles import Vehicle
from mcp_robot.model.robot import RobotModel
from mcp_robot.planning.motion_planning.given import as_commanded

# Charts are sampled at the twin's own rate (Hz), or less often if that would give too many samples.
_PER_SECOND, _MOST_SAMPLES = 50, 3000


def _times(seconds: float) -> Array:
    count = math.floor(seconds * _PER_SECOND)
    return np.arange(0, max(count, 2) + 1, math.ceil((count + 1) / _MOST_SAMPLES)) / _PER_SECOND


def _charts(*kinds: str, figures: list[Element]) -> list[Element]:
    legend = tag("p", *(tag("span", kind, class_=kind) for kind in (*kinds, "limit")), class_="legend")
    return [legend, tag("div", *figures, class_="charts")]


def _about_zero(limit: Array | float) -> tuple[Array | float, ...]:
    return -limit, limit


def _with_two_derivatives(curve: Curve, times: Array) -> Array:
    return np.array([c.at_each(times) for c in (curve, curve.derivative, curve.derivative.derivative)])


def certified(plan: Plan, group: Group) -> list[Element]:
    """Returns the charts of one group over the whole plan. It stands still while another moves."""
    position = np.array(plan.snapshot.seen_by(group.key).robot.positions)
    times, began = _times(sum(chunk.duration for chunk in plan.chunks)), 0.0
    values = np.zeros((3, len(times), len(position)))
    values[0] = position
    for chunk in plan.chunks:
        if chunk.trajectory and chunk.action.group == group.key:
            curve, later = Curve.followed(chunk.trajectory, position, np.zeros_like(position)), times >= began
            within = np.minimum(times[later] - began, curve.duration)
            values[:, later] = _with_two_derivatives(curve, within)
            values[1:, times > began + curve.duration], position = 0.0, curve.end
        began += chunk.duration
    return _against_the_limits("commanded", times, values, group)


def refused(given: Trajectory, start: Array, group: Group) -> list[Element]:
    """Returns the charts of a refused trajectory. Raises a Refusal if it is too malformed to be a curve."""
    curve = Curve.followed(as_commanded(group, given, start), start, np.zeros_like(start))
    times = np.linspace(0.0, curve.duration, min(max(len(given.times), 300), _MOST_SAMPLES))
    return _against_the_limits("asked", times, _with_two_derivatives(curve, times), group)


def _against_the_limits(kind: str, times: Array, values: Array, group: Group) -> list[Element]:
    figures = []
    for joint, (name, unit) in enumerate(zip(group.joint_names, group.units, strict=True)):
        limits = {
            unit: (group.lower[joint], group.upper[joint]),
            f"{unit}/s": _about_zero(group.velocity[joint]),
            f"{unit}/s²": _about_zero(group.acceleration[joint]),
        }
        figures += [
            chart(f"{name}, {per}", times, {kind: rows[:, joint]}, bounds)
            for rows, (per, bounds) in zip(values, limits.items(), strict=True)
        ]
    return _charts(kind, figures=figures)


def _travelled(tracks: Tracks, times: Array, vehicle: Vehicle) -> list[Element]:
    speeds = tracks.speeds(times)
    limits = {
        "speed, m/s": (math.hypot(vehicle.speed, vehicle.speeds[2]),),
        "turn, rad/s": _about_zero(vehicle.turn_rate),
    }
    return [
        chart(title, times, {kind: rows[:, column] for kind, rows in speeds.items()}, bounds)
        for column, (title, bounds) in enumerate(limits.items())
    ]


def _followed_by_a_group(episode: Path, summary: Summary, robot: RobotModel) -> list[Element]:
    joints = summary.layout.names[: summary.layout.arm_joints]
    if (group := next((group for group in robot.groups.values() if group.joint_names == joints), None)) is None:
        raise Unusable("it has other joints than the profile has now")
    tracks, times = Tracks(episode, summary), _times(summary.seconds)
    positions = {"commanded": tracks.commands(times), "measured": tracks.states(times)} if group.has_arm else {}
    figures = _travelled(tracks, times, robot.vehicle) if robot.vehicle else []
    for joint, (name, unit) in enumerate(zip(group.joint_names, group.units, strict=True)):
        lines = {kind: rows[:, joint] for kind, rows in positions.items()}
        speeds = {kind: np.gradient(line, times) for kind, line in lines.items()}
        bound = group.tracking_at_rest[joint] + group.tracking_per_speed[joint] * np.abs(speeds["commanded"])
        error = {"measured": lines["measured"] - lines["commanded"]}
        figures += [
            chart(f"{name}, {unit}", times, lines, (group.lower[joint], group.upper[joint])),
            chart(f"{name}, {unit}/s", times, speeds, _about_zero(group.velocity[joint])),
            # A real arm may also lag by its delay, so the tracking bound does not apply to this difference.
            chart(f"{name}, off its command, {unit}", times, error, () if robot.on_hardware else _about_zero(bound)),
        ]
    return figures


def followed(episode: Path, robot: RobotModel) -> list[Element]:
    summary = read_summary(episode)
    figures = [figure for part in summary.of_each_group() for figure in _followed_by_a_group(episode, part, robot)]
    lost = [tag("p", f"The end of the recording is missing: {summary.lost}")] if summary.lost else []
    return [*lost, *_charts("commanded", "measured", figures=figures)]
