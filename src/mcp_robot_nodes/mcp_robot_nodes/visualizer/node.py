"""The visualizer node. It only reads and is not in graph.yaml, so nothing that happens to it can stop the robot."""

import threading
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from geometry_msgs.msg import Quaternion, Transform, TransformStamped, Vector3
from std_msgs.msg import Header, String
from visualization_msgs.msg import MarkerArray

from mcp_robot.contracts.calls import Control, GetSnapshot
from mcp_robot.contracts.execution import Plan, Verdict
from mcp_robot.contracts.planning import TrajectoryChunks
from mcp_robot.contracts.stack import StackHealth
from mcp_robot.contracts.violations import Refusal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.errors import ConfigError
from mcp_robot.model.geometry.transforms import to_pose
from mcp_robot.runtime.ending import or_exit
from mcp_robot.stack import endpoints
from mcp_robot.world.robot_coordinates import columns_of, kinematics_at, robot_coordinates
from mcp_robot_nodes.visualizer.markers import Markers
from mcp_robot_ros.clients import ServiceClient
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.messages import xyz
from mcp_robot_ros.process import run
from mcp_robot_ros.qos import latched
from tf2_msgs.msg import TFMessage

_LATCHED = latched()
_FRAME_SECONDS = 0.1
_LEVELS = {"estopped": DiagnosticStatus.ERROR, "disarmed": DiagnosticStatus.WARN}


def _description(robot: LoadedRobot) -> str:
    """Returns the URDF with file URLs for its meshes, which rviz2 can open even if they are in no ROS package."""
    try:
        root = robot.urdf.resolved("visual")
    except ConfigError:
        root = robot.urdf.resolved("collision")
        for shape in root.findall("link/collision"):
            shape.tag = "visual"
    for mesh in root.findall("link/*/geometry/mesh"):
        mesh.set("filename", Path(mesh.get("filename", "")).as_uri())
    return ElementTree.tostring(root, encoding="unicode")


class Visualizer(ManagedNode):
    def __init__(self) -> None:
        super().__init__("visualizer")
        self._get_snapshot = ServiceClient(self, endpoints.GET_SNAPSHOT)
        self._get_interlock = ServiceClient(self, endpoints.GET_INTERLOCK)
        self._health: StackHealth | None = None
        self._plan: Plan | None = None
        self._mapped, self._verdict = TrajectoryChunks(chunks=()), Verdict()
        self._drawn: dict[str, object] = {}
        self._resting = threading.Event()
        self.subscribe_to(endpoints.HEALTH, lambda health: setattr(self, "_health", health))
        self.subscribe_to(endpoints.PLANS, lambda plan: setattr(self, "_plan", plan))
        self.subscribe_to(endpoints.MAP_MOTION.output, lambda mapped: setattr(self, "_mapped", mapped))
        self.subscribe_to(endpoints.VERIFY.output, lambda verdict: setattr(self, "_verdict", verdict))

    def configure(self) -> None:
        self._robot = self.settings.load_robot()
        self._markers = Markers(self._robot)
        self._description = self.broadcast(String, "visualizer/robot_description", _LATCHED)
        # This avoids `tf`, where a second source for the robot's frames would disturb whoever uses them.
        self._transforms = self.broadcast(TFMessage, "visualizer/tf", 10)
        self._diagnostics = self.broadcast(DiagnosticArray, "/diagnostics", 10)
        names = ("scene", "planned_path", "refused_path")
        self._layers = {name: self.broadcast(MarkerArray, f"visualizer/{name}", _LATCHED) for name in names}

    def activate(self) -> None:
        self._description.publish(String(data=_description(self._robot)))
        self._resting, self._drawn = threading.Event(), {}
        self._drawing = threading.Thread(target=or_exit(self._draw_frames), daemon=True)
        self._drawing.start()

    def deactivate(self) -> None:
        self._resting.set()

    def finish(self) -> None:
        self._drawing.join()

    def _draw_frames(self) -> None:
        resting = self._resting
        while not resting.wait(_FRAME_SECONDS):
            self._diagnostics.publish(self._diagnosis())
            with suppress(Refusal):
                self._draw(self._get_snapshot(GetSnapshot(), self.settings.response_timeout))

    def _header(self) -> Any:
        return Header(stamp=self.get_clock().now().to_msg(), frame_id=self._robot.profile.base_frame)

    def _is_new(self, layer: str, content: object) -> bool:
        changed, self._drawn[layer] = layer not in self._drawn or self._drawn[layer] != content, content
        return changed

    def _draw(self, snapshot: Snapshot) -> None:
        self._transforms.publish(self._links(snapshot))
        plan, mapped, verdict = self._plan, self._mapped, self._verdict
        if self._is_new("scene", snapshot.objects):
            self._layers["scene"].publish(self._markers.scene(snapshot))
        if self._is_new("planned_path", plan and plan.plan_id):
            self._layers["planned_path"].publish(self._markers.planned(plan.chunks if plan else (), snapshot))
        # A goal that the mapper refuses has no path, and never reaches the verifier.
        chunks = () if mapped.violations else (*mapped.chunks, *(plan.chunks if plan else ()))
        refused = next((chunk for chunk in chunks if chunk.chunk_id == verdict.refused_chunk), None)
        violations = mapped.violations or verdict.violations
        if self._is_new("refused_path", (refused and refused.chunk_id, violations)):
            self._layers["refused_path"].publish(self._markers.refused(refused, violations, snapshot))

    def _links(self, snapshot: Snapshot) -> Any:
        group, x = self._robot.group(snapshot.robot.group), robot_coordinates(self._robot, snapshot)
        kinematics, header = kinematics_at(group, x), self._header()
        joints, transforms = kinematics.joint_frames(x[columns_of(group)]), []
        for link, (joint, in_joint) in kinematics.links.items():
            if link != header.frame_id:
                pose = to_pose(joints[joint] @ in_joint)
                placed = Transform(translation=xyz(Vector3, pose.position), rotation=xyz(Quaternion, pose.orientation))
                transforms.append(TransformStamped(header=header, child_frame_id=link, transform=placed))
        return TFMessage(transforms=transforms)

    def _diagnosis(self) -> Any:
        def entry(name: str, level: bytes, message: str, **values: object) -> Any:
            pairs = [KeyValue(key=key, value=str(value)) for key, value in values.items() if value]
            robot = self._robot.profile.name
            return DiagnosticStatus(
                level=level, name=f"mcp_robot: {name}", message=message, hardware_id=robot, values=pairs
            )

        try:
            status = self._get_interlock(Control(), self.settings.response_timeout)
            robot = entry("robot", _LEVELS.get(status.state, DiagnosticStatus.OK), status.state, reason=status.reason)
        except Refusal as refused:
            robot = entry("robot", DiagnosticStatus.STALE, str(refused))
        levels = {"active": DiagnosticStatus.OK, "lost": DiagnosticStatus.ERROR}
        nodes = [
            entry(node.name, levels.get(node.state, DiagnosticStatus.WARN), node.state, pid=node.pid, fault=node.fault)
            for node in (self._health.nodes if self._health else ())
        ]
        return DiagnosticArray(header=self._header(), status=[robot, *nodes])


def main() -> None:
    run(Visualizer, autostart=True)
