"""Checks that a real arm's controllers, and its gripper's, match the profile. It only asks and listens."""

from collections.abc import Iterator
from typing import Any

from std_msgs.msg import String

from controller_manager_msgs.srv import ListControllers
from mcp_robot.contracts.violations import Refusal
from mcp_robot.model.group import Group
from mcp_robot.model.parts.suction import Suction
from mcp_robot_nodes.drivers.findings import IS_IT_RUNNING, Finding
from mcp_robot_nodes.drivers.published_description import check_description
from mcp_robot_nodes.drivers.ros2_control.controller_settings import SETTINGS, gripper_findings, trajectory_findings
from mcp_robot_nodes.drivers.ros2_control.gripper_actions import gripper_actions
from mcp_robot_nodes.drivers.ros2_control.stop_signals import LATCHED, StopSignals
from mcp_robot_nodes.drivers.ros2_control.switching import controller_names
from mcp_robot_ros.clients import call_service
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.remote_parameters import RemoteParameters

_EFFORT = "max_effort_interface"


def _joints_of(interfaces: list[str]) -> list[str]:
    return list(dict.fromkeys(interface.rpartition("/")[0] for interface in interfaces))


class ArmInspection:
    def __init__(self, node: ManagedNode, group: Group, signals: StopSignals) -> None:
        self._node, self._group, self._signals = node, group, signals
        self._manager = node.of_driver(group.arm.controller_manager)
        self._list = node.create_client(ListControllers, f"{self._manager}/list_controllers")
        node.until_cleanup(lambda: node.destroy_client(self._list))
        # These are the robot's own URDF, if it publishes one, and the findings for the last one that was compared.
        self.description: str | None = None
        self._compared: tuple[str | None, list[Finding]] = None, []
        self._gripper_parameters = None
        self._arm_parameters = RemoteParameters(node, node.of_driver(group.arm.controller_node))
        node.listen(String, node.of_driver("robot_description"), self._on_description, LATCHED)
        if group.gripper and group.gripper.action == "ParallelGripperCommand":
            self._gripper_parameters = RemoteParameters(node, node.of_driver(group.gripper.controller_node))

    def _on_description(self, message: Any) -> None:
        self.description = message.data

    def findings(self) -> list[Finding]:
        return [*self._actions(), *self._answered_findings()]

    def listed_controllers(self) -> dict[str, Any]:
        name, timeout = self._list.srv_name, self._node.settings.response_timeout
        return {
            entry.name: entry for entry in call_service(self._list, name, ListControllers.Request(), timeout).controller
        }

    def _served(self) -> dict[str, str]:
        """Returns the type of each action that has a server, by the action's name."""
        node, suffix = self._node, "/_action/feedback"
        return {
            topic.removesuffix(suffix): servers[0].topic_type.rpartition("/")[2].removesuffix("_FeedbackMessage")
            for topic, _ in node.get_topic_names_and_types()
            if topic.endswith(suffix) and (servers := node.get_publishers_info_by_topic(topic))
        }

    def _actions(self) -> Iterator[Finding]:
        group, served = self._group, self._served()
        wanted = [("arm", group.arm.controller, "FollowJointTrajectory")]
        if gripper := group.gripper:
            wanted += [("gripper", name, kind.__name__) for name, kind in gripper_actions(gripper).items()]
            grasp = f"{gripper.controller_node}/grasp"
            if gripper.action != "FrankaGrasp" and served.get(self._node.of_driver(grasp)) == "Grasp":
                problem = f"Franka's hand lets go of what it closes on, if it is commanded by {gripper.controller}."
                yield Finding(problem, f"Give the gripper `controller: {grasp}` and `action: FrankaGrasp`.")
        for part, controller, kind in wanted:
            name = self._node.of_driver(controller)
            if name not in served:
                alike = [other for other, its_kind in served.items() if its_kind[-7:] == kind[-7:]]
                fix = f"Set the {part}'s `controller` to the right one of: {', '.join(alike)}" if alike else None
                for other in (other for other in alike if other.endswith(f"/{controller}")):
                    namespace = other.removesuffix(f"/{controller}")
                    fix = f"Give --namespace {namespace}" if namespace else "Leave out --namespace"
                yield Finding(f"Nothing serves the {kind} action {name}.", f"{fix or IS_IT_RUNNING}.")
            elif served[name] != kind:
                key = "action" if part == "gripper" else "controller"
                yield Finding(f"{name} is a {served[name]} action, not a {kind}.", f"Correct the {part}'s `{key}`.")
            elif self._node.count_publishers(f"{name}/_action/feedback") > 1:
                yield Finding(f"More than one node serves {name}.", "End the other driver or twin.")

    def _answered_findings(self) -> list[Finding]:
        try:
            return self.driver_findings()
        except Refusal as refused:
            problem = f"The driver does not answer: {refused.violations[0].message.partition('. ')[0]}."
            return [Finding(problem, f"{IS_IT_RUNNING}, or correct the arm's `controller_manager`.")]

    def driver_findings(self) -> list[Finding]:
        """Returns the findings that need the driver's answers. Raises a Refusal if it does not answer."""
        listed = self.listed_controllers()
        for parameters in filter(None, (self._arm_parameters, self._gripper_parameters)):
            if parameters.has_a_namesake:
                problem = f"Two nodes are called {parameters.owner}, so that controller's settings cannot be read."
                return [Finding(problem, "End the other driver, or rename the hardware component of that name.")]
        return [*self._arm_controllers(listed), *self._gripper_controller(listed), *self._description_findings()]

    def _activity(self, controller: Any, state: str, is_of_switching: bool) -> Iterator[Finding]:
        # The driver may have deactivated its controllers for its own stop, during which none should be activated.
        if controller.state != state and not self._signals.stops():
            change = "--activate" if state == "active" else "--deactivate"
            fix = f"ros2 control switch_controllers -c {self._manager} {change} {controller.name}"
            problem = f"{controller.name} is {controller.state}, and must be {state}."
            yield Finding(problem, fix, is_of_switching=is_of_switching)

    def _arm_controllers(self, listed: dict[str, Any]) -> Iterator[Finding]:
        group = self._group
        wanted = {group.arm.controller_name: "active"}
        wanted |= {controller_names(group)[1]: "inactive"} if group.streaming else {}
        for name, state in wanted.items():
            if (controller := listed.get(name)) is None:
                problem = f"The controller manager has no {name}. It has: {', '.join(listed) or 'none'}."
                spawn = f"ros2 run controller_manager spawner {name}{' --inactive' * (state == 'inactive')}"
                yield Finding(problem, f"Correct the profile, or load it: {spawn}")
                continue
            yield from self._activity(controller, state, is_of_switching=True)
            yield from self._joints(name, controller.required_command_interfaces, streams=state == "inactive")
            if state == "active":
                settings = self._arm_parameters.read(SETTINGS.__contains__)
                yield from trajectory_findings(group, controller, settings, self._node.settings.timeout)
        for name, controller in listed.items():
            if name not in wanted and not set(group.joint_names).isdisjoint(_joints_of(controller.claimed_interfaces)):
                fix = f"ros2 control switch_controllers -c {self._manager} --deactivate {name}"
                yield Finding(f"{name} commands the arm too, and so can move it unchecked.", fix, "not_permitted")

    def _gripper_controller(self, listed: dict[str, Any]) -> Iterator[Finding]:
        if cup := self._group.suction:
            yield from self._gpio_controller(cup, listed.get(cup.controller_name))
        # Many grippers have a driver of their own, which the controller manager does not know.
        if (gripper := self._group.gripper) and (controller := listed.get(gripper.controller_name)):
            yield from self._activity(controller, "active", is_of_switching=False)
            parameters = self._gripper_parameters.read(_EFFORT.__eq__) if self._gripper_parameters else {}
            yield from gripper_findings(self._group, controller, parameters.get(_EFFORT, ""))

    def _gpio_controller(self, cup: Suction, controller: Any) -> Iterator[Finding]:
        if controller is None:
            fix = (
                f"Correct the cup's `controller`, or load it: ros2 run controller_manager spawner {cup.controller_name}"
            )
            yield Finding(f"The controller manager has no {cup.controller_name}.", fix)
            return
        yield from self._activity(controller, "active", is_of_switching=False)
        # The controller ignores a command for an interface that it lacks.
        if (valve := f"{cup.gpio}/{cup.valve}") not in (has := controller.required_command_interfaces):
            problem = f"{cup.controller_name} commands {', '.join(has) or 'nothing'}, and not {valve}."
            yield Finding(problem, "Correct the cup's `gpio` and `valve`.")

    def _description_findings(self) -> list[Finding]:
        if self.description not in (None, self._compared[0]):
            self._compared = self.description, list(check_description(self._group, self.description or ""))
        return self._compared[1]

    def _joints(self, controller: str, interfaces: list[str], streams: bool) -> Iterator[Finding]:
        ours = list(self._group.joint_names)
        # A controller may command the speed scaling too.
        theirs = _joints_of([name for name in interfaces if name.endswith(("/position", "/velocity", "/effort"))])
        if set(theirs) != set(ours):
            problem = f"{controller} commands {', '.join(theirs) or 'no joint'}, but the profile has {', '.join(ours)}."
            yield Finding(problem, "Draft the profile from the robot's own description: init --live", "joint_names")
        elif streams and list(interfaces) != [f"{name}/position" for name in ours]:
            # A stream's commands carry neither joint names nor units, so the interfaces must match exactly.
            problem = f"{controller} takes {', '.join(interfaces)}, not the positions of {', '.join(ours)}."
            yield Finding(problem, "Give it position interfaces, with the profile's order of joints.", "joint_names")
