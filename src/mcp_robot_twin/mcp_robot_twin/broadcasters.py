"""Publishes the twin's sensors as ros2_control's broadcasters and an object tracker would."""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

from geometry_msgs.msg import Point, PoseStamped, Quaternion, Vector3, Wrench, WrenchStamped
from geometry_msgs.msg import Pose as PoseMessage
from sensor_msgs.msg import JointState

from control_msgs.msg import DynamicInterfaceGroupValues
from mcp_robot.contracts.calls import Fault
from mcp_robot.model.parts.drivers import StopSignal
from mcp_robot.model.parts.suction import Suction
from mcp_robot_control.link import Line
from mcp_robot_nodes.drivers.ros2_control.stop_signals import LATCHED, type_of, value_of
from mcp_robot_ros.gpio_messages import gpio_message
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.messages import header, transform_message, xyz
from mcp_robot_twin.arm import SimulatedArm
from mcp_robot_twin.simulation import Simulation
from mcp_robot_twin.vacuum import Vacuum
from tf2_msgs.msg import TFMessage

_DEPTH = 10


def _signal_message(signal: StopSignal, running: bool) -> Any:
    message, (*holders, field) = type_of(signal)(), signal.field.split(".")
    stopped = next(value for value in range(len(signal.running) + 1) if value not in signal.running)
    value = type(value_of(signal, message))(signal.running[0] if running else stopped)
    setattr(reduce(getattr, holders, message), field, value)
    return message


def _joints_by_topic(simulation: Simulation) -> dict[str, set[str]]:
    """A joint that belongs to no arm or hand is reported with the first arm's."""
    topics = {name: arm.group.arm.joint_states_topic for arm in simulation.arms[:1] for name in simulation.joints.names}
    for arm in simulation.arms:
        own, gripper = arm.group.arm.joint_states_topic, arm.group.gripper
        topics |= dict.fromkeys(arm.joints.names, own)
        topics |= dict.fromkeys(arm.fingers.names, (gripper and gripper.joint_states_topic) or own)
    return {topic: {name for name in topics if topics[name] == topic} for topic in dict.fromkeys(topics.values())}


@dataclass
class _Source:
    """A fault of any of its `arms` can silence it or make it repeat. `message` gives None if it has no news."""

    publisher: Any
    arms: Sequence[SimulatedArm]
    message: Callable[[], Any]
    last: Any = None


