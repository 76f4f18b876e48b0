"""The `ObjectTracker` that listens to TF and to pose topics."""

from pathlib import Path

from mcp_robot.contracts.world import Snapshot
from mcp_robot.description.scene_file import load_scene
from mcp_robot.model.robot import RobotModel
from mcp_robot.safety.monitors.scene import with_moved_objects
from mcp_robot_nodes.drivers.object_poses import ObjectPoses
from mcp_robot_ros.latest import Latest
from mcp_robot_ros.lifecycle import ManagedNode


class Tracker:
    def __init__(self, node: ManagedNode, robot: RobotModel) -> None:
        items = [item for item in load_scene(Path(node.settings.scene), robot) if item.tracked]
        self._robot, self.names = robot, frozenset(item.object.name for item in items)
        self._latest = Latest(node.settings.response_timeout, stamps_must_advance=robot.on_hardware)
        self._poses = ObjectPoses(node, self._latest, robot.profile, items)

    def moved(self, known: Snapshot, stamp_ns: int = 0) -> Snapshot | None:
        if not self.names:
            return None
        not_before_ns, seconds = (0, 0.0) if self._robot.on_hardware else (stamp_ns, None)
        return with_moved_objects(self._robot, known, self._latest.wait(not_before_ns, self._poses.read, seconds))
