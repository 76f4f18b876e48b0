"""Publishes the twin's sensors as ros2_control's broadcasters and an object tracker would."""

import math
from collections.abc import Iterator
from functools import partial, reduce
from typing import Any

from geometry_msgs.msg import Point, PoseStamped, Quaternion, Vector3, Wrench, WrenchStamped
from geometry_msgs.msg import Pose as PoseMessage
from sensor_msgs.msg import JointState

from mcp_robot.model.parts.drivers import StopSignal
from mcp_robot_control.link import Line
from mcp_robot_nodes.drivers.ros2_control.stop_signals import LATCHED, type_of, value_of
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.messages import header, transform_message, xyz
from mcp_robot_twin.model import finger_joints
from mcp_robot_twin.simulation import Simulation
from tf2_msgs.msg import TFMessage

_DEPTH = 10


def _signal_message(signal: StopSignal, running: bool) -> Any:
    message, (*holders, field) = type_of(signal)(), signal.field.split(".")
    stopped = next(value for value in range(len(signal.running) + 1) if value not in signal.running)
    value = type(value_of(signal, message))(signal.running[0] if running else stopped)
    setattr(reduce(getattr, holders, message), field, value)
    return message


class Broadcasters:
    """`signals` are the driver's stop signals to publish."""

    def __init__(self, node: ManagedNode, simulation: Simulation, line: Line, signals: tuple[StopSignal, ...]) -> None:
        self._simulation, self._line = simulation, line
        robot, arm = simulation.robot, simulation.robot.group().arm
        topics = [arm.joint_states_topic] if robot.group().has_arm else []
        self._joint_states = {node.broadcast(JointState, t, _DEPTH): set(simulation.joint_names) for t in topics}
        if robot.group().gripper and robot.group().gripper.joint_states_topic not in (None, arm.joint_states_topic):
            fingers = set(finger_joints(robot))
            next(iter(self._joint_states.values())).difference_update(fingers)
            self._joint_states[node.broadcast(JointState, robot.group().gripper.joint_states_topic, _DEPTH)] = fingers
        self._signals = {
            signal: node.broadcast(type_of(signal), signal.topic, LATCHED if signal.latched else _DEPTH)
            for signal in signals
        }
        self._said_running: bool | None = None
        self._last_messages: list[tuple[Any, Any]] = []
        self._wrench = node.broadcast(WrenchStamped, arm.wrench_topic, _DEPTH) if arm.wrench_topic else None
        self._transforms = node.broadcast(TFMessage, robot.profile.tf_topic, 100)
        self._poses = {
            item.object.name: node.broadcast(PoseStamped, item.pose_topic, _DEPTH)
            for item in simulation.items
            if item.pose_topic
        }

    def publish(self) -> None:
        faults = self._simulation.faults
        if faults.is_active("silence"):
            return
        if not faults.is_active("repeated"):
            self._last_messages = list(self._messages())
        self._line.carry(partial(self._send, self._last_messages))

    @staticmethod
    def _send(messages: list[tuple[Any, Any]]) -> None:
        for publisher, message in messages:
            publisher.publish(message)

    def _messages(self) -> Iterator[tuple[Any, Any]]:
        simulation, robot = self._simulation, self._simulation.robot
        running = not simulation.faults.has_stopped
        for signal, publisher in self._signals.items():
            if running != self._said_running or not signal.latched:
                yield publisher, _signal_message(signal, running)
        self._said_running = running
        in_scene = header(simulation.time_ns, robot.profile.scene_frame)
        for publisher, joints in self._joint_states.items():
            yield publisher, self._joint_state(in_scene, joints)
        if self._wrench:
            force, torque = (xyz(Vector3, part) for part in simulation.wrench().reshape(2, 3).tolist())
            in_tool = header(simulation.time_ns, robot.group().arm.wrench_frame or robot.group().tool_frame)
            yield self._wrench, WrenchStamped(header=in_tool, wrench=Wrench(force=force, torque=torque))
        transforms = []
        for item in (item for item in simulation.items if item.tracked):
            pose = simulation.object_pose(item.object.name)
            if item.tf_frame:
                transforms.append(transform_message(simulation.time_ns, in_scene.frame_id, item.tf_frame, pose))
            else:
                message = PoseMessage(position=xyz(Point, pose.position), orientation=xyz(Quaternion, pose.orientation))
                yield self._poses[item.object.name], PoseStamped(header=in_scene, pose=message)
        if transforms:
            yield self._transforms, TFMessage(transforms=transforms)

    def _joint_state(self, stamped: Any, joints: set[str]) -> Any:
        simulation, faults = self._simulation, self._simulation.faults
        columns = (simulation.positions.tolist(), simulation.velocities.tolist(), simulation.efforts.tolist())
        rows: list[list[Any]] = [list(row) for row in zip(simulation.joint_names, *columns, strict=True)]
        if (gripper := simulation.robot.group().gripper) and gripper.reports_only_position:
            rows[simulation.joint_names.index(gripper.joint)][2:] = 0.0, 0.0
        if faults.is_active("wrapped"):
            for row in (row for row in rows if simulation.robot.urdf.joints[row[0]].is_continuous):
                row[1] = math.remainder(row[1], math.tau)
        if faults.is_active("nan"):
            rows[simulation.joint_names.index(faults.joint)][1] = math.nan
        if faults.is_active("shuffled"):
            # Some drivers list the joints in an order of their own, and give NaN for what they do not measure.
            turn = simulation.time_ns // 20_000_000 % len(rows)
            rows = [[name, position, math.nan, math.nan] for name, position, _, _ in (rows[turn:] + rows[:turn])[::-1]]
        names, positions, velocities, efforts = map(list, zip(*(row for row in rows if row[0] in joints), strict=True))
        return JointState(header=stamped, name=names, position=positions, velocity=velocities, effort=efforts)
