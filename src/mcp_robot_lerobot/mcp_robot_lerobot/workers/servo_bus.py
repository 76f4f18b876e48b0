"""Owns an arm's serial bus through LeRobot's class for it.

The class's own connect and disconnect cut the torque, and would leap to an old goal, so neither is called.
"""

import importlib
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Any

from lerobot.robots import RobotConfig, make_robot_from_config

_TRIES = 10
_PING_RETRIES = 3
_SURVEYED = (
    "Min_Position_Limit",
    "Max_Position_Limit",
    "Homing_Offset",
    "Torque_Enable",
    "Operating_Mode",
    "Present_Position",
)


def _insisting(step: Callable[[], Any]) -> Any:
    """Retries a step after a lost packet. It is only for steps that do no harm when repeated."""
    for _ in range(_TRIES - 1):
        with suppress(ConnectionError):
            return step()
    return step()


class Device:
    def __init__(self, module: str, kind: str, calibration: str) -> None:
        importlib.import_module(f"lerobot.robots.{module}")
        self._config, self._calibration = RobotConfig.get_choice_class(kind), Path(calibration)
        self._robot: Any = None

    def close(self) -> None:
        robot, self._robot = self._robot, None
        if robot and robot.bus.is_connected:
            robot.bus.disconnect(disable_torque=False)

    def open(self, port: str) -> dict[str, dict[str, int] | None]:
        """Opens the port, and writes to no register. Returns each servo's registers, or None for a silent servo."""
        self.close()
        where = {"id": self._calibration.stem, "calibration_dir": self._calibration.parent}
        self._robot = make_robot_from_config(self._config(port=port, disable_torque_on_disconnect=False, **where))
        bus = self._robot.bus
        bus.connect(handshake=False)
        return {
            name: {key: bus.read(key, name, normalize=False, num_retry=_TRIES) for key in _SURVEYED}
            if bus.ping(name, num_retry=_PING_RETRIES) is not None
            else None
            for name in bus.motors
        }

    def read(self, register: str) -> dict[str, int]:
        return dict(_insisting(lambda: self._robot.bus.sync_read(register, normalize=False)))

    def exchange(self, goals: dict[str, int] | None, gripper: str | None) -> tuple[dict[str, int], int]:
        """Writes any goals.

        Returns the positions in encoder steps, and the gripper's load in thousandths of stall torque.
        """
        bus = self._robot.bus
        if goals:
            bus.sync_write("Goal_Position", goals, normalize=False)
        positions = bus.sync_read("Present_Position", normalize=False)
        # In LeRobot 0.6.1, `read` raises while a servo reports an overload, as one that grips does.
        return positions, bus.sync_read("Present_Load", gripper, normalize=False)[gripper] if gripper else 0

    def is_powered(self) -> bool:
        return all(self.read("Torque_Enable").values())

    def hold(self, slack: dict[str, int]) -> dict[str, int]:
        """Turns the torque on where the arm is, and returns the goals in encoder steps.

        A powered servo that is within `slack` steps of its goal keeps that goal, so that it does not sag.
        """
        bus, powered = self._robot.bus, self.read("Torque_Enable")
        if any(mode and powered[name] for name, mode in self.read("Operating_Mode").items()):
            raise RuntimeError("a powered servo is not in position mode; switch the arm off and on")
        # This sets LeRobot's gains and its cap on the grip, without turning the torque off meanwhile as LeRobot would.
        bus.torque_disabled = lambda *_: nullcontext()
        _insisting(self._robot.configure)
        goals, positions = self.read("Goal_Position"), self.read("Present_Position")
        for name, position in positions.items():
            if not powered[name] or abs(goals[name] - position) > slack[name]:
                goals[name] = position
                bus.write("Goal_Position", name, position, normalize=False, num_retry=_TRIES)
        bus.enable_torque(num_retry=_TRIES)
        return goals

    def relax(self) -> None:
        self._robot.bus.disable_torque(num_retry=_TRIES)
