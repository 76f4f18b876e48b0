"""Checks an object's believed pose against a depth frame, and corrects it if the robot has moved the object."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from mcp_robot.contracts.world import Clutter, SceneObject
from mcp_robot.model.geometry.shapes import Solid, outline, placed_solids, radius_of, span, top
from mcp_robot.model.geometry.support_polygon import level_face
from mcp_robot.model.geometry.transforms import UP, Array, Mask, angle_between, to_matrix, to_pose, transform
from mcp_robot.model.objects.containers import contents_of
from mcp_robot.model.objects.supports import Supports, moved
from mcp_robot.world.occupancy import within
from mcp_robot.world.perception.clusters import bounds_of, groups_of, with_its_back
from mcp_robot.world.perception.scan import Scan, held_names
from mcp_robot.world.point_clouds import NOBODY, owners, standing

_CUBE = np.array(list(itertools.product(np.linspace(-1.0, 1.0, 7), repeat=3)))
# Whatever fills a box, even a ball, fills this ball within it.
_CORE = 0.75 * _CUBE[np.square(_CUBE).sum(axis=1) <= 1.0]
_SQUARE = np.array(list(itertools.product(np.linspace(-1.0, 1.0, 11), repeat=2)))
# These are the 24 rotations that map a box's axes on to themselves.
_QUARTER_TURNS = [
    turn
    for order, signs in itertools.product(itertools.permutations(range(3)), itertools.product((1.0, -1.0), repeat=3))
    if np.linalg.det(turn := np.eye(3)[:, order] * signs) > 0.0
]
# An object is not there if the camera sees past this share of its core.
_ABSENT = 0.25
# Another pose must explain this share more of what is seen, before it replaces the one that is believed.
_BETTER_BY = 0.05
# An object is looked for this far (m) from its believed place: the first if the robot has moved it, else the second.
_STRAYED, _MISPLACED = 0.3, 0.02
# A patch of points matches the object if each side is right to within this length (m), or this share of the side.
_SIZE_ERROR, _SIZE_SHARE = 0.012, 0.35
# A top counts as seen if at least the first share of its samples show it, and at most the second show something lower.
_TOP_SHOWN, _TOP_LACKING = 0.5, 0.05
# The height of a top may be wrong by this much (m), in addition to the camera's accuracy.
_TOP_ERROR = 0.003


def _core(solid: Solid) -> Array:
    """Returns points (N, 3) that lie well inside it, in its own frame."""
    if solid.polytope is None:
        return np.asarray(_CORE * solid.half_extents)
    middle = solid.polytope.corners.mean(axis=0)
    return np.vstack([middle + share * (solid.polytope.corners - middle) for share in (0.3, 0.7)])


def _absence(scan: Scan, item: SceneObject) -> float:
    """Returns the share of the object's core that the camera sees past, from 0 to 1."""
    cores = [_core(solid) @ frame[:3, :3].T + frame[:3, 3] for solid, frame in placed_solids(item)]
    return float(scan.sees_past(np.vstack(cores)).mean())


def _owned(scan: Scan, cloud: Array, items: Sequence[SceneObject]) -> Mask:
    bodies = [body for item in items for body in scan.bodies.of_object(item)]
    return np.asarray(owners(cloud, standing(bodies)) != NOBODY)


def _shows_its_top(scan: Scan, item: SceneObject) -> bool | None:
    """True if the frame shows a level surface, not the operator's, all over the object's top. None if unclear."""
    frame, view, half = to_matrix(item.pose), scan.view, outline(item).half_extents
    if item.mesh or not level_face(outline(item), frame):
        return None
    across = np.delete(np.arange(3), np.abs(frame[2, :3]).argmax())
    error = float(view.tolerance(np.linalg.norm(frame[:3, 3] - view.pose[:3, 3], keepdims=True))[0])
    grid = _SQUARE if item.shape == "box" else _SQUARE[np.square(_SQUARE).sum(axis=1) <= 1.0]
    points = (grid * np.maximum(half[across] - error, half[across] / 3)) @ frame[:3, across].T + frame[:3, 3]
    points[:, 2] = top(item)
    _, pixels, _ = view.seeing(points)
    heights = (view.rays[pixels] * view.depth[pixels][:, None]) @ view.pose[2, :3] + view.pose[2, 3] - top(item)
    on_it = (np.abs(heights) <= error) & scan.occupancy[pixels]
    if (heights < -error).sum() > _TOP_LACKING * len(points):
        return False
    if on_it.sum() < _TOP_SHOWN * len(points):
        return None
    return bool(abs(np.median(heights[on_it])) <= view.camera.accuracy + _TOP_ERROR)


