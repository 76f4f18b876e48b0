"""Identifies the robot, mode and scene that a record of the journal holds for. It holds for no other."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from mcp_robot.contracts.world import SceneObject
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.runtime.determinism import StableHasher


@dataclass(frozen=True)
class Scope:
    """`robot` and `scene` are the names of their files, for people. `fingerprint` is what tells scopes apart."""

    robot: str = ""
    mode: str = ""
    scene: str = ""
    fingerprint: str = ""

    def __str__(self) -> str:
        return f"the {self.robot} in {self.mode} mode" + f" with the scene {self.scene}" * bool(self.scene)


def scope_of(robot: LoadedRobot, mode: str, address: str, scene: Path, objects: Iterable[SceneObject]) -> Scope:
    """Returns the scope of a stack. The `address` tells real robots of one model apart.

    Limits and margins stay out of the fingerprint, so that a retry after they were tuned does not move twice.
    """
    joints = tuple(name for group in robot.arms for name in group.joint_names)
    body = robot.path.stem, joints, robot.driver.stem if robot.driver else "", address
    fingerprint = StableHasher().hash((body, mode, sorted(objects, key=lambda item: item.name)))
    return Scope(robot.path.stem, mode, scene.stem, fingerprint)
