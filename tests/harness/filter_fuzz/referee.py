"""Looks at the simulator after each of its steps. It knows the robot's limits, but nothing of the filter."""

import mujoco
import numpy as np

from tests.harness.oracle.rig import rig_of

_CONTACT_SPEED, _CONTACT_FORCE = 0.1, 40.0
_REST_SPEED = 0.005
_TIPPED = 0.01
_SLIPPED = 0.002


class Referee:
    """`worst` has the largest share of each limit that was used; `fouls` what must never happen."""

    def __init__(self, world):
        self._rig, self._simulation = rig_of(world.robot), world.simulation
        model, data, rig = world.simulation.model, world.simulation.data, self._rig
        self._items = {f"object:{item.object.name}": item.object for item in world.simulation.items}
        self._names = [model.body(body).name for body in model.geom_bodyid]
        self._qpos, self._dofs = ([getattr(model.joint(n), key)[0] for n in rig.names] for key in ("qposadr", "dofadr"))
        self._motors = [model.actuator(name).id for name in rig.names]
        self._tool = model.body(rig.arm["tool_frame"]).id
        self._held = world.held and f"object:{world.held}"
        self._moving = {name for name, moves in zip(rig.body_names, rig.moves, strict=True) if moves} | {self._held}
        hand = {name for name in self._names if model.body_weldid[model.body(name).id] == model.body_weldid[self._tool]}
        self._may_touch = {*(rig.fingers or hand), self._held}
        self._velocity, self._base = data.qvel[self._dofs], data.body(rig.profile["base_frame"]).xpos.copy()
        self._grasp = self._held and self._in_hand()
        self.worst, self.fouls, self.touched = {}, set(), False

    def _in_hand(self):
        data = self._simulation.data
        return (data.body(self._held).xpos - data.xpos[self._tool]) @ data.xmat[self._tool].reshape(3, 3)

    def _use(self, limit, share):
        self.worst[limit] = max(self.worst.get(limit, 0.0), float(share))
        if not share < 1.0:
            self.fouls.add(limit)

    def _speed_of(self, body, point):
        model, data = self._simulation.model, self._simulation.data
        jacobian = np.zeros((3, model.nv))
        mujoco.mj_jac(model, data, jacobian, None, point, body)
        return np.linalg.norm(jacobian @ data.qvel)

    def look(self):
        rig, model, data = self._rig, self._simulation.model, self._simulation.data
        positions, velocity, tool = data.qpos[self._qpos], data.qvel[self._dofs], data.xpos[self._tool]
        if (positions < rig.lower).any() or (positions > rig.upper).any():
            self.fouls.add("position")
        if (tool < rig.arm["workspace"]["lower"]).any() or (tool > rig.arm["workspace"]["upper"]).any():
            self.fouls.add("workspace")
        self._use("velocity", (np.abs(velocity) / rig.velocity).max())
        self._use("acceleration", (np.abs(velocity - self._velocity) / model.opt.timestep / rig.acceleration).max())
        # A motor that saturates was asked for more than its limit.
        self._use("torque", (np.abs(data.actuator_force[self._motors]) / rig.torque).max())
        self._use("tool speed", self._speed_of(self._tool, tool) / rig.arm["tool_speed"])
        self._use("base drift", np.linalg.norm(data.body(rig.profile["base_frame"]).xpos - self._base) / _TIPPED)
        if self._held:
            self._use("slip", np.linalg.norm(self._in_hand() - self._grasp) / _SLIPPED)
        self._velocity = velocity
        self._look_at_contacts()

    def _look_at_contacts(self):
        model, data, forces = self._simulation.model, self._simulation.data, {}
        for index, geoms in enumerate(data.contact.geom.tolist()):
            mover, other = sorted(geoms, key=lambda geom: (self._names[geom] not in self._moving, geom))
            names = self._names[mover], self._names[other]
            if names[0] not in self._moving or self._may_touch.issuperset(names):
                continue
            item = self._items.get(names[1])
            if not (item and item.touchable and names[0] in self._may_touch):
                self.fouls.add(f"{names[0]} touched {names[1]}")
                continue
            self.touched, wrench = True, np.zeros(6)
            mujoco.mj_contactForce(model, data, index, wrench)
            forces[item] = forces.get(item, 0.0) + wrench[:3] @ data.contact.frame[index].reshape(3, 3)
            self._use(
                "contact speed", self._speed_of(model.geom_bodyid[mover], data.contact.pos[index]) / _CONTACT_SPEED
            )
        for item, force in forces.items():
            self._use("contact force", np.linalg.norm(force) / min(_CONTACT_FORCE, item.max_force or np.inf))

    def finish(self):
        if np.abs(self._velocity).max() > _REST_SPEED:
            self.fouls.add("not at rest")
