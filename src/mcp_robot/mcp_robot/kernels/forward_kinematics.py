"""Forward kinematics and Jacobians of a tree of joints.

A *chain* has a row for each joint, after its parent's. Row 0 is the base, and the last row the tool, which is fixed.
"""

from mcp_robot.kernels.elementary import sin_cos
from mcp_robot.kernels.native import Block, OutBlock, OutTable, Table, Vec, exported, inner
from mcp_robot.kernels.scratch import empty
from mcp_robot.kernels.vectors import V, add, column, cross, dot, read, rotated, scale, set_column, sub

# The placement in the parent's frame is four columns of three. A joint's value is MULTIPLIER * x[COORDINATE] + OFFSET.
PLACEMENT, AXIS, SLIDES, PARENT, COORDINATE, MULTIPLIER, OFFSET = 0, 12, 15, 16, 17, 18, 19
# In a gripper's linkage that coordinate is first straightened, as model/stroke.py explains.
MAX_WIDTH, BEND, BEND_TERMS = 20, 21, 4
CHAIN_WIDTH = BEND + BEND_TERMS


@inner
def _turned(a: V, axis: V, sine: float, cosine: float) -> V:
    return add(add(scale(a, cosine), scale(cross(axis, a), sine)), scale(axis, dot(axis, a) * (1.0 - cosine)))


@inner
def straightened(chain: Table, joint: int, x: float) -> V:
    """Returns the coordinate as the joint follows it, with its first and second derivatives by `x`."""
    if not chain[joint, MAX_WIDTH]:
        return x, 1.0, 0.0
    within, bend, slope, curvature = min(max(x, 0.0), chain[joint, MAX_WIDTH]), 0.0, 0.0, 0.0
    for power in range(BEND_TERMS - 1, -1, -1):
        bend = bend * within + chain[joint, BEND + power]
        slope = slope * within + (power + 2) * chain[joint, BEND + power]
        curvature = curvature * within + (power + 1) * (power + 2) * chain[joint, BEND + power]
    return x + within * within * bend, 1.0 + within * slope, curvature


@inner
def place_joints(chain: Table, x: Vec, frames: OutBlock) -> None:
    """Writes each joint's pose in the base frame, at the coordinates `x`, into `frames` (joints, 4, 4)."""
    for which in range(4):
        set_column(frames, 0, which, (1.0 * (which == 0), 1.0 * (which == 1), 1.0 * (which == 2)))
    for joint in range(1, len(chain)):
        # Nothing drives the tool's row, and a vehicle's body has no coordinate that could be read for it.
        parent, driven = int(chain[joint, PARENT]), x[int(chain[joint, COORDINATE])] if len(x) else 0.0
        followed = straightened(chain, joint, driven)[0]
        value = chain[joint, MULTIPLIER] * followed + chain[joint, OFFSET]
        for which in range(4):
            set_column(frames, joint, which, rotated(frames, parent, read(chain, joint, PLACEMENT + 3 * which)))
        axis = rotated(frames, joint, read(chain, joint, AXIS))
        origin = add(column(frames, parent, 3), column(frames, joint, 3))
        if chain[joint, SLIDES]:
            origin = add(origin, scale(axis, value))
        else:
            sine, cosine = sin_cos(value)
            for which in range(3):
                set_column(frames, joint, which, _turned(column(frames, joint, which), axis, sine, cosine))
        set_column(frames, joint, 3, origin)


@inner
def tool_jacobian(chain: Table, frames: Block, jacobian: OutTable) -> None:
    """Writes the tool point's Jacobian (6, n) for the first n coordinates.

    The linear rows come before the angular ones, and both are along the base's axes.
    """
    for row in range(6):
        for coordinate in range(jacobian.shape[1]):
            jacobian[row, coordinate] = 0.0
    tool, joint = column(frames, len(chain) - 1, 3), int(chain[-1, PARENT])
    while joint > 0:
        coordinate = int(chain[joint, COORDINATE])
        if coordinate < jacobian.shape[1]:
            axis = scale(rotated(frames, joint, read(chain, joint, AXIS)), chain[joint, MULTIPLIER])
            linear = axis if chain[joint, SLIDES] else cross(axis, sub(tool, column(frames, joint, 3)))
            for row in range(3):
                jacobian[row, coordinate] += linear[row]
                jacobian[3 + row, coordinate] += 0.0 if chain[joint, SLIDES] else axis[row]
        joint = int(chain[joint, PARENT])


@inner
def twist(jacobian: Table, rates: Vec, first_row: int) -> V:
    """Returns the tool's linear velocity in m/s if `first_row` is 0, or its angular velocity in rad/s if it is 3."""
    total = 0.0, 0.0, 0.0
    for k in range(jacobian.shape[1]):
        total = add(
            total, scale((jacobian[first_row, k], jacobian[first_row + 1, k], jacobian[first_row + 2, k]), rates[k])
        )
    return total


@exported
def joint_frames(chain: Table, x: Vec, frames: OutBlock) -> None:
    place_joints(chain, x, frames)


@exported
def jacobian_at(chain: Table, x: Vec, jacobian: OutTable) -> None:
    frames = empty((len(chain), 4, 4))
    place_joints(chain, x, frames)
    tool_jacobian(chain, frames, jacobian)
