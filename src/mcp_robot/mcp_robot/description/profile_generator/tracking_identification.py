"""Estimates how closely and how late a real arm follows its controller, from samples of both."""

import math
from dataclasses import dataclass

import numpy as np

from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.parts.tolerances import Tracking

LONGEST_DELAY = 0.5
# The load and the posture change how a drive follows, so the bounds are this many times what was seen.
_RESERVE = 1.5
_LAG_STEP = 0.001
# Below this share of its top speed, a joint's error counts as one at rest.
_SLOW = 0.1
_LEAST = Tracking(at_rest=0.0005, per_speed=0.001)


@dataclass(frozen=True)
class Following:
    """The tracking bounds and the delay (s) for a profile. `lags` has each joint's own measured lag (s)."""

    lags: Array
    tracking: Tracking
    delay: float


def _rounded_up(value: float) -> float:
    unit = 10.0 ** (math.floor(math.log10(value)) - 1)
    return round(math.ceil(value / unit - 1e-9) * unit, 9)


def _delayed(times: Array, command: Array, lag: float) -> Array:
    return np.asarray(np.interp(times - lag, times, command))


def measure_following(times: Array, commands: Array, positions: Array, period: float) -> Following:
    """Fits the delay and the tracking bounds to (samples, joints) `commands` and `positions` at `times` (s).

    `period` (s) is the controller's. A lag that all joints share leaves the arm on its path, so margins need only cover
    the error that remains.
    """
    candidates = np.arange(0.0, LONGEST_DELAY + _LAG_STEP, _LAG_STEP)
    lags = np.array(
        [
            min(candidates, key=lambda lag: float(np.var(measured - _delayed(times, command, lag))))
            for command, measured in zip(commands.T, positions.T, strict=True)
        ]
    )
    shared = np.column_stack([_delayed(times, command, float(np.median(lags))) for command in commands.T])
    # Speeds are taken over three samples, as one interval may be almost zero.
    speeds = np.abs(shared[2:] - shared[:-2]) / (times[2:] - times[:-2])[:, None]
    errors = np.abs(positions - shared)[1:-1]
    is_slow = speeds <= _SLOW * speeds.max(axis=0)
    at_rest = max(_RESERVE * float(errors[is_slow].max()), _LEAST.at_rest)
    per_speed = float(((_RESERVE * errors - at_rest)[~is_slow] / speeds[~is_slow]).max(initial=_LEAST.per_speed))
    return Following(
        lags=lags,
        tracking=Tracking(at_rest=_rounded_up(at_rest), per_speed=_rounded_up(per_speed)),
        delay=min(_rounded_up(_RESERVE * float(lags.max()) + 2 * period + 0.01), LONGEST_DELAY),
    )
