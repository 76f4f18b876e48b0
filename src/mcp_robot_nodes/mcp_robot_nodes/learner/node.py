"""The learner node records the sensors, the commands and the runs' events.

No motion waits for it, and it commands nothing.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from geometry_msgs.msg import PoseStamped, Twist, TwistStamped, Vector3, WrenchStamped
from nav_msgs.msg import Odometry
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import CompressedImage, Image, JointState
from trajectory_msgs.msg import JointTrajectory

from mcp_robot.contracts.base import Contract
from mcp_robot.contracts.recording import Command, RunEvent
from mcp_robot.contracts.stack import StackHealth
from mcp_robot.description.scene_file import load_scene
from mcp_robot.learning.episodes import summary as topics
from mcp_robot.learning.episodes.episode_store import EpisodeStore
from mcp_robot.learning.episodes.recorder import Recorder
from mcp_robot.model.robot import RobotModel
from mcp_robot.stack import endpoints
from mcp_robot_nodes.drivers.cameras import image_type
from mcp_robot_nodes.drivers.sensors import joint_states_topics
from mcp_robot_nodes.learner.definitions import encoded, message_type_of
from mcp_robot_nodes.learner.stamps import Restamper, stamp_in
from mcp_robot_nodes.learner.writer_thread import Unpack, WriterThread
from mcp_robot_ros.convert import from_message, message_type
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.messages import header, nanoseconds, trajectory_message, xyz
from mcp_robot_ros.process import run
from mcp_robot_ros.qos import best_effort, qos_of
from tf2_msgs.msg import TFMessage

_DEPTH, _PICTURE_DEPTH = 2000, 30
_FLUSH_SECONDS = 30.0
_WRITTEN = {
    topics.TRAJECTORIES: JointTrajectory,
    topics.GRIPS: JointTrajectory,
    topics.SETPOINTS: JointState,
    topics.TWISTS: TwistStamped,
}


def _decoded[T: Contract](contract: type[T], data: bytes) -> T:
    return from_message(deserialize_message(data, message_type(contract)), contract)


def _stamped(topic: str, offset: int, data: bytes) -> Iterator[tuple[str, int, bytes]]:
    if (stamp_ns := stamp_in(data, offset)) is not None:
        yield topic, stamp_ns, data


def _compressed(topic: str, data: bytes) -> Iterator[tuple[str, int, bytes]]:
    """Yields a raw image as a compressed one.

    A frame that cannot be read is left out, and an export then reports the gap.
    """
    from mcp_robot.world.perception.images import file_of

    image = deserialize_message(data, Image)
    with suppress(ValueError):
        picture = CompressedImage(header=image.header, format="jpeg", data=file_of(image)[1])
        yield topic, nanoseconds(image.header.stamp), encoded(picture)


def _commands(data: bytes) -> Iterator[tuple[str, int, bytes]]:
    command = _decoded(Command, data)
    message = trajectory_message(command.trajectory, command.start_ns)
    if command.kind == "setpoints":
        for time, point in zip(command.trajectory.times, message.points, strict=True):
            stamp_ns = command.start_ns + round(time * 1e9)
            setpoint = JointState(header=header(stamp_ns), name=message.joint_names, position=point.positions)
            yield topics.SETPOINTS, stamp_ns, encoded(setpoint)
        return
    if command.kind == "twists":
        for time, point in zip(command.trajectory.times, message.points, strict=True):
            stamp_ns, (*linear, turn) = command.start_ns + round(time * 1e9), point.velocities
            twist = Twist(linear=xyz(Vector3, linear), angular=Vector3(z=turn))
            yield topics.TWISTS, stamp_ns, encoded(TwistStamped(header=header(stamp_ns), twist=twist))
        return
    if command.kind == "grip":
        message.points[0].effort = [command.force]
    yield topics.GRIPS if command.kind == "grip" else topics.TRAJECTORIES, command.sent_ns, encoded(message)


class Learner(ManagedNode):
    def __init__(self) -> None:
        super().__init__("learner")
        self.serve(endpoints.FLUSH, lambda _: self._writer.flush().result(_FLUSH_SECONDS))
        self._orchestrator_pid = 0
        self.subscribe_to(endpoints.HEALTH, self._on_health, depth=10)

    def _on_health(self, health: StackHealth) -> None:
        """Closes the open episodes if the orchestrator is lost, because their runs would never be reported as ended."""
        pid = next((node.pid for node in health.nodes if node.name == endpoints.RUN.node and node.state != "lost"), 0)
        if self.active and self._orchestrator_pid not in (0, pid):
            self._writer.cut_short("The orchestrator was lost before the run ended.")
        self._orchestrator_pid = pid

    def _sensors(self, robot: RobotModel, cameras: tuple[str, ...]) -> Iterator[tuple[Any, str, str]]:
        """Yields each sensor's message type, its topic in the profile or the scene, and its topic in an episode."""
        joint_states = dict.fromkeys(topic for group in robot.arms for topic in joint_states_topics(group))
        yield from ((JointState, topic, topics.JOINT_STATES) for topic in joint_states)
        for group in robot.arms:
            if group.wrench_topic:
                yield WrenchStamped, group.wrench_topic, topics.wrench_topic(group.key)
        items = load_scene(Path(self.settings.scene), robot)
        if robot.vehicle:
            yield Odometry, robot.vehicle.odometry_topic, topics.ODOMETRY
        if robot.vehicle or any(item.tracked and item.tf_frame for item in items):
            yield TFMessage, robot.profile.tf_topic, "/tf"
        yield from (
            (PoseStamped, topic, f"/objects/{topic}") for topic in sorted({i.pose_topic for i in items if i.pose_topic})
        )
        yield from (
            (image_type(c.topic), c.topic, topics.camera_topic(c.name)) for c in robot.cameras if c.name in cameras
        )

    def configure(self) -> None:
        settings, robot = self.settings, self.settings.load_robot()
        cameras = tuple(camera.name for camera in robot.cameras if settings.record_cameras)
        sensors = list(self._sensors(robot, cameras)) if settings.disk_limit else []
        written = {topics.EVENTS: message_type(RunEvent), **_WRITTEN} | {
            name: CompressedImage if kind is Image else kind for kind, _, name in sensors
        }
        types = {topic: message_type_of(kind) for topic, kind in written.items()}
        store, limit = EpisodeStore(Path(settings.home)), round(settings.disk_limit * 1e9)
        recorder = Recorder(store, robot, settings.mode, cameras, types, limit, self.get_logger().warning)
        self._writer: WriterThread = WriterThread(recorder, partial(_decoded, RunEvent))
        self.until_cleanup(self._writer.close)
        self._restamper = Restamper() if settings.on_hardware and cameras else None
        listen = partial(self.listen, fast=True, raw=True)
        for log, hear in (
            (endpoints.RUN_EVENTS, self._writer.hear_event),
            (endpoints.COMMANDS, partial(self._writer.hear, _commands)),
        ):
            listen(message_type(log.message), log.name, hear, qos_of(log))
        for kind, topic, name in sensors:
            # In a TFMessage, the count of transforms comes before the first header.
            unpack = (
                partial(_compressed, name) if kind is Image else partial(_stamped, name, 8 if kind is TFMessage else 4)
            )
            qos = best_effort(_PICTURE_DEPTH if kind in (Image, CompressedImage) else _DEPTH)
            listen(kind, self.of_driver(topic), partial(self._hear, kind, name, unpack), qos)

    def _hear(self, kind: Any, name: str, unpack: Unpack, data: bytes) -> None:
        if self._restamper and kind is JointState:
            self._restamper.joint_state(data)
        elif self._restamper and kind in (Image, CompressedImage):
            data = self._restamper.frame(name, data)
        self._writer.hear(unpack, data)


def main() -> None:
    run(Learner)
