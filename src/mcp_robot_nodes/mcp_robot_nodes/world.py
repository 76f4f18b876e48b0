"""The world as a ROS node, which hears the robot, the trackers and the cameras on their topics."""

from collections.abc import Sequence

from mcp_robot.contracts.base import Floats
from mcp_robot.contracts.world import Pose
from mcp_robot.description.scene_file import SceneItem
from mcp_robot.model.group import Group
from mcp_robot.model.reading import Reading
from mcp_robot.model.robot import RobotModel
from mcp_robot.stack.sensing import JointNote, newest_stamp
from mcp_robot.stack.world.world import World
from mcp_robot_nodes.drivers.cameras import Cameras
from mcp_robot_nodes.drivers.object_poses import ObjectPoses
from mcp_robot_nodes.drivers.robot_sensors import RobotSensors
from mcp_robot_nodes.drivers.ros2_control.controller_state import StandingCommand
from mcp_robot_ros.component_node import ComponentNode, run_component
from mcp_robot_ros.latest import Fresh
from mcp_robot_ros.lifecycle import ManagedNode


class RosSenses:
    def __init__(
        self, node: ManagedNode, robot: RobotModel, items: Sequence[SceneItem], note: JointNote | None
    ) -> None:
        self._settings = node.settings
        self.joints = RobotSensors(node, robot, note)
        self._commands = {group: StandingCommand(node, group) for group in robot.arms if robot.on_hardware}
        self._poses = ObjectPoses(node, self.joints.latest, robot.profile, items)
        self.cameras = Cameras(node)

    def _read(self, fresh: Fresh) -> tuple[dict[str, Reading], dict[str, Pose]]:
        readings = self.joints.readings_from(fresh)
        if self._settings.on_hardware:
            # A real tracker is slower than the joints, and always behind them.
            return readings, self._poses.read(fresh.but(max_age=self._settings.response_timeout))
        # While the arm moves, a pose from an earlier step would put a held object outside the fingers.
        return readings, self._poses.read(fresh.but(not_before_ns=newest_stamp(readings)))

    def read(self, not_before_ns: int) -> tuple[dict[str, Reading], dict[str, Pose]]:
        return self.joints.latest.wait(not_before_ns, self._read, self._settings.response_timeout)

    def standing_command(self, group: Group, stamp_ns: int) -> Floats:
        return self._commands[group].at(stamp_ns)


class RosWorld(World):
    host: ComponentNode["RosWorld"]

    def connect(self, robot: RobotModel, items: Sequence[SceneItem], note: JointNote | None) -> RosSenses:
        return RosSenses(self.host, robot, items, note)


def main() -> None:
    run_component(RosWorld)
