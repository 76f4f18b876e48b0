"""Finds the arm among the serial ports, by reading only."""

import glob
import os
from pathlib import Path

from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.description.servo_calibration import Servos
from mcp_robot_driver.device import DeviceError, DeviceProcess
from mcp_robot_lerobot.environment import find_environment
from mcp_robot_lerobot.operator import Operator
from mcp_robot_nodes.drivers.findings import Finding

# This maps each servo's name to its registers, or to None if the servo is silent.
type Survey = dict[str, dict[str, int] | None]


class NoArm(Exception):
    def __init__(self, findings: list[Finding]) -> None:
        super().__init__(" ".join(f"{finding.problem} {finding.fix}" for finding in findings))
        self.findings = findings


class Bus(DeviceProcess):
    def __init__(self, robot: LoadedRobot, home: Path) -> None:
        arm, self.servos = robot.require_lerobot(), Servos(robot)
        super().__init__(find_environment(Operator.of(home)), "servo_bus", arm.module, arm.type, str(self.servos.file))
        # Only the port itself is a pattern, not the folder that the profile is in.
        self._pattern = os.path.join(glob.escape(str(robot.path.parent)), arm.port)  # noqa: PTH118
        self._wanted = arm.port

    def _objection(self, port: str, survey: Survey) -> Finding | None:
        motors = self.servos.motors
        if len(silent := [name for name, registers in survey.items() if registers is None]) == len(survey):
            return Finding(f"No servo answers on {port}.", "Plug in the arm's power supply; USB does not power it.")
        if silent:
            listed = ", ".join(f"{name} (id {motors[name].id})" for name in silent)
            return Finding(
                f"On {port}, there is no answer from {listed}.", f"Check the cable that leads to {silent[0]}."
            )
        keys = ("Min_Position_Limit", "Max_Position_Limit", "Homing_Offset")
        differing = [
            name
            for name, registers in survey.items()
            if registers
            and [registers[key] for key in keys] != [(m := motors[name]).range_min, m.range_max, m.homing_offset]
        ]
        if differing:
            problem = f"On {port}, the calibration in {', '.join(differing)} is not that of {self.servos.file}."
            return Finding(problem, "If this is that arm, and not its leader or another, run lerobot-calibrate again.")
        return None

    def connect(self) -> tuple[str, Survey]:
        """Opens the port whose servos hold this calibration, which tells an arm from its leader.

        Raises NoArm if none does.
        """
        findings = []
        for port in sorted(glob.glob(self._pattern)):  # noqa: PTH207
            if not os.access(port, os.R_OK | os.W_OK):
                findings.append(Finding(f"This user may not open {port}.", "Join the group dialout, and log in again."))
                continue
            try:
                survey = self.call("open", port)
            except DeviceError as error:
                findings.append(Finding(f"{port} cannot be read: {error}", "End any other program that uses it."))
                continue
            if (objection := self._objection(port, survey)) is None:
                return port, survey
            findings.append(objection)
            self.call("close")
        fix = "Plug in the arm's USB cable, or correct `port` under `lerobot` in the profile."
        raise NoArm(findings or [Finding(f"There is no port {self._wanted}.", fix)])
