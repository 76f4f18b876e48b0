"""The base class of the monitors, which watch a motion while it runs."""

from abc import ABC, abstractmethod

from mcp_robot.contracts.violations import Violation
from mcp_robot.model.reading import Reading


class Monitor(ABC):
    """A monitor is shown each reading of one motion in turn. Any violation that it returns stops the robot."""

    @abstractmethod
    def check(self, time: float, reading: Reading) -> list[Violation]:
        """Returns what is wrong with a reading. `time` is how far the motion has got, in seconds."""
