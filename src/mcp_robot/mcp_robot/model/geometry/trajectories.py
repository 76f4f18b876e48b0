"""Makes the trajectories that are sent to a controller. curve.py says how it follows them."""

import numpy as np

from mcp_robot.contracts.planning import Trajectory
from mcp_robot.model.geometry.transforms import Array


def flat_trajectory(
    joint_names: tuple[str, ...], times: Array, positions: Array, velocities: Array, accelerations: Array | None
) -> Trajectory:
    """Packs arrays into a Trajectory. Times are rounded to nanoseconds, as they will be in the ROS message."""

    def flat(values: Array | None) -> tuple[float, ...]:
        return () if values is None else tuple((values + 0.0).ravel().tolist())

    return Trajectory(
        joint_names=joint_names,
        times=flat(np.round(times, 9)),
        positions=flat(positions),
        velocities=flat(velocities),
        accelerations=flat(accelerations),
    )


def beginning_at(trajectory: Trajectory, start: Array, start_velocity: Array) -> Trajectory:
    """Makes the lead-in of `Curve.followed` explicit, so that no setting of the controller can change it."""
    if trajectory.times[0] == 0.0:
        return trajectory
    return trajectory.but(
        times=(0.0, *trajectory.times),
        positions=(*start.tolist(), *trajectory.positions),
        velocities=(*start_velocity.tolist(), *trajectory.velocities),
        accelerations=trajectory.accelerations and (*(0.0,) * len(start), *trajectory.accelerations),
    )