class Broadcasters:
    def __init__(self, node: ManagedNode, simulation: Simulation, line: Line, with_stop_signals: bool) -> None:
        self._simulation, self._line = simulation, line
        self._said_running: dict[StopSignal, bool] = {}
        signals = self._stop_signals(node) if with_stop_signals else ()
        self._sources = [*signals, *self._sensors(node), *self._tracker(node)]

    def _stop_signals(self, node: ManagedNode) -> Iterator[_Source]:
        arms = self._simulation.arms
        for signal in dict.fromkeys(signal for arm in arms for signal in arm.group.arm.stop_signals):
            publisher = node.broadcast(type_of(signal), signal.topic, LATCHED if signal.latched else _DEPTH)
            owners = [arm for arm in arms if signal in arm.group.arm.stop_signals]
            yield _Source(publisher, owners, partial(self._signal, signal))

    def _sensors(self, node: ManagedNode) -> Iterator[_Source]:
        arms = self._simulation.arms
        for topic, joints in _joints_by_topic(self._simulation).items():
            owners = [arm for arm in arms if not joints.isdisjoint((*arm.joints.names, *arm.fingers.names))]
            yield _Source(node.broadcast(JointState, topic, _DEPTH), owners, partial(self._joint_state, joints, owners))
        for arm in arms:
            if arm.group.wrench_topic:
                publisher = node.broadcast(WrenchStamped, arm.group.wrench_topic, _DEPTH)
                yield _Source(publisher, [arm], partial(self._wrench, arm))
            if (cup := arm.group.suction) and arm.vacuum:
                publisher = node.broadcast(DynamicInterfaceGroupValues, cup.state_topic, _DEPTH)
                yield _Source(publisher, [arm], partial(self._gpio_states, cup, arm.vacuum))

    def _tracker(self, node: ManagedNode) -> Iterator[_Source]:
        simulation = self._simulation
        for item in simulation.items:
            if item.pose_topic and not item.tf_frame:
                publisher = node.broadcast(PoseStamped, item.pose_topic, _DEPTH)
                yield _Source(publisher, simulation.arms, partial(self._pose, item.object.name))
        publisher = node.broadcast(TFMessage, simulation.robot.profile.tf_topic, 100)
        yield _Source(publisher, simulation.arms, self._transforms)

    def _hits(self, arms: Sequence[SimulatedArm], fault: Fault) -> bool:
        return any(self._simulation.faults.hits(arm, fault) for arm in arms)

    def publish(self) -> None:
        heard = [source for source in self._sources if not self._hits(source.arms, "silence")]
        for source in heard:
            if not self._hits(source.arms, "repeated"):
                source.last = source.message()
        if heard:
            self._line.carry(partial(self._send, [(s.publisher, s.last) for s in heard if s.last is not None]))

    @staticmethod
    def _send(messages: list[tuple[Any, Any]]) -> None:
        for publisher, message in messages:
            publisher.publish(message)

    def _in_scene(self) -> Any:
        return header(self._simulation.time_ns, self._simulation.robot.profile.scene_frame)

    def _signal(self, signal: StopSignal) -> Any:
        running = not self._simulation.faults.has_stopped
        if signal.latched and running == self._said_running.get(signal):
            return None
        self._said_running[signal] = running
        return _signal_message(signal, running)

    def _wrench(self, arm: SimulatedArm) -> Any:
        force, torque = (xyz(Vector3, part) for part in self._simulation.wrench(arm).reshape(2, 3).tolist())
        in_tool = header(self._simulation.time_ns, arm.group.arm.wrench_frame or arm.group.tool_frame)
        return WrenchStamped(header=in_tool, wrench=Wrench(force=force, torque=torque))

    def _gpio_states(self, cup: Suction, vacuum: Vacuum) -> Any:
        message = gpio_message(cup.gpio, {cup.valve: float(vacuum.is_on), cup.sensor: vacuum.reading})
        message.header = header(self._simulation.time_ns)
        return message

    def _pose(self, name: str) -> Any:
        pose = self._simulation.object_pose(name)
        message = PoseMessage(position=xyz(Point, pose.position), orientation=xyz(Quaternion, pose.orientation))
        return PoseStamped(header=self._in_scene(), pose=message)

    def _transforms(self) -> Any:
        simulation, frame = self._simulation, self._simulation.robot.profile.scene_frame
        transforms = [
            transform_message(simulation.time_ns, frame, item.tf_frame, simulation.object_pose(item.object.name))
            for item in simulation.items
            if item.tf_frame
        ]
        return TFMessage(transforms=transforms) if transforms else None

    def _joint_state(self, joints: Collection[str], arms: Sequence[SimulatedArm]) -> Any:
        simulation, every = self._simulation, self._simulation.joints.names
        columns = (simulation.positions.tolist(), simulation.velocities.tolist(), simulation.efforts.tolist())
        rows: list[list[Any]] = [list(row) for row in zip(every, *columns, strict=True)]
        for gripper in (arm.group.gripper for arm in arms):
            if gripper and gripper.reports_only_position:
                rows[every.index(gripper.joint)][2:] = 0.0, 0.0
        if self._hits(arms, "wrapped"):
            for row in (row for row in rows if simulation.robot.urdf.joints[row[0]].is_continuous):
                row[1] = math.remainder(row[1], math.tau)
        if self._hits(arms, "nan"):
            rows[every.index(simulation.faults.joint)][1] = math.nan
        if self._hits(arms, "shuffled"):
            # Some drivers list the joints in an order of their own, and give NaN for what they do not measure.
            turn = simulation.time_ns // 20_000_000 % len(rows)
            rows = [[name, position, math.nan, math.nan] for name, position, _, _ in (rows[turn:] + rows[:turn])[::-1]]
        names, positions, velocities, efforts = map(list, zip(*(row for row in rows if row[0] in joints), strict=True))
        return JointState(header=self._in_scene(), name=names, position=positions, velocity=velocities, effort=efforts)
