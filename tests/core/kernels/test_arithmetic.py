"""The kernels' own arithmetic, against the libraries that it stands in for."""

import math

import numpy as np
import pytest
import toppra
from scipy.interpolate import CubicSpline
from scipy.spatial.transform import Rotation

from mcp_robot.kernels import algebra, elementary
from mcp_robot.kernels.planning.time_parameterization import fastest_speeds
from mcp_robot.model.geometry import deterministic_math


def test_trigonometry_agrees_with_libm():
    rng = np.random.default_rng(0)
    for angle in [*rng.uniform(-100, 100, 5000), *(np.arange(-16, 17) * math.pi / 4), 1e-300]:
        assert elementary.sin_cos(angle) == pytest.approx((math.sin(angle), math.cos(angle)), abs=1e-15)
    on_the_axes = [(y, x) for y in (-1.0, 0.0, 1.0) for x in (-1.0, 0.0, 1.0)]
    for y, x in [*(rng.normal(size=(5000, 2)) * 10.0 ** rng.integers(-6, 6, (5000, 2))), *on_the_axes]:
        assert elementary.atan2(y, x) == pytest.approx(math.atan2(y, x), rel=2e-15, abs=1e-300)


@pytest.mark.parametrize(("left", "right"), [((4,), (4,)), ((3, 4), (4,)), ((4,), (4, 2)), ((5, 3, 4), (4, 2))])
def test_dot_is_the_matrix_product(left, right):
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=left), rng.normal(size=right)
    np.testing.assert_allclose(deterministic_math.dot(a, b), a @ b, atol=1e-14, strict=True)


def test_a_quaternion_is_found_for_half_turns_too():
    half_turns = Rotation.from_rotvec(math.pi * np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [0.6, -0.8, 0]]))
    for rotation in Rotation.concatenate([Rotation.random(500, rng=0), half_turns]):
        assert (Rotation.from_quat(algebra.quaternion(rotation.as_matrix())).inv() * rotation).magnitude() < 1e-14


@pytest.mark.parametrize("count", [2, 3, 40])
def test_a_spline_at_rest_is_scipys(count):
    rng = np.random.default_rng(count)
    knots, points = np.cumsum(rng.uniform(0.1, 1, count)), rng.normal(size=(count, 3))
    expected = CubicSpline(knots, points, bc_type="clamped")(knots, 1)
    np.testing.assert_allclose(deterministic_math.spline_slopes(knots, points, at_rest=True), expected, atol=1e-12)


def test_a_spline_with_free_ends_follows_a_parabola():
    knots = np.cumsum(np.random.default_rng(0).uniform(0.1, 1, 9))
    slopes = deterministic_math.spline_slopes(knots, (knots * knots)[:, None], at_rest=False)
    np.testing.assert_allclose(slopes[:, 0], 2 * knots, atol=1e-12)


@pytest.mark.parametrize("seed", range(5))
def test_the_fastest_timing_is_toppras(seed):
    rng, along = np.random.default_rng(seed), np.linspace(0.0, 1.0, 200)
    path = toppra.SplineInterpolator(np.linspace(0.0, 1.0, 5), rng.uniform(-1, 1, (5, 4)))
    velocity, acceleration = rng.uniform(1, 2, 4), rng.uniform(2, 10, 4)
    limits = [
        toppra.constraint.JointVelocityConstraint(velocity),
        toppra.constraint.JointAccelerationConstraint(acceleration),
    ]
    expected = toppra.algorithm.TOPPRA(limits, path, along).compute_parameterization(0, 0)[1]
    caps, speeds = (velocity / np.abs(path(along, 1))).min(axis=1), np.empty(len(along))
    fastest_speeds(along, path(along, 1), path(along, 2), caps, acceleration, speeds)
    np.testing.assert_allclose(speeds, expected, atol=1e-3)


def test_an_array_that_would_be_written_to_as_a_copy_is_refused():
    knots, points = np.arange(3.0), np.zeros((3, 2))
    for slopes in (np.empty((2, 3)).T, np.empty((3, 2), np.float32), np.empty(6)):
        with pytest.raises(TypeError, match="argument 3 of spline_slopes"):
            algebra.spline_slopes(knots, points, True, slopes)
