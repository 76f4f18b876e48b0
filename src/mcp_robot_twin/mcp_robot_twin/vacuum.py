"""A suction cup in the twin. It seals where all of its lip lies on one body, and is torn off by too great a load."""

import math
from typing import Any

import mujoco
import numpy as np

from mcp_robot.model.geometry.transforms import Array, inverse, to_pose, transform
from mcp_robot.model.group import Group
from mcp_robot_twin.model import wxyz

_LIP = np.array([(math.cos(angle), math.sin(angle), 0.0) for angle in np.arange(16) * math.tau / 16])
# The lip is looked for from this many metres inside the cup, as the face may be pressed into a surface.
_INSIDE = 0.002
# The vacuum builds up in this share of the profile's `seal_time`.
_BUILDING_UP = 0.5


class Vacuum:
    """`sealed_on` is the body that the cup holds. A loose one is welded to it for as long."""

    def __init__(self, group: Group, model: Any, data: Any) -> None:
        assert group.suction
        self._cup, self._model, self._data = group.suction, model, data
        self._link, self._tool = model.body(self._cup.link).id, model.body(group.tool_frame).id
        welds = np.flatnonzero((model.eq_type == mujoco.mjtEq.mjEQ_WELD) & (model.eq_obj1id == self._link))
        self._welds = dict(zip(model.eq_obj2id[welds].tolist(), welds.tolist(), strict=True))
        self.switchings = 0
        self.reset()

    def reset(self) -> None:
        self.is_on, self._pumped_for = False, 0.0
        self.sealed_on: int | None = None

    @property
    def reading(self) -> float:
        """What its sensor reads."""
        return 2 * self._cup.threshold * (self.sealed_on is not None)

    def switch(self, on: bool) -> None:
        self.is_on, self.switchings = on, self.switchings + (on != self.is_on)

    def _frame(self, body: int) -> Array:
        return transform(self._data.xpos[body], self._data.xmat[body].reshape(3, 3))

    def _covering(self) -> int | None:
        """Returns the body that closes the whole lip, if one does."""
        tool, geom, bodies = self._frame(self._tool), np.zeros(1, np.int32), set()
        for start in (_LIP * self._cup.radius - (0.0, 0.0, _INSIDE)) @ tool[:3, :3].T + tool[:3, 3]:
            distance = mujoco.mj_ray(self._model, self._data, start, tool[:3, 2].copy(), None, 1, self._link, geom)
            if not 0.0 <= distance <= _INSIDE + self._cup.stroke:
                return None
            bodies.add(int(self._model.geom_bodyid[geom[0]]))
        return bodies.pop() if len(bodies) == 1 else None

    def vent(self) -> None:
        if self.sealed_on in self._welds:
            self._data.eq_active[self._welds[self.sealed_on]] = False
        self.sealed_on, self._pumped_for = None, 0.0

    def update(self, seconds: float, leaks: bool = False) -> None:
        if leaks or not self.is_on:
            return self.vent()
        if self.sealed_on is not None:
            return None
        body = self._covering()
        self._pumped_for = 0.0 if body is None else self._pumped_for + seconds
        if body is not None and self._pumped_for >= _BUILDING_UP * self._cup.seal_time:
            self.sealed_on = body
            if (weld := self._welds.get(body)) is not None:
                pose = to_pose(inverse(self._frame(self._link)) @ self._frame(body))
                self._model.eq_data[weld, :10] = 0.0, 0.0, 0.0, *pose.position, *wxyz(pose)
                self._data.eq_active[weld] = True
        return None

    def bear(self, wrench: Array) -> None:
        """Lets go if the vacuum cannot bear that load, which is a force and a torque in the tool's frame."""
        fx, fy, pull, tx, ty, twist = wrench.tolist()
        sliding = math.hypot(fx, fy) + abs(twist) / self._cup.radius
        if pull + sliding / self._cup.friction + math.hypot(tx, ty) / self._cup.radius > self._cup.max_force:
            self.vent()
