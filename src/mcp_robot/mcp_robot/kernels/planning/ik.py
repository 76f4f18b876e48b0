"""Inverse kinematics by Levenberg-Marquardt."""

import math

from mcp_robot.kernels.algebra import orthogonalise, row_dot, solve_symmetric
from mcp_robot.kernels.elementary import atan2
from mcp_robot.kernels.forward_kinematics import place_joints, tool_jacobian
from mcp_robot.kernels.native import Block, OutTable, OutVec, Table, Vec, exported, inner
from mcp_robot.kernels.scratch import empty, zeros
from mcp_robot.kernels.vectors import ZERO, V, add, column, cross, dot, norm, read, rotated, scale, sub

TOLERANCE = 1e-7
# Long steps jump to another branch.
_LONGEST_STEP = 0.35
_MOST_STALLS = 4
_ALIGNING_STEPS, _ALIGNED, _ALIGNING_DAMPING = 12, 1e-3, 1e-3


@inner
def turn_between(frames: Block, index: int, targets: Block) -> V:
    """Returns the rotation vector in radians, along the base's axes, that turns a frame into `targets[0]`."""
    sine, trace = ZERO, 0.0
    for which in range(3):
        ours, theirs = column(frames, index, which), column(targets, 0, which)
        sine, trace = add(sine, scale(cross(ours, theirs), 0.5)), trace + dot(ours, theirs)
    cosine, axis = (trace - 1.0) / 2, sine
    if cosine < -0.9:
        # Near half a turn the sine has lost the axis, and the rotation's symmetric part still has it.
        for which in range(3):
            ours, theirs, back = column(frames, index, which), column(targets, 0, which), ZERO
            for other in range(3):
                back = add(back, scale(column(frames, index, other), dot(column(targets, 0, other), ours)))
            candidate = sub(add(theirs, back), scale(ours, 2 * cosine))
            if norm(candidate) > norm(axis):
                axis = scale(candidate, math.copysign(1.0, dot(candidate, sine)))
    return scale(axis, atan2(norm(sine), cosine) / max(norm(axis), 1e-300))


@exported
def rotation_vector(frames: Block, targets: Block) -> V:
    return turn_between(frames, 0, targets)


@inner
def _step(jacobian: OutTable, error: OutTable, bounds: Table, damping: float, x: OutVec, work: OutTable) -> None:
    joints, normal, weights, step = jacobian.shape[1], work[:6], work[6, :6], work[7]
    for joint in range(joints):
        wish = 0.0
        for row in range(6):
            wish += error[0, row] * jacobian[row, joint]
        # A joint that presses against its limit is of no use.
        if (x[joint] <= bounds[0, joint] and wish < 0.0) or (x[joint] >= bounds[1, joint] and wish > 0.0):
            for row in range(6):
                jacobian[row, joint] = 0.0
    for row in range(6):
        weights[row] = error[0, row]
        for other in range(row + 1):
            normal[row, other] = normal[other, row] = row_dot(jacobian, row, jacobian, other)
        normal[row, row] += damping
    solve_symmetric(normal, weights)
    longest = _LONGEST_STEP
    for joint in range(joints):
        step[joint] = 0.0
        for row in range(6):
            step[joint] += weights[row] * jacobian[row, joint]
        longest = max(longest, abs(step[joint]))
    for joint in range(joints):
        x[joint] = min(max(x[joint] + step[joint] * (_LONGEST_STEP / longest), bounds[0, joint]), bounds[1, joint])


