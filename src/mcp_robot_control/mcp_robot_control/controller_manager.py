"""The controller managers' services for listing and switching controllers, and the controllers' own topics."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectoryPoint

from control_msgs.msg import JointTrajectoryControllerState as State
from controller_manager_msgs.msg import ControllerState
from controller_manager_msgs.srv import ListControllers, SwitchController
from mcp_robot.model.geometry.transforms import Array
from mcp_robot_control.controlled import ControlledArm, ControlledRobot
from mcp_robot_control.controller_parameters import Parameters, default_parameters, serve_parameters
from mcp_robot_control.link import Link
from mcp_robot_nodes.drivers.ros2_control.controller_state import controller_state_topic
from mcp_robot_nodes.drivers.ros2_control.switching import command_topic, controller_names
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.messages import header

_GPIO = "gpio_controllers/GpioCommandController"
_TYPES = (
    "joint_trajectory_controller/JointTrajectoryController",
    "forward_command_controller/ForwardCommandController",
)


class ArmControllers:
    """One arm's controllers as ROS sees them. Values in `given` replace their default parameters.

    `names` has the trajectory controller, and then the streaming one if there is one.
    """

    def __init__(
        self, node: ManagedNode, plant: ControlledRobot, arm: ControlledArm, link: Link, given: Parameters
    ) -> None:
        self.arm, self._plant, self._link, group = arm, plant, link, arm.group
        self.names = controller_names(group) if group.streaming else (group.arm.controller_name,)
        self._parameters = {name: values | given.get(name, {}) for name, values in default_parameters(group).items()}
        arm.trajectory_controller.configure(self._parameters[group.arm.controller_name])
        of_the_manager = given.get(group.arm.controller_manager.rpartition("/")[2], {})
        self._update_rate = int(of_the_manager.get("update_rate", arm.update_rate))
        self.last_command: tuple[float, ...] = ()
        self.commands_received = 0
        if group.streaming:
            node.listen(Float64MultiArray, node.of_driver(command_topic(group)), self._on_command, 10, fast=True)
        self._states = node.broadcast(State, node.of_driver(controller_state_topic(group)), 10)
        for part in filter(None, (group.arm, group.gripper)):
            serve_parameters(link, part.controller_node, self._parameters[part.controller_name])

    def publish_state(self) -> None:
        arm, controller = self.arm, self.arm.trajectory_controller
        if controller.active and self._plant.takes_goals:
            reference, feedback = (
                JointTrajectoryPoint(positions=values[0].tolist(), velocities=values[1].tolist())
                for values in (controller.desired, arm.state())
            )
            state = State(header=header(self._plant.time_ns), joint_names=arm.group.joint_names)
            state.reference, state.feedback = reference, feedback
            state.speed_scaling_factor = controller.scaling
            self._link.outward.carry(partial(self._states.publish, state))

    def _on_command(self, message: Any) -> None:
        self.commands_received += 1
        self._link.inward.carry(partial(self._stream, tuple(message.data)))

    def _stream(self, command: tuple[float, ...]) -> None:
        with self._plant.present() as plant:
            self.last_command = command
            if plant.takes_goals:
                self.arm.stream(self._in_the_arms_order(command))

    def _in_the_arms_order(self, command: tuple[float, ...]) -> Array:
        listed, names = self._parameters[self.names[-1]]["joints"], self.arm.group.joint_names
        is_whole = len(command) == len(names) and sorted(listed) == sorted(names)
        return np.array([command[listed.index(name)] for name in names] if is_whole else command)

    def active(self) -> set[str]:
        states = (self.arm.trajectory_controller.active, self.arm.stream_controller.active)
        return {name for name, state in zip(self.names, states, strict=False) if state}

    def listed(self) -> Iterator[Any]:
        entries = [
            (name, kind, [f"{joint}/position" for joint in self._parameters[name]["joints"]], name in self.active())
            for name, kind in zip(self.names, _TYPES, strict=False)
        ]
        # Franka's hand has a driver of its own.
        if (gripper := self.arm.group.gripper) and gripper.action != "FrankaGrasp":
            own = self._parameters[gripper.controller_name]
            by_effort = gripper.enforces_force and gripper.action == "GripperCommand"
            limits = filter(None, (own.get("max_effort_interface"), own.get("max_velocity_interface")))
            interfaces = [f"{own['joint']}/{'effort' if by_effort else 'position'}", *limits]
            entries.append((gripper.controller_name, gripper.action, interfaces, True))
        if cup := self.arm.group.suction:
            entries.append((cup.controller_name, _GPIO, [f"{cup.gpio}/{cup.valve}"], True))
        for name, kind, interfaces, active in entries:
            controller = ControllerState(name=name, type=kind, state="active" if active else "inactive")
            controller.update_rate = self._update_rate
            controller.required_command_interfaces, controller.claimed_interfaces = interfaces, interfaces * active
            yield controller


class ControllerManagers:
    """Stands in for ros2_control's controller managers. Each lists and switches those of the arms that name it."""

    def __init__(
        self,
        node: ManagedNode,
        plant: ControlledRobot,
        link: Link,
        on_switch: Callable[[], None],
        parameters: Parameters | None = None,
    ) -> None:
        self._node, self._plant, self._on_switch = node, plant, on_switch
        self.arms = [ArmControllers(node, plant, arm, link, parameters or {}) for arm in plant.arms]
        managed: dict[str, list[ArmControllers]] = {}
        for controllers in self.arms:
            managed.setdefault(controllers.arm.group.arm.controller_manager, []).append(controllers)
        for manager, arms in managed.items():
            link.serve(SwitchController, f"{manager}/switch_controller", partial(self._switch, arms))
            link.serve(ListControllers, f"{manager}/list_controllers", partial(self._list, arms))

    @property
    def commands_received(self) -> int:
        return sum(arm.commands_received for arm in self.arms)

    def publish_state(self) -> None:
        for arm in self.arms:
            arm.publish_state()

    @staticmethod
    def _list(arms: Sequence[ArmControllers], _: Any, response: Any) -> Any:
        response.controller = [controller for arm in arms for controller in arm.listed()]
        return response

    def _switch(self, arms: Sequence[ArmControllers], request: Any, response: Any) -> Any:
        known = {name for arm in arms for name in arm.names}
        active = {name for arm in arms for name in arm.active()}
        stopping, starting = set(request.deactivate_controllers), set(request.activate_controllers)
        impossible = (stopping - active) | (starting - (known - active))
        wanted = (active - stopping) | (starting & known)
        if not self._node.active:
            response.message = f"The {self._node.get_name()} node is not active."
        elif impossible and request.strictness == SwitchController.Request.STRICT:
            response.message = f"Unknown, or in that state already: {', '.join(sorted(impossible))}."
        elif any(len(wanted.intersection(arm.names)) > 1 for arm in arms):
            response.message = "Both controllers would claim the arm's position interfaces."
        else:
            with self._plant.present():
                for each in arms:
                    each.arm.switch(each.names[0] in wanted, not wanted.isdisjoint(each.names[1:]))
            self._on_switch()
            response.ok = True
        return response