def _poses_that_fit(
    scan: Scan, item: SceneObject, points: Array, bearers: Sequence[SceneObject]
) -> Iterator[SceneObject]:
    """Yields the object at rest in each orientation in which its size matches `points`, (N, 3) in the base frame."""
    axes, lower, upper = bounds_of(with_its_back(scan, points))
    middle, believed, sizes = axes @ (lower + upper) / 2, to_matrix(item.pose), set()
    for rotation in sorted((axes @ turn for turn in _QUARTER_TURNS), key=lambda axes: angle_between(axes, believed)):
        turned = item.but(pose=to_pose(transform(middle, believed[:3, :3] if item.shape == "sphere" else rotation)))
        size = np.array([span(turned, axis) for axis in axes.T])
        if (key := tuple(np.round(size, 4))) in sizes:
            continue
        sizes.add(key)
        seen = turned.but(pose=turned.pose.but(position=(*middle[:2].tolist(), float(upper[2] - size[2] / 2))))
        contents = contents_of(seen, bearers)
        supports = Supports(other for other in bearers if other not in contents)
        # It is let down from a little above where it is seen, in case it is shorter than was declared.
        if landing := supports.landing(moved(seen, UP * _SIZE_ERROR)):
            errors = np.abs([*((upper - lower) - size)[:2], upper[2] - top(landing.item)])
            if (errors <= np.maximum(_SIZE_ERROR, _SIZE_SHARE * size)).all():
                yield landing.item


def _nearest_likeness(
    scan: Scan, item: SceneObject, earlier: Sequence[Clutter] | None
) -> tuple[Array, list[SceneObject]] | None:
    """Returns the nearest patch of points that could be the object, and the object at each pose that fits it."""
    others = [other for other in scan.snapshot.objects if other.name != item.name and not other.missing]
    reach = radius_of(item) + (_MISPLACED if earlier is None else _STRAYED)
    cloud = scan.loose_cloud[np.linalg.norm(scan.loose_cloud[:, :3] - item.pose.position, axis=1) < reach]
    cloud = cloud[~_owned(scan, cloud, others)]
    patches = [cloud[group] for group in groups_of(cloud[:, :3])] if len(cloud) else []
    held = held_names(scan.snapshot)
    bearers = [other for other in others if other.name not in held and not other.keep_out]
    for patch in sorted(patches, key=lambda patch: np.linalg.norm(patch[:, :3].mean(axis=0) - item.pose.position)):
        is_another = within(patch[:, :3], earlier or ()).mean() > 0.5
        if not is_another and (poses := list(_poses_that_fit(scan, item, patch[:, :3], bearers))):
            return patch, poses
    return None


def examined(scan: Scan, item: SceneObject, earlier: Sequence[Clutter] | None) -> SceneObject:
    """Returns the object updated with what the frame shows of it, or unchanged if the frame shows nothing.

    `earlier` is what else was seen before the robot let go of it, or None if the robot has not moved it. The pose is
    corrected only if the robot has moved it, since a declared pose is for whoever declared it to correct.
    """
    absence = _absence(scan, item)
    if likeness := _nearest_likeness(scan, item, earlier):
        patch, poses = likeness

        def misfit(there: SceneObject) -> float:
            return _absence(scan, there) + 1.0 - float(_owned(scan, patch, [there]).mean())

        best, is_apart = min(poses, key=misfit), not _owned(scan, patch, [item]).any()
        if absence < _ABSENT and misfit(item) <= misfit(best) + _BETTER_BY * (1 + item.measured):
            return _with_its_top(scan, item.but(measured=True, missing=False))
        # An object that is only hidden must not be taken for another that looks like it.
        if earlier is not None and _absence(scan, best) < _ABSENT and (absence >= _ABSENT or not is_apart):
            return _with_its_top(scan, best.but(measured=True, missing=False, top_seen=False))
        item = item if is_apart else item.but(measured=False)
    if absence >= _ABSENT:
        return item.but(measured=False, top_seen=False, missing=True)
    return _with_its_top(scan, item)


def _with_its_top(scan: Scan, item: SceneObject) -> SceneObject:
    """Returns an agent's object with `top_seen` updated. A top stays seen when the hand or an object hides it later."""
    if not item.added_by_agent or item.top_seen or (is_shown := _shows_its_top(scan, item)) is None:
        return item
    # A graspable object may well be round inside its declared box, so a top that is not flat does not make it missing.
    # A fixed one does go missing: the hand could feel for its top, and meet it only at its edge.
    return item.but(top_seen=is_shown, missing=not (is_shown or item.graspable or item.measured))
