"""The controller manager's services for listing and switching controllers, and the controllers' own topics."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectoryPoint

from control_msgs.msg import JointTrajectoryControllerState as State
from controller_manager_msgs.msg import ControllerState
from controller_manager_msgs.srv import ListControllers, SwitchController
from mcp_robot.model.geometry.transforms import Array
from mcp_robot_control.controlled import ControlledRobot
from mcp_robot_control.controller_parameters import Parameters, default_parameters, serve_parameters
from mcp_robot_control.link import Link
from mcp_robot_nodes.drivers.ros2_control.controller_state import controller_state_topic
from mcp_robot_nodes.drivers.ros2_control.switching import command_topic, controller_names
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.messages import header

_TYPES = (
    "joint_trajectory_controller/JointTrajectoryController",
    "forward_command_controller/ForwardCommandController",
)


class ControllerManager:
    """Stands in for ros2_control's controller manager. Values in `parameters` replace the controllers' defaults."""

    def __init__(
        self,
        node: ManagedNode,
        plant: ControlledRobot,
        link: Link,
        on_switch: Callable[[], None],
        parameters: Parameters | None = None,
    ) -> None:
        self._node, self._plant, self._link, self._on_switch = node, plant, link, on_switch
        robot = plant.robot
        self._names = controller_names(robot) if robot.group().streaming else (robot.group().arm.controller_name,)
        self._parameters = {
            name: values | (parameters or {}).get(name, {}) for name, values in default_parameters(robot).items()
        }
        plant.arm_controller.configure(self._parameters[robot.group().arm.controller_name])
        own = (parameters or {}).get(robot.group().arm.controller_manager.rpartition("/")[2], {})
        self._update_rate = int(own.get("update_rate", plant.update_rate))
        self.last_command: tuple[float, ...] = ()
        self.commands_received = 0
        if robot.group().streaming:
            node.listen(Float64MultiArray, node.of_driver(command_topic(robot)), self._on_command, 10, fast=True)
        if robot.group().has_arm:
            link.serve(SwitchController, f"{robot.group().arm.controller_manager}/switch_controller", self._switch)
            link.serve(ListControllers, f"{robot.group().arm.controller_manager}/list_controllers", self._list)
            self._states = node.broadcast(State, node.of_driver(controller_state_topic(robot)), 10)
        for part in (robot.group().arm, robot.group().gripper) if robot.group().has_arm else ():
            if part:
                serve_parameters(link, part.controller_node, self._parameters[part.controller_name])

    def publish_state(self) -> None:
        plant = self._plant
        if plant.robot.group().has_arm and plant.arm_controller.active and plant.takes_goals:
            reference, feedback = (
                JointTrajectoryPoint(positions=values[0].tolist(), velocities=values[1].tolist())
                for values in (plant.arm_controller.desired, plant.arm_state())
            )
            state = State(header=header(plant.time_ns), joint_names=plant.robot.group().joint_names)
            state.reference, state.feedback = reference, feedback
            state.speed_scaling_factor = plant.arm_controller.scaling
            self._link.outward.carry(partial(self._states.publish, state))

    def _on_command(self, message: Any) -> None:
        self.commands_received += 1
        self._link.inward.carry(partial(self._stream, tuple(message.data)))

    def _stream(self, command: tuple[float, ...]) -> None:
        with self._plant.present() as plant:
            self.last_command = command
            if plant.takes_goals:
                plant.stream(self._in_the_arms_order(command))

    def _in_the_arms_order(self, command: tuple[float, ...]) -> Array:
        listed, names = self._parameters[self._names[-1]]["joints"], self._plant.robot.group().joint_names
        is_whole = len(command) == len(names) and sorted(listed) == sorted(names)
        return np.array([command[listed.index(name)] for name in names] if is_whole else command)

    def _active(self) -> set[str]:
        states = (self._plant.arm_controller.active, self._plant.stream_controller.active)
        return {name for name, state in zip(self._names, states, strict=False) if state}

    def _list(self, _: Any, response: Any) -> Any:
        robot = self._plant.robot
        entries = [
            (name, kind, [f"{joint}/position" for joint in self._parameters[name]["joints"]], name in self._active())
            for name, kind in zip(self._names, _TYPES, strict=False)
        ]
        # Franka's hand has a driver of its own.
        if (gripper := robot.group().gripper) and gripper.action != "FrankaGrasp":
            own = self._parameters[gripper.controller_name]
            by_effort = gripper.enforces_force and gripper.action == "GripperCommand"
            limits = filter(None, (own.get("max_effort_interface"), own.get("max_velocity_interface")))
            interfaces = [f"{own['joint']}/{'effort' if by_effort else 'position'}", *limits]
            entries.append((gripper.controller_name, gripper.action, interfaces, True))
        for name, kind, interfaces, active in entries:
            controller = ControllerState(name=name, type=kind, state="active" if active else "inactive")
            controller.update_rate = self._update_rate
            controller.required_command_interfaces, controller.claimed_interfaces = interfaces, interfaces * active
            response.controller.append(controller)
        return response

    def _switch(self, request: Any, response: Any) -> Any:
        active, stopping, starting = (
            self._active(),
            set(request.deactivate_controllers),
            set(request.activate_controllers),
        )
        impossible = (stopping - active) | (starting - (set(self._names) - active))
        wanted = (active - stopping) | (starting & set(self._names))
        if not self._node.active:
            response.message = f"The {self._node.get_name()} node is not active."
        elif impossible and request.strictness == SwitchController.Request.STRICT:
            response.message = f"Unknown, or in that state already: {', '.join(sorted(impossible))}."
        elif len(wanted) > 1:
            response.message = "Both controllers would claim the arm's position interfaces."
        else:
            with self._plant.present() as plant:
                plant.switch(self._names[0] in wanted, not wanted.isdisjoint(self._names[1:]))
            self._on_switch()
            response.ok = True
        return response
