"""What a monitor is."""

from abc import ABC, abstractmethod

from mcp_robot.contracts.violations import Violation
from mcp_robot.model.reading import Reading


class Monitor(ABC):
    """It is shown each reading of one motion in turn. Any violation that it returns stops the robot."""

    @abstractmethod
    def check(self, time: float, reading: Reading) -> list[Violation]:
        """`time` is how far the motion has got, in seconds."""
