"""Follows the tracked objects during a motion, without asking the world node."""

from pathlib import Path

from mcp_robot.contracts.world import Snapshot
from mcp_robot.description.scene_file import load_scene
from mcp_robot.model.robot import RobotModel
from mcp_robot.model.vehicles.map_frame import in_base
from mcp_robot.safety.authority.state_staleness import displacement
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
        """`known` with the new pose of each object that has moved and is not held. None if there is no such object.

        In lockstep these are the poses of `stamp_ns`, so that runs repeat. A real tracker's newest are taken at once.
        It raises a Refusal if a tracker has fallen silent.
        """
        if not self.names:
            return None
        not_before_ns, seconds = (0, 0.0) if self._robot.on_hardware else (stamp_ns, None)
        poses = self._latest.wait(not_before_ns, self._poses.read, seconds)
        before = [item for item in known.objects if item.name in poses and item.name != known.robot.held]
        now = in_base(known.robot.vehicle, tuple(item.but(pose=poses[item.name]) for item in before))
        tolerance = self._robot.safety.pose_tolerance
        moved = {new.name: new for old, new in zip(before, now, strict=True) if displacement(old, new) > tolerance}
        return known.but(id="", objects=tuple(moved.get(item.name, item) for item in known.objects)) if moved else None
