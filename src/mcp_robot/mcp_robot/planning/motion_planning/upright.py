"""Keeps a search among the postures in which a held object is upright."""

import numpy as np

from mcp_robot.contracts.violations import Violation
from mcp_robot.kernels.planning import ik
from mcp_robot.model.geometry.transforms import UP, Array
from mcp_robot.model.kinematics import Kinematics
from mcp_robot.safety.verifier.handling.tilt import LoadTilt

# A path uses this share of the tilt. The rest is for the acceleration, which the contents feel as more.
_SHARE = 0.4
# A path may be this many radians more tilted than its ends, and is looked at after this much travel of the joints.
_BEYOND_THE_ENDS, _STEP = 0.003, 0.15


class Upright:
    def __init__(self, kinematics: Kinematics, load: LoadTilt) -> None:
        self._kinematics, self._group, self._load = kinematics, kinematics.group, load
        self._bounds, self._most = np.array([self._group.lower, self._group.upper]), load.most

    def _tilts(self, positions: Array) -> Array:
        return self._load.tilts(self._group.coordinate_rows(positions))

    def obstruction(self, positions: Array, where: str) -> Violation | None:
        load, tilt = self._load, float(self._tilts(positions[None])[0])
        if tilt <= load.most:
            return None
        name, advice = load.item.name, ", or empty it with pour" * load.item.is_container
        message = f"{where}, {name} would be tilted by {tilt:.3f} rad, and its max_tilt is {load.max_tilt:g}."
        details = {"bodies": (name,), "value": tilt, "limit": load.limit, "unit": "rad"}
        return Violation.model_validate(
            {"code": "unsupported", "message": f"{message} Keep it upright{advice}.", **details}
        )

    def between(self, start: Array, goal: Array) -> None:
        """Sets the tilt that `is_kept` allows on the way from `start` to `goal`."""
        self._most = max(
            _SHARE * self._load.limit, float(self._tilts(np.array([start, goal])).max()) + _BEYOND_THE_ENDS
        )

    def is_kept(self, start: Array, end: Array) -> bool:
        steps = int(np.abs(end - start).sum() / _STEP) + 2
        line = start + np.linspace(0.0, 1.0, steps + 1)[1:, None] * (end - start)
        return all(self._tilts(part).max() <= self._most for part in (line[[steps // 2 - 1, -1]], line))

    def projected(self, positions: Array) -> Array:
        ik.align(
            self._kinematics.chain, self._bounds, self._load.up_in_tool, UP, x := self._group.coordinates(positions)
        )
        return x[: len(positions)]
