"""What is wrong with a real robot, for arming and for `doctor`."""

from dataclasses import dataclass

from mcp_robot.contracts.violations import Code

IS_IT_RUNNING = "Start the driver, and check --namespace and ROS_DOMAIN_ID"


@dataclass(frozen=True)
class Finding:
    """A problem and its fix. With a `code` it forbids arming, and without one it is a warning.

    It `is_of_switching` if it only says which of the arm's two controllers is active.
    """

    problem: str
    fix: str
    code: Code | None = "unavailable"
    is_of_switching: bool = False
