"""Distances against coal's, and against the definition. The proof of clearance needs one that is never too large."""

import itertools

import coal
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from mcp_robot.kernels import gjk, support
from mcp_robot.model.geometry.convex import convex_of, hull, tables
from mcp_robot.model.geometry.shapes import Solid
from mcp_robot.model.geometry.transforms import transform
from tests.support.shapes import coal_shape, corners_of

SIZES = {"box": 3, "cylinder": 2, "sphere": 1}
PAIRS = list(itertools.combinations_with_replacement([*SIZES, "hull"], 2))
NORMALS = Rotation.random(500, rng=0).apply([0.0, 0.0, 1.0])


def shape_of(kind, rng):
    if kind == "hull":
        return hull(rng.normal(size=(rng.integers(8, 400), 3)) * rng.uniform(0.005, 0.08, 3))[0]
    return convex_of(Solid(kind, tuple(rng.uniform(0.005, 0.3, SIZES[kind])), np.eye(4)))


def by_coal(shapes, frames):
    request = coal.DistanceRequest()
    request.gjk_tolerance = request.epa_tolerance = 1e-10
    request.epa_max_iterations = request.gjk_max_iterations = 2000
    placed = (
        (coal_shape(shape), coal.Transform3s(f[:3, :3], f[:3, 3])) for shape, f in zip(shapes, frames, strict=True)
    )
    return coal.distance(*itertools.chain(*placed), request, coal.DistanceResult())


def reach(shape, directions):
    if shape.kind == support.HULL:
        return (directions @ corners_of(shape).T).max(axis=1)
    if shape.kind == support.CYLINDER:
        radius, _, half_height = shape.half_extents
        return radius * np.hypot(*directions.T[:2]) + half_height * np.abs(directions[:, 2])
    return np.abs(directions) @ shape.half_extents if shape.kind == support.BOX else shape.radius


def gaps(shapes, frames, normals):
    """Across a plane of each normal. The signed distance is the largest of all such gaps."""
    (first, second), (here, there) = shapes, frames
    between_centres = normals @ (there - here)[:3, 3]
    return between_centres - reach(first, normals @ here[:3, :3]) - reach(second, -normals @ there[:3, :3])


@pytest.mark.parametrize("aligned", [False, True], ids=["turned", "with faces parallel"])
@pytest.mark.parametrize("kinds", PAIRS, ids=" and ".join)
def test_a_distance_is_coals(kinds, aligned):
    rng, apart, overlapping = np.random.default_rng(0), 0, 0
    for _ in range(150):
        shapes = [shape_of(kind, rng) for kind in kinds]
        turns = [np.eye(3)] * 2 if aligned else Rotation.random(2, rng=rng).as_matrix()
        frames = np.array([transform(rng.uniform(-0.15, 0.15, 3), turn) for turn in turns])
        (ours, normal), theirs = gjk.separation(*tables(shapes), frames, 0, 1), by_coal(shapes, frames)
        assert np.linalg.norm(normal) == pytest.approx(1.0, abs=1e-12)
        assert ours == pytest.approx(gaps(shapes, frames, np.array([normal]))[0], abs=1e-9)
        if theirs > 0:
            assert ours == pytest.approx(theirs, abs=1e-6)
        else:
            # coal overstates some depths inside a cylinder, so it bounds ours from one side only.
            assert max(theirs, gaps(shapes, frames, NORMALS).max()) - 1e-3 <= ours <= 0
        apart, overlapping = apart + (theirs > 0), overlapping + (theirs < 0)
    assert min(apart, overlapping) >= 10


@pytest.mark.parametrize(("offset", "expected"), [(0.0, -0.1), (0.04, -0.06), (0.1, 0.0), (0.1000001, 1e-7)])
def test_equal_cubes_that_share_a_centre_or_a_face(offset, expected):
    cube = convex_of(Solid("box", (0.1, 0.1, 0.1), np.eye(4)))
    frames = np.array([np.eye(4), transform((0.0, offset, 0.0))])
    assert gjk.separation(*tables([cube, cube]), frames, 0, 1)[0] == pytest.approx(expected, abs=1e-9)
