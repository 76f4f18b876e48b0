"""The verifier's model of the controller's curve, against SciPy and against the twin's controller."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.interpolate import BPoly

from mcp_robot.model.geometry.curve import Curve
from mcp_robot.model.geometry.trajectories import flat_trajectory
from mcp_robot_control.trajectory_controller import ArmGoal, TrajectoryController, TrajectoryPoint

NAMES = ("a", "b")


@st.composite
def knots(draw):
    rng, count = np.random.default_rng(draw(st.integers(0, 2**32))), draw(st.integers(1, 6))
    times = np.round(np.cumsum(rng.uniform(0.01, 1.0, count + 1)), 6)
    return times - times[0], [rng.normal(size=(count + 1, 2)) for _ in range(draw(st.sampled_from([2, 3])))]


def curve_of(times, columns):
    return Curve.hermite(times, columns[0], columns[1], columns[2] if len(columns) == 3 else None)


@given(knots(), st.integers(0, 2))
def test_extremes_are_reached_and_never_exceeded(knots, order):
    curve, reference = curve_of(*knots), BPoly.from_derivatives(knots[0], np.stack(knots[1], axis=1))
    for _ in range(order):
        curve, reference = curve.derivative, reference.derivative()
    dense = reference(
        np.concatenate([np.linspace(a, b - 1e-12, 2001) for a, b in zip(knots[0], knots[0][1:], strict=False)])
    )
    least, _, greatest, when = curve.extremes()
    noise = 1e-9 * (1 + np.abs(dense).max())
    assert (least <= dense.min(axis=0) + noise).all() and (greatest >= dense.max(axis=0) - noise).all()
    assert (least, greatest) == (
        pytest.approx(dense.min(axis=0), abs=1e4 * noise),
        pytest.approx(dense.max(axis=0), abs=1e4 * noise),
    )
    assert greatest[0] == pytest.approx(reference(when[0] + np.array([-1e-12, 1e-12]))[:, 0].max(), abs=1e3 * noise)


@given(knots(), st.integers(1, 5))
def test_subdividing_leaves_the_curve_as_it_is(knots, count):
    curve = curve_of(*knots)
    cells = curve.subdivided(np.arange(len(curve.points)) % count + 1)
    for time in np.linspace(0, curve.duration, 17):
        assert cells.at(time) == pytest.approx(curve.at(time), abs=1e-9)


@given(knots(), st.sampled_from([0.0, 0.3]))
def test_the_twin_follows_the_curve_that_was_verified_lead_in_included(knots, delay):
    (times, columns), measured, moving = knots, np.array([0.5, -0.5]), np.array([0.1, 0.0])
    times, accelerations = times + delay, columns[2] if len(columns) == 3 else None
    curve = Curve.followed(flat_trajectory(NAMES, times, columns[0], columns[1], accelerations), measured, moving)
    points = [
        TrajectoryPoint(time, columns[0][i], columns[1][i], np.array([]) if accelerations is None else accelerations[i])
        for i, time in enumerate(times)
    ]
    controller = TrajectoryController(NAMES)
    controller.start(ArmGoal(list(NAMES), points, np.zeros(2), np.zeros(2)), measured, moving)
    for _ in range(20):
        position, velocity, _ = controller.update(curve.duration / 20.5, measured, moving)
        assert position == pytest.approx(curve.at(controller.elapsed), abs=1e-7)
        assert velocity == pytest.approx(curve.derivative.at(controller.elapsed), abs=1e-5)
