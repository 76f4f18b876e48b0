"""robosuite's simulator in the place of the twin's. Our model only holds the joints' state, and is not stepped."""

import os
from pathlib import Path

import numpy as np

from mcp_robot.runtime import worker_process
from mcp_robot.runtime.worker_process import WorkerProcess
from mcp_robot_twin.model import TIMESTEP
from mcp_robot_twin.simulation import Simulation
from tests.harness.robosuite.panda import FINGER_JOINTS, JOINTS
from tests.support.core import ROOT
from tests.support.environments import python_of, variables_without_ours

_STEP_NS = round(TIMESTEP * 1e9)


def simulator_of(task):
    """Starts the task's `Simulator`, in robosuite's own environment."""
    source = str(Path(__file__).with_name("simulator.py"))
    command = [python_of("robosuite"), "-P", worker_process.__file__, source, "Simulator", task]
    variables = variables_without_ours() | {"PYTHONPATH": str(ROOT), "MUJOCO_GL": os.environ.get("MUJOCO_GL", "egl")}
    return WorkerProcess("robosuite", command, variables)


class Drawer:
    """A second simulator, which draws while the first goes on. It loads a scene when it is first asked for it."""

    def __init__(self, task, mirror):
        self._simulator, self._mirror, self._seed = simulator_of(task), mirror, None

    def draw(self, _camera, stream, positions):
        if self._seed != (seed := self._mirror.seed):
            self._simulator.call("load", seed)
            self._seed = seed
        return self._simulator.call("draw", stream, positions.tolist())

    def close(self):
        self._simulator.close()


class Mirror(Simulation):
    """A reset takes over the state of the scene that `load` has made."""

    def __init__(self, robot, simulator):
        super().__init__(robot, [])
        self._simulator, self.seed = simulator, None
        self._order = [(*JOINTS, *FINGER_JOINTS).index(name) for name in self.joints.names]

    def load(self, seed):
        with self.lock:
            self._simulator.call("load", seed)
            self.seed = seed
            self.reset()

    def ask(self, question):
        with self.present():
            return self._simulator.call(question)

    def _settle(self):
        self._follow([])
        (arm,) = self.arms
        arm.trajectory_controller.reset(arm.state()[0])
        arm.gripper_controller.hold(arm.finger_state()[0])

    def advance(self, duration_ns):
        (arm,) = self.arms
        for _ in range(-(-duration_ns // _STEP_NS)):
            controller = arm.trajectory_controller
            wanted = controller.update(TIMESTEP, *arm.state()) if controller.moving else controller.desired
            opening, speed, effort = arm.gripper_controller.update(TIMESTEP, *arm.finger_state()[:2])
            commands = [(wanted.tolist(), float(opening), float(speed), effort / arm.group.hand.effort_per_newton)]
            self._follow(commands)
            self._pass(_STEP_NS)

    def _follow(self, commands):
        self._qpos, velocities, efforts, self._wrench = map(np.array, self._simulator.call("advance", commands))
        efforts[7:] *= self.arms[0].group.hand.effort_per_newton
        self.data.qpos[self.joints.qpos] = self._qpos[self._order]
        self.data.qvel[self.joints.dofs] = velocities[self._order]
        self.efforts[:] = efforts[self._order]

    def posture(self):
        return self._qpos

    def wrench(self, arm):
        return self._wrench

    def robot_force(self, name):
        raise KeyError(name)

    peak_force = robot_force
