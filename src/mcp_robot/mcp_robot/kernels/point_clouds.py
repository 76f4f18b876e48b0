"""Which body each of many points belongs to."""

from mcp_robot.kernels.epa import WORK_SHAPE
from mcp_robot.kernels.gjk import outside_of_box, separate
from mcp_robot.kernels.native import OutBlock, OutVec, Table, Vec, exported
from mcp_robot.kernels.scratch import empty
from mcp_robot.kernels.support import BOX, KIND
from mcp_robot.kernels.vectors import column, norm, read, set_column, sub, unrotated


@exported
def first_within(shapes: Table, points: Table, frames: OutBlock, padding: Vec, cloud: Table, out: OutVec) -> None:
    """Writes for each point the first body within its tolerance plus that body's padding, or -1.

    A row of `cloud` (n, 4) is a point in the base frame and its tolerance, in metres. The last shape is a point, which
    stands for each in turn.
    """
    work, probe = empty(WORK_SHAPE), len(shapes) - 1
    for row in range(len(cloud)):
        point, out[row] = read(cloud, row, 0), -1.0
        set_column(frames, probe, 3, point)
        for body in range(probe):
            reach, local = cloud[row, 3] + padding[body], unrotated(frames, body, sub(point, column(frames, body, 3)))
            if norm(outside_of_box(shapes, body, local)) < reach and (
                shapes[body, KIND] == BOX
                or separate(shapes, points, frames, probe, body, reach, reach, work)[0] < reach
            ):
                out[row] = body
                break
