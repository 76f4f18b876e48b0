"""A chunk may take over from a moving arm only while the two are the very same curve."""

import numpy as np

from mcp_robot.contracts.planning import Trajectory
from mcp_robot.contracts.violations import refusal

_NANOSECOND = 1.5e-9


def _points(trajectory: Trajectory) -> np.ndarray:
    fields = (trajectory.positions, trajectory.velocities, trajectory.accelerations)
    return np.hstack([np.reshape(values, (len(trajectory.times), -1)) for values in fields])


def shared_seconds(running: Trajectory, at: float, joining: Trajectory) -> float:
    """Returns for how many seconds `joining` is an exact copy of `running` from its time `at` on.

    It refuses if they share fewer than two points.
    """
    times, theirs, ours = np.array(running.times) - at, _points(running), _points(joining)
    first = int(np.abs(times).argmin())
    count = min(len(times) - first, len(ours)) if theirs.shape[1] == ours.shape[1] else 0
    same = [
        abs(times[first + k] - joining.times[k]) < _NANOSECOND and np.array_equal(theirs[first + k], ours[k])
        for k in range(count)
    ]
    if (shared := [*same, False].index(False)) < 2:
        raise refusal("discontinuity", f"The chunk does not begin as the running one does at t = {at:.3f} s.", time=at)
    return joining.times[shared - 1]
