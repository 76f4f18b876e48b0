"""The simulated robot with a hobby servo at each joint.

It shares no conversion with the driver, so that each tests the other.
"""

import math
from collections.abc import Mapping, Sequence

import numpy as np

from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.description.scene_file import SceneItem
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.parts.lerobot_arm import Mounting
from mcp_robot_twin.arm import SimulatedArm
from mcp_robot_twin.model import TIMESTEP
from mcp_robot_twin.physics import PhysicsSimulation
from mcp_robot_twin.servos import protocol
from mcp_robot_twin.servos.protocol import Servo

_STEPS_PER_RADIAN = 4096 / math.tau
_LAG, _TOP_SPEED = 0.03, 4.7
# Each joint has this many radians of play either way.
_BACKLASH = 0.004
_LEFT_OVER_STEPS = 300
# A jaw that is this many radians from its goal is blocked.
_BLOCKED = 0.03
# People calibrate by moving each joint to its stops, which lie beyond the URDF's limits.
_BEYOND_THE_URDF, _JAW_STEPS = 0.08, 1480


class ServoSimulation(PhysicsSimulation):
    """It starts limp, with goals left over from earlier use. A limp joint stays put, as if its gears held it."""

    def __init__(self, robot: LoadedRobot, items: Sequence[SceneItem], mountings: Mapping[str, Mounting]) -> None:
        super().__init__(robot, items)
        (self._arm,) = self.arms
        self.names = (*self._arm.group.joint_names, self._arm.group.hand.gripper.joint)
        self.servos = [Servo(number) for number in range(1, len(self.names) + 1)]
        true = [mountings.get(name, Mounting()) for name in self.names]
        self._scale = np.array([mounting.sign * _STEPS_PER_RADIAN for mounting in true])
        self._offsets = np.array([mounting.offset for mounting in true])
        self._middles = np.array([2047 + 11 * (-1) ** index * index for index in range(len(true))])
        self.put_at(np.append(self._arm.group.start_positions, self._arm.gripper_controller.target))
        self.reset()
        for index, (servo, name) in enumerate(zip(self.servos, self.names, strict=True)):
            joint, is_gripper = robot.urdf.joints[name], name == self.names[-1]
            widest, jaw = max(-joint.lower, joint.upper) + _BEYOND_THE_URDF, _JAW_STEPS / _STEPS_PER_RADIAN
            ends = np.array([joint.lower, joint.lower + jaw] if is_gripper else [-widest, widest]) * self._scale[index]
            servo[protocol.MIN_POSITION], servo[protocol.MAX_POSITION] = sorted(
                np.rint(self._middles[index] + ends).astype(int).tolist()
            )
            servo[protocol.HOMING_OFFSET] = (-1) ** index * (100 + 150 * index)
        self.power_cycle()

    def put_at(self, positions: Array) -> None:
        """Puts the joints at `positions`, in radians with the gripper last, as a person does with a limp arm."""
        self._motors, self._joints = positions.copy(), positions.copy()

    def power_cycle(self) -> None:
        self.sense()
        for servo in self.servos:
            servo[protocol.TORQUE_ENABLE], servo[protocol.GOAL] = 0, servo[protocol.POSITION] - _LEFT_OVER_STEPS

    def calibration(self) -> dict[str, dict[str, int]]:
        """Returns the servos' calibration in the format of LeRobot's file."""
        keys = {
            "id": protocol.ID,
            "homing_offset": protocol.HOMING_OFFSET,
            "range_min": protocol.MIN_POSITION,
            "range_max": protocol.MAX_POSITION,
        }
        return {
            name: {"drive_mode": 0} | {key: servo[register] for key, register in keys.items()}
            for name, servo in zip(self.names, self.servos, strict=True)
        }

    def sense(self) -> None:
        """Updates the position and load registers.

        Each encoder reads the joint itself, on the far side of the backlash.
        """
        finger, _, torque = self._arm.finger_state()
        steps = np.rint((np.append(self._arm.state()[0], finger) - self._offsets) * self._scale + self._middles)
        for servo, step in zip(self.servos, steps.astype(int).tolist(), strict=True):
            servo[protocol.POSITION] = step % 4096
        self.servos[-1][protocol.LOAD] = round(1000 * torque / self.robot.require_lerobot().stall_torque)

    def _arm_command(self, arm: SimulatedArm) -> Array:
        steps = [
            min(max(servo[protocol.GOAL], servo[protocol.MIN_POSITION]), servo[protocol.MAX_POSITION])
            if servo[protocol.TORQUE_ENABLE]
            else math.nan
            for servo in self.servos
        ]
        errors = np.nan_to_num((np.array(steps) - self._middles) / self._scale + self._offsets - self._motors)
        self._motors += np.clip(errors / _LAG, -_TOP_SPEED, _TOP_SPEED) * TIMESTEP
        before, self._joints = self._joints, np.clip(self._joints, self._motors - _BACKLASH, self._motors + _BACKLASH)
        self._rates = (self._joints - before) / TIMESTEP
        return np.array([self._joints, self._rates, 0.0 * before])[:, :-1]

    def _finger_command(self, arm: SimulatedArm) -> tuple[float, float, float]:
        is_blocked = abs(self._joints[-1] - self._arm.finger_state()[0]) > _BLOCKED
        most = self.servos[-1].share_of_torque(is_blocked, TIMESTEP) * self.robot.require_lerobot().stall_torque
        return float(self._joints[-1]), float(self._rates[-1]), most
