"""Publishes the twin's sensors as ros2_control's broadcasters and an object tracker would."""

import math
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import (
    Point,
    PoseStamped,
    Quaternion,
    Transform,
    TransformStamped,
    Vector3,
    Wrench,
    WrenchStamped,
)
from geometry_msgs.msg import Pose as PoseMessage
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from mcp_robot_nodes.common.lifecycle import ManagedNode
from mcp_robot_twin.simulation import Simulation
from tf2_msgs.msg import TFMessage

_DEPTH = 10


def header(stamp_ns: int, frame: str) -> Any:
    seconds, nanoseconds = divmod(stamp_ns, 1_000_000_000)
    return Header(stamp=Time(sec=seconds, nanosec=nanoseconds), frame_id=frame)


def _xyz(kind: Any, values: Any) -> Any:
    return kind(**dict(zip("xyzw", values, strict=False)))


class Broadcasters:
    def __init__(self, node: ManagedNode, simulation: Simulation) -> None:
        self._simulation, arm = simulation, simulation.robot.arm
        self._joint_states = node.broadcast(JointState, arm.joint_states_topic, _DEPTH)
        self._wrench = node.broadcast(WrenchStamped, arm.wrench_topic, _DEPTH) if arm.wrench_topic else None
        self._transforms = node.broadcast(TFMessage, "tf", 100)
        self._poses = {
            item.object.name: node.broadcast(PoseStamped, item.pose_topic, _DEPTH)
            for item in simulation.items
            if item.pose_topic
        }

    def publish(self) -> None:
        simulation, robot = self._simulation, self._simulation.robot
        if simulation.faults.is_active("silence"):
            return
        in_base = header(simulation.time_ns, robot.profile.base_frame)
        self._joint_states.publish(self._joint_state(in_base))
        if self._wrench:
            force, torque = (_xyz(Vector3, part) for part in simulation.wrench().reshape(2, 3).tolist())
            in_tool = header(simulation.time_ns, robot.arm.tool_frame)
            self._wrench.publish(WrenchStamped(header=in_tool, wrench=Wrench(force=force, torque=torque)))
        transforms = []
        for item in (item for item in simulation.items if item.tracked):
            pose = simulation.object_pose(item.object.name)
            rotation = _xyz(Quaternion, pose.orientation)
            if item.tf_frame:
                placed = Transform(translation=_xyz(Vector3, pose.position), rotation=rotation)
                transforms.append(TransformStamped(header=in_base, child_frame_id=item.tf_frame, transform=placed))
            else:
                message = PoseMessage(position=_xyz(Point, pose.position), orientation=rotation)
                self._poses[item.object.name].publish(PoseStamped(header=in_base, pose=message))
        if transforms:
            self._transforms.publish(TFMessage(transforms=transforms))

    def _joint_state(self, stamped: Any) -> Any:
        simulation, faults = self._simulation, self._simulation.faults
        columns = (simulation.positions.tolist(), simulation.velocities.tolist(), simulation.efforts.tolist())
        rows: list[list[Any]] = [list(row) for row in zip(simulation.joint_names, *columns, strict=True)]
        if faults.is_active("wrapped"):
            for row in (row for row in rows if math.isinf(simulation.robot.urdf.joints[row[0]].upper)):
                row[1] = math.remainder(row[1], math.tau)
        if faults.is_active("nan"):
            rows[simulation.joint_names.index(faults.joint)][1] = math.nan
        if faults.is_active("shuffled"):
            # As some drivers do: an order of their own, and NaN for what they do not measure.
            turn = simulation.time_ns // 20_000_000 % len(rows)
            rows = [[name, position, math.nan, math.nan] for name, position, _, _ in (rows[turn:] + rows[:turn])[::-1]]
        names, positions, velocities, efforts = map(list, zip(*rows, strict=True))
        return JointState(header=stamped, name=names, position=positions, velocity=velocities, effort=efforts)
