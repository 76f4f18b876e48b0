"""Inverse dynamics by Newton and Euler, along the base's axes."""

import math

from mcp_robot.kernels.forward_kinematics import (
    AXIS,
    COORDINATE,
    MULTIPLIER,
    PARENT,
    SLIDES,
    place_joints,
    straightened,
)
from mcp_robot.kernels.native import Block, OutTable, Table, Vec, exported, inner
from mcp_robot.kernels.scratch import empty, zeros
from mcp_robot.kernels.vectors import V, add, column, cross, dot, read, rotated, scale, sub, unrotated, write

GRAVITY = 9.81
# A row of inertias, in the frame of the chain's joint of the same row. The tensor is about the centre.
MASS, CENTRE, TENSOR, INERTIA_WIDTH = 0, 1, 4, 13
# A row of results: what the ground does to the base about its origin, the tool point's motion, and then the torques.
FORCE, MOMENT, POSITION, VELOCITY, ACCELERATION, TORQUES = 0, 3, 6, 9, 12, 15
_SPIN, _SPIN_RATE, _SPEED, _SPEED_RATE, _FORCE, _MOMENT, _WORK_WIDTH = 0, 3, 6, 9, 12, 15, 18


@inner
def _times_tensor(inertias: Table, frames: Block, joint: int, a: V) -> V:
    local = unrotated(frames, joint, a)
    x, y, z = read(inertias, joint, TENSOR), read(inertias, joint, TENSOR + 3), read(inertias, joint, TENSOR + 6)
    return rotated(frames, joint, (dot(x, local), dot(y, local), dot(z, local)))


@inner
def _move(chain: Table, frames: Block, joint: int, rate: float, acceleration: float, work: OutTable) -> None:
    parent, axis = int(chain[joint, PARENT]), rotated(frames, joint, read(chain, joint, AXIS))
    spin, spin_rate = read(work, parent, _SPIN), read(work, parent, _SPIN_RATE)
    lever = sub(column(frames, joint, 3), column(frames, parent, 3))
    speed = add(read(work, parent, _SPEED), cross(spin, lever))
    speed_rate = add(read(work, parent, _SPEED_RATE), add(cross(spin_rate, lever), cross(spin, cross(spin, lever))))
    own, own_rate, carried = scale(axis, rate), scale(axis, acceleration), scale(cross(spin, axis), rate)
    if chain[joint, SLIDES]:
        speed, speed_rate = add(speed, own), add(speed_rate, add(own_rate, scale(carried, 2.0)))
    else:
        spin, spin_rate = add(spin, own), add(spin_rate, add(own_rate, carried))
    write(work, joint, _SPIN, spin)
    write(work, joint, _SPIN_RATE, spin_rate)
    write(work, joint, _SPEED, speed)
    write(work, joint, _SPEED_RATE, speed_rate)


@inner
def _load(inertias: Table, frames: Block, joint: int, work: OutTable) -> None:
    spin, spin_rate = read(work, joint, _SPIN), read(work, joint, _SPIN_RATE)
    lever = rotated(frames, joint, read(inertias, joint, CENTRE))
    centre_rate = add(read(work, joint, _SPEED_RATE), add(cross(spin_rate, lever), cross(spin, cross(spin, lever))))
    force = scale(add(centre_rate, (0.0, 0.0, GRAVITY)), inertias[joint, MASS])
    turning = add(
        _times_tensor(inertias, frames, joint, spin_rate), cross(spin, _times_tensor(inertias, frames, joint, spin))
    )
    write(work, joint, _FORCE, force)
    write(work, joint, _MOMENT, add(turning, cross(add(column(frames, joint, 3), lever), force)))


@exported
def inverse_dynamics(
    chain: Table, inertias: Table, x: Table, rates: Table, accelerations: Table, out: OutTable
) -> None:
    """Writes a row of results for each row of `x`, `rates` and `accelerations` (samples, coordinates).

    The results are in SI units, along the base's axes. `out` must start as zeros.
    """
    frames, work, tool = empty((len(chain), 4, 4)), zeros((len(chain), _WORK_WIDTH)), len(chain) - 1
    for row in range(len(x)):
        place_joints(chain, x[row], frames)
        for joint in range(len(chain)):
            coordinate, multiplier = int(chain[joint, COORDINATE]), chain[joint, MULTIPLIER]
            if joint and x.shape[1]:
                rate, (_, slope, curvature) = rates[row, coordinate], straightened(chain, joint, x[row, coordinate])
                acceleration = slope * accelerations[row, coordinate] + curvature * rate * rate
                _move(chain, frames, joint, multiplier * slope * rate, multiplier * acceleration, work)
            _load(inertias, frames, joint, work)
        for joint in range(tool, 0, -1):
            parent, force, moment = int(chain[joint, PARENT]), read(work, joint, _FORCE), read(work, joint, _MOMENT)
            borne = force if chain[joint, SLIDES] else sub(moment, cross(column(frames, joint, 3), force))
            effort = dot(rotated(frames, joint, read(chain, joint, AXIS)), borne)
            coordinate = int(chain[joint, COORDINATE])
            if x.shape[1]:
                slope = straightened(chain, joint, x[row, coordinate])[1]
                out[row, TORQUES + coordinate] += chain[joint, MULTIPLIER] * slope * effort
            write(work, parent, _FORCE, add(read(work, parent, _FORCE), force))
            write(work, parent, _MOMENT, add(read(work, parent, _MOMENT), moment))
        write(out, row, FORCE, read(work, 0, _FORCE))
        write(out, row, MOMENT, read(work, 0, _MOMENT))
        write(out, row, POSITION, column(frames, tool, 3))
        write(out, row, VELOCITY, read(work, tool, _SPEED))
        write(out, row, ACCELERATION, read(work, tool, _SPEED_RATE))


@exported
def spare_loads(
    chain: Table,
    inertias: Table,
    limits: Vec,
    shares: Table,
    hand: Vec,
    start: Vec,
    travel: Vec,
    velocity: Vec,
    acceleration: Vec,
    results: OutTable,
    spare: OutTable,
) -> float:
    """Returns the least that is left of any limit at some states along a ray, or NaN if a load is NaN.

    A row of `shares` (states, 3) scales the travel, the velocity and the acceleration. The limits are the arm's
    torques, which the tool's accelerations may follow. `results` gets the inverse dynamics, and `spare` (states, 2 *
    limits) what is left of each limit in both directions. `hand` has the end effector's coordinates.
    """
    joints, states = len(start), zeros((3, len(shares), len(start) + len(hand)))
    for row in range(len(shares)):
        for k in range(len(hand)):
            states[0, row, joints + k] = hand[k]
        for k in range(joints):
            states[0, row, k] = start[k] + travel[k] * shares[row, 0]
            states[1, row, k], states[2, row, k] = velocity[k] * shares[row, 1], acceleration[k] * shares[row, 2]
    inverse_dynamics(chain, inertias, states[0], states[1], states[2], results)
    least, total = math.inf, 0.0
    for row in range(len(shares)):
        for k in range(len(limits)):
            load = results[row, TORQUES + k if k < joints else ACCELERATION + k - joints]
            spare[row, 2 * k], spare[row, 2 * k + 1] = limits[k] - load, limits[k] + load
            least, total = min(least, limits[k] - abs(load)), total + load
    return math.nan if math.isnan(total) else least
