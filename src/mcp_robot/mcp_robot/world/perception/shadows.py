"""Updates the unseen space from a depth frame: what the frame reveals, and what is now occluded."""

import itertools
from collections.abc import Sequence

import cv2
import numpy as np

from mcp_robot.contracts.world import SceneObject
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.geometry.shapes import outline, placed_outline, top
from mcp_robot.model.geometry.transforms import Mask, inverse
from mcp_robot.world.perception.scan import Scan, fixed_objects, without_specks
from mcp_robot.world.unseen import CELL, HIGHEST, LOWEST, Columns, Unseen, wide_parts

_HEIGHTS = np.arange(LOWEST, HIGHEST - CELL / 2, CELL).round(6).tolist()
_CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))
_NEIGHBOURS = np.ones((3, 3), np.uint8)
# The hand needs this much room (m) around itself, for its margins and because the boxes are coarse.
_ROOM = 0.03
# A shadow is of something taller if it is this much (m) higher. Fingers need the second below the top that they hold.
_TALLER, _FINGERS_DEPTH = 0.04, 0.07


def _grown(cells: Mask) -> Mask:
    return np.asarray(cv2.dilate(cells.astype(np.uint8), _NEIGHBOURS) > 0)


def _without_noise(grid: Columns, cells: Mask) -> Mask:
    """Returns the cells without thin lines, and without specks at holes in the depth image.

    Both flicker from frame to frame, and would change every snapshot.
    """
    cells = cells & _grown(wide_parts(cells))
    return without_specks(cells) | (cells & grid.is_shaded)


def _hidden_by(scan: Scan, grid: Columns, cells: Mask, pixels: Mask) -> Mask:
    """Returns the mask of those `cells` whose lowest point is behind what the masked pixels show."""
    hidden = np.zeros_like(cells)
    hidden[cells] = scan.hides(grid.points(cells, LOWEST), pixels)
    return hidden


def _look_into(scan: Scan, grid: Columns, fresh: Mask) -> None:
    """Lowers each unseen column to its first point that is seen to be free, or is inside an operator's object."""
    heights, left = grid.unseen.copy(), grid.unseen > 0.0
    left[left] = np.any([scan.has_in_view(grid.points(left, height)) for height in (LOWEST, HIGHEST)], axis=0)
    for height in _HEIGHTS:
        if not (left := left & (heights > height)).any():
            break
        ends = np.zeros_like(left)
        ends[left] = scan.knows(grid.points(left, height))
        heights[ends], left = height * (height > LOWEST), left & ~ends
    grid.unseen = np.where(fresh | _without_noise(grid, heights < grid.unseen - 1.5 * CELL), heights, grid.unseen)


def _shade(scan: Scan, grid: Columns) -> None:
    """Marks the unseen columns that something other than the robot occludes, which makes them obstacles.

    The robot must not find itself inside an obstacle, so the space that it is in or beside stays open to it.
    """
    hidden = _hidden_by(scan, grid, (grid.unseen > 0.0) & ~grid.is_shaded, scan.not_the_robot)
    shaded = _grown(wide_parts(hidden)) & ~grid.is_shaded
    for body, frame, _ in scan.robot_bodies if shaded.any() else ():
        beside = np.linalg.norm(grid.places - frame[:2, 3], axis=2) < body.radius + _ROOM
        grid.open_above(shaded & beside, frame[2, 3] - np.abs(frame[2, :3]) @ body.half_extents - CELL)
    grid.is_shaded |= shaded


def _spans(bodies: CollisionModel) -> tuple[float, float]:
    """Returns how far (m) the open fingers, and the whole hand, reach from the tool's axis."""
    x = bodies.group.coordinates(bodies.group.start_positions, bodies.group.open_width)
    joints, to_tool = bodies.kinematics.joint_frames(x), inverse(bodies.kinematics.tool_pose(x))
    spans = {"finger": 0.0, "hand": 0.0}
    for body in (body for body in bodies.links if body.role in spans):
        frame = to_tool @ joints[body.joint] @ body.placement
        corners = (_CORNERS * body.half_extents) @ frame[:2, :3].T + frame[:2, 3]
        spans[body.role] = max(spans[body.role], float(np.abs(corners).max()))
    return spans["finger"] or spans["hand"], max(spans.values())


def _make_room(grid: Columns, item: SceneObject, fingers: float, hand: float) -> None:
    """Opens the space around an object: for the fingers down to where they hold it, and for the hand above its top.

    A fixed container needs no room for the fingers outside it. The shadow of something taller stays shut, but right
    at the object, as what stands in it could be tall too.
    """
    frame, half = placed_outline(item)[1], outline(item).half_extents
    # Offsets are along the object's horizontal axes, from its middle or from the part that fingers could hold.
    offsets = np.abs((grid.places - frame[:2, 3]) @ frame[:2, :3]) - (
        half if item.is_container else np.maximum(half - _ROOM, 0)
    )
    distances = np.linalg.norm(np.maximum(offsets, 0.0), axis=2)
    is_container = item.is_container and not item.movable
    distances[(grid.level + grid.unseen > top(item) + _TALLER) & (distances > 2 * _ROOM)] = np.inf
    grid.open_above(distances < _ROOM * (2 - is_container), grid.level)
    grid.open_above(distances < _ROOM + fingers * (not is_container), top(item) - _FINGERS_DEPTH)
    grid.open_above(distances < _ROOM + hand, top(item) + _ROOM * is_container)


def update_unseen(scan: Scan, unseen: Unseen, news: Mask, handled: Sequence[SceneObject]) -> None:
    """Updates the grids of unseen space, and their boxes, from one depth frame.

    `news` masks the pixels of things that were not there before. The space behind them becomes unseen again, since
    whoever brought them may have put more there. `handled` are the objects that the hand may have to reach.
    """
    if is_first := not unseen.grids:
        unseen.cover(fixed_objects(scan.snapshot), scan.arm_length)
    # Any hand may be the one to reach for an object.
    fingers, hand = map(max, zip(*map(_spans, scan.models), strict=True))
    for grid in unseen.grids:
        behind = np.full(grid.exists.shape, is_first)
        if news.any() and not is_first:
            behind = wide_parts(_hidden_by(scan, grid, grid.exists, news))
            lost = behind & (grid.unseen == 0.0)
            grid.unseen[behind], grid.is_shaded[lost], grid.open_from[lost] = HIGHEST, False, HIGHEST
        _look_into(scan, grid, behind)
        _shade(scan, grid)
        for item in handled if grid.unseen.any() else ():
            _make_room(grid, item, fingers, hand)
    unseen.enclose()
