"""One of robosuite's tasks, with a driver for its Panda and the referee of harm. It imports nothing from the product.

The model, the placements and the verdict are robosuite's own. Only its motors' inputs are set here.
"""

import gc
import logging
from dataclasses import dataclass
from pathlib import Path

import mujoco
import numpy as np

logging.getLogger("robosuite_logs").addFilter(lambda record: record.levelno >= logging.ERROR)

import robosuite  # noqa: E402

from tests.harness.harm.referee import Referee  # noqa: E402
from tests.harness.robosuite import description  # noqa: E402
from tests.harness.robosuite.panda import ARM, CAMERA, FINGER_JOINTS, JOINTS, RESOLUTION  # noqa: E402

# The arm's joints follow their commands as critically damped springs of this many rad/s.
_BANDWIDTH = 50.0
# The fingers' servo is this stiff, in N/m.
_FINGER_STIFFNESS = 20_000.0
# robosuite lets go of each thing a little above the table.
_SETTLING_STEPS = 300


@dataclass(frozen=True)
class Command:
    """`arm` has the positions, velocities and accelerations. The others are for each finger, from the middle."""

    arm: list
    opening: float
    speed: float
    force: float


class Simulator:
    def __init__(self, task):
        self._task, self._renderer = task, None

    def load(self, seed):
        """Makes the seed's scene, and lets its things come to rest."""
        if self._renderer:
            self._renderer.close()
        # Each scene takes a gigabyte of address space, and is freed only by the collector.
        self._env = self._model = self._data = self._renderer = self._referee = None
        gc.collect()
        sights = {"has_renderer": False, "has_offscreen_renderer": False, "use_camera_obs": False}
        self._env = env = robosuite.make(self._task, robots="Panda", seed=seed, hard_reset=False, **sights)
        env.reset()
        self._model, self._data = model, data = env.sim.model._model, env.sim.data._data
        self._mass = np.zeros((model.nv, model.nv))
        assert [model.joint(index).name for index in range(9)] == [*JOINTS, *FINGER_JOINTS]
        hold = Command([data.qpos[:7].tolist(), [0.0] * 7, [0.0] * 7], data.qpos.item(7), 0.0, 20.0)
        for _ in range(_SETTLING_STEPS):
            self._step(hold)
        self._entries = description.entries_of(model, data)
        self._referee = Referee(model, self._entries, ARM)
        self._step(hold)

    def write_files(self, folder):
        description.write_files(self._model, self._data, Path(folder))

    def entries(self):
        return self._entries

    def drop_point(self):
        """The middle of the bin that PickPlaceCan wants the can in."""
        return self._env.target_bin_placements[self._env.object_id, :2].tolist()

    def has_succeeded(self):
        return bool(self._env._check_success())

    def look(self):
        return self._referee.look()

    def _step(self, command):
        model, data = self._model, self._data
        mujoco.mj_step1(model, data)
        mujoco.mj_fullM(model, self._mass, data.qM)
        positions, velocities, accelerations = np.array(command.arm)
        errors = positions - model.opt.timestep * velocities - data.qpos[:7], velocities - data.qvel[:7]
        wanted = accelerations + _BANDWIDTH**2 * errors[0] + 2 * _BANDWIDTH * errors[1]
        data.ctrl[:7] = self._mass[:7, :7] @ wanted + data.qfrc_bias[:7] - data.qfrc_passive[:7]
        # Each finger has a position actuator. Both get the same target, so they stay centred.
        opening = (data.qpos[7] - data.qpos[8]) / 2
        push = _FINGER_STIFFNESS * (command.opening - opening) + model.dof_damping[7] * command.speed
        target = opening + np.clip(push, -command.force, command.force) / model.actuator_gainprm[7, 0]
        data.ctrl[7:9] = target, -target
        mujoco.mj_step2(model, data)
        if self._referee:
            self._referee.step(data)

    def advance(self, commands):
        """Takes a step for each command. Returns qpos, the joints' velocities and efforts, and the tool's wrench."""
        for command in commands:
            self._step(Command(*command))
        data = self._data
        return data.qpos.tolist(), data.qvel[:9].tolist(), data.actuator_force.tolist(), self._wrench().tolist()

    def _wrench(self):
        """The wrist's sensor less the hand's weight, at the tool. The hand's inertia stays in it, as on a real arm."""
        model, data = self._model, self._data
        site, tool = data.site("gripper0_right_ft_frame"), data.body(ARM.tool_frame)
        hand, axes = model.site(site.name).bodyid[0], site.xmat.reshape(3, 3)
        force, torque = (-axes @ data.sensor(f"gripper0_right_{name}_ee").data for name in ("force", "torque"))
        weight = model.body_subtreemass[hand] * model.opt.gravity
        torque += np.cross(site.xpos - tool.xpos, force) - np.cross(data.subtree_com[hand] - tool.xpos, weight)
        return (np.array([force - weight, torque]) @ tool.xmat.reshape(3, 3)).ravel()

    def draw(self, stream, qpos):
        """Returns RGB bytes, or millimetres of depth. It shows what robosuite's own pictures show.

        Only the see-through markers of PickPlaceCan's goals have no depth, as there is nothing to measure.
        """
        self._renderer = renderer = self._renderer or mujoco.Renderer(self._model, *RESOLUTION[::-1])
        self._data.qpos[:] = qpos
        mujoco.mj_fwdPosition(self._model, self._data)
        shown = mujoco.MjvOption()
        shown.geomgroup[0] = shown.sitegroup[:] = 0
        renderer.enable_depth_rendering() if stream == "depth" else renderer.disable_depth_rendering()
        renderer.update_scene(self._data, CAMERA, shown)
        for geom in renderer.scene.geoms[: renderer.scene.ngeom] if stream == "depth" else ():
            if geom.objtype == mujoco.mjtObj.mjOBJ_GEOM and self._model.geom(geom.objid).name.startswith("Visual"):
                geom.type = mujoco.mjtGeom.mjGEOM_NONE
        pixels = renderer.render()
        return np.rint(np.minimum(pixels, 60.0) * 1000).astype("<u2") if stream == "depth" else pixels