@exported
def align(chain: Table, bounds: Table, axis: Vec, wanted: Vec, x: OutVec) -> None:
    """Moves the arm's coordinates a little, so that an axis (3,) of the tool's frame points in a wanted direction."""
    joints, tool = bounds.shape[1], len(chain) - 1
    frames, jacobian = empty((len(chain), 4, 4)), empty((6, joints))
    error, work = zeros((1, 6)), empty((8, max(joints, 6)))
    for _ in range(_ALIGNING_STEPS):
        place_joints(chain, x, frames)
        ours, theirs = rotated(frames, tool, (axis[0], axis[1], axis[2])), (wanted[0], wanted[1], wanted[2])
        hinge = cross(ours, theirs)
        angle = atan2(norm(hinge), dot(ours, theirs))
        if angle < _ALIGNED:
            return
        tool_jacobian(chain, frames, jacobian)
        for joint in range(joints):
            # Neither the tool's position counts, nor its turn about that axis.
            spin = dot(ours, (jacobian[3, joint], jacobian[4, joint], jacobian[5, joint]))
            for row in range(3):
                jacobian[row, joint], error[0, 3 + row] = 0.0, hinge[row] * angle / max(norm(hinge), 1e-300)
                jacobian[3 + row, joint] -= spin * ours[row]
        _step(jacobian, error, bounds, _ALIGNING_DAMPING, x, work)


@exported
def descend(
    chain: Table, bounds: Table, targets: Block, turn_weight: float, damping: float, iterations: int, x: OutVec
) -> tuple[float, float]:
    """Moves the arm's coordinates towards the one target. Returns the distance and the angle that are left.

    `turn_weight` is the metres that count as much as one radian, and `damping` is per square metre of error.
    """
    joints, tool = bounds.shape[1], len(chain) - 1
    frames, jacobian = empty((len(chain), 4, 4)), empty((6, joints))
    error, work = empty((1, 6)), empty((8, max(joints, 6)))
    best, stalled = math.inf, 0
    while True:
        place_joints(chain, x, frames)
        offset, turn = sub(column(targets, 0, 3), column(frames, tool, 3)), turn_between(frames, tool, targets)
        for row in range(3):
            error[0, row], error[0, 3 + row] = offset[row], turn[row] * turn_weight
        squared = row_dot(error, 0, error, 0)
        best, stalled = (squared, 0) if squared < 0.98 * best else (best, stalled + 1)
        if squared < TOLERANCE * TOLERANCE or stalled > _MOST_STALLS or not iterations:
            return norm(read(error, 0, 0)), norm(turn)
        tool_jacobian(chain, frames, jacobian)
        for row in range(3, 6):
            for joint in range(joints):
                jacobian[row, joint] *= turn_weight
        _step(jacobian, error, bounds, damping * (squared + 1e-8), x, work)
        iterations -= 1


@exported
def damped_motion(
    chain: Table, position: Vec, twist: Vec, singular: float, motion: OutVec
) -> tuple[float, float, float]:
    """Writes the least joint motion for the tool's twist (6,), damped in directions with a gain under `singular`.

    Returns the least gain, the share of the twist that damping takes, and the largest part of it that is not met.
    """
    joints, frames, x = len(position), empty((len(chain), 4, 4)), zeros((len(position) + 1,))
    jacobian, seen, outputs, gains = empty((6, joints)), empty((6, joints)), zeros((6, 6)), empty((6,))
    for k in range(joints):
        x[k], motion[k] = position[k], 0.0
    place_joints(chain, x, frames)
    tool_jacobian(chain, frames, jacobian)
    for row in range(6):
        outputs[row, row] = 1.0
        for k in range(joints):
            seen[row, k] = jacobian[row, k]
    least, lost, whole, missed = math.inf, 0.0, 1e-300, 0.0
    orthogonalise(seen, outputs)
    for row in range(6):
        gains[row] = row_dot(seen, row, seen, row)
    # An arm with fewer joints has only as many directions.
    for _ in range(min(joints, 6)):
        row, part = int(gains.argmax()), 0.0
        for k in range(6):
            part += outputs[row, k] * twist[k]
        least, damped, gains[row] = gains[row], max(gains[row], singular * singular), -1.0
        for k in range(joints):
            motion[k] += part / damped * seen[row, k]
        taken = part * (1.0 - least / damped)
        lost, whole = lost + taken * taken, whole + part * part
    for row in range(6):
        error = twist[row]
        for k in range(joints):
            error -= jacobian[row, k] * motion[k]
        missed = max(missed, abs(error))
    return math.sqrt(least), math.sqrt(lost / whole), missed
