"""What the components need of the robot's sensors. ROS topics give it, and so does the twin in process."""

from collections.abc import Callable
from typing import Protocol

from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.group import Group
from mcp_robot.model.reading import Reading

# This is told each commanded joint's name, stamp and position as they arrive.
type JointNote = Callable[[str, int, float], None]


class AllSensors(Protocol):
    """The sensors of all of a robot's groups."""

    @property
    def stamp_ns(self) -> int:
        """The stamp of the newest state of any group, however old that is."""

    def read(self, not_before_ns: int = 0) -> dict[str, Reading]:
        """Waits for each group's reading, and returns them in the robot's order. Raises a Refusal if none comes."""


class ObjectTracker(Protocol):
    """Follows the tracked objects during a motion, without asking the world node."""

    @property
    def names(self) -> frozenset[str]: ...

    def moved(self, known: Snapshot, stamp_ns: int = 0) -> Snapshot | None:
        """Returns `known` with the new pose of each object that has moved and is not held, or None if none has.

        In lockstep these are the poses of `stamp_ns`, so that runs repeat. A real tracker's newest are taken at once.
        It raises a Refusal if a tracker has fallen silent.
        """


def newest_stamp(readings: dict[str, Reading]) -> int:
    return max(reading.stamp_ns for reading in readings.values())


def commanded_joints(group: Group) -> tuple[str, ...]:
    """Returns the arm's joints, and then the gripper's if there is one."""
    return *group.joint_names, *([group.gripper.joint] if group.gripper else [])
