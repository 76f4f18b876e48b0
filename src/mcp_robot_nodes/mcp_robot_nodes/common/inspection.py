"""Whether a real robot is as its profile says, and ready to be armed. It only asks and listens."""

from collections.abc import Iterator
from typing import Any

from controller_manager_msgs.srv import ListControllers
from mcp_robot.contracts.violations import Refusal
from mcp_robot.model.robot import Robot
from mcp_robot_nodes.common.clients import call_service
from mcp_robot_nodes.common.findings import IS_IT_RUNNING, Finding
from mcp_robot_nodes.common.lifecycle import ManagedNode
from mcp_robot_nodes.common.sensors import Sensors, joint_states_topics
from mcp_robot_nodes.common.stop_signals import StopSignals
from mcp_robot_nodes.common.switching import controller_names


def _joints_of(interfaces: list[str]) -> list[str]:
    return list(dict.fromkeys(interface.rpartition("/")[0] for interface in interfaces))


class Inspection:
    def __init__(self, node: ManagedNode, robot: Robot, sensors: Sensors, signals: StopSignals) -> None:
        self._node, self._robot, self._sensors, self._signals = node, robot, sensors, signals
        self._manager = node.of_driver(robot.arm.controller_manager)
        self._list = node.create_client(ListControllers, f"{self._manager}/list_controllers")
        node.until_cleanup(lambda: node.destroy_client(self._list))

    def findings(self) -> list[Finding]:
        of_the_arm = [*self._actions(), *self._controllers()] if self._robot.has_arm else []
        of_the_vehicle = self._sensors.vehicle.findings() if self._sensors.vehicle else ()
        return [*of_the_arm, *of_the_vehicle, *self._state(), *self._stop_signals()]

    def listed_controllers(self) -> dict[str, Any]:
        name, timeout = self._list.srv_name, self._node.settings.patience
        return {
            entry.name: entry for entry in call_service(self._list, name, ListControllers.Request(), timeout).controller
        }

    def _served(self) -> dict[str, str]:
        """The type of each action that someone serves, by its name."""
        node, suffix = self._node, "/_action/feedback"
        return {
            topic.removesuffix(suffix): servers[0].topic_type.rpartition("/")[2].removesuffix("_FeedbackMessage")
            for topic, _ in node.get_topic_names_and_types()
            if topic.endswith(suffix) and (servers := node.get_publishers_info_by_topic(topic))
        }

    def _actions(self) -> Iterator[Finding]:
        robot, served = self._robot, self._served()
        wanted = {"arm": (robot.arm.controller, "FollowJointTrajectory")}
        wanted |= {"gripper": (robot.gripper.controller, robot.gripper.action)} if robot.gripper else {}
        for part, (controller, kind) in wanted.items():
            name = self._node.of_driver(controller)
            if name not in served:
                alike = [other for other, its_kind in served.items() if its_kind[-7:] == kind[-7:]]
                fix = f"Set the {part}'s `controller` to the right one of: {', '.join(alike)}" if alike else None
                yield Finding(f"Nothing serves the {kind} action {name}.", f"{fix or IS_IT_RUNNING}.")
            elif served[name] != kind:
                key = "action" if part == "gripper" else "controller"
                yield Finding(f"{name} is a {served[name]} action, not a {kind}.", f"Correct the {part}'s `{key}`.")
            elif self._node.count_publishers(f"{name}/_action/feedback") > 1:
                yield Finding(f"More than one node serves {name}.", "End the other driver or twin.")

    def _controllers(self) -> Iterator[Finding]:
        robot, switch = self._robot, f"ros2 control switch_controllers -c {self._manager}"
        try:
            listed = self.listed_controllers()
        except Refusal:
            problem = f"The controller manager {self._manager} does not answer."
            yield Finding(problem, f"{IS_IT_RUNNING}, or correct the arm's `controller_manager`.")
            return
        # Its driver may have deactivated them for its own stop, during which nobody should activate one.
        runs = not self._signals.stops()
        wanted = {robot.arm.controller_name: "active"}
        wanted |= {controller_names(robot)[1]: "inactive"} if robot.arm.streaming else {}
        for name, state in wanted.items():
            if (controller := listed.get(name)) is None:
                problem = f"The controller manager has no {name}. It has: {', '.join(listed) or 'none'}."
                spawn = f"ros2 run controller_manager spawner {name}{' --inactive' * (state == 'inactive')}"
                yield Finding(problem, f"Correct the profile, or load it: {spawn}")
                continue
            if runs and controller.state != state:
                change = "--activate" if state == "active" else "--deactivate"
                yield Finding(f"{name} is {controller.state}, and must be {state}.", f"{switch} {change} {name}")
            yield from self._joints(name, controller.required_command_interfaces, streams=state == "inactive")
        # Many grippers have a driver of their own, which the controller manager does not know.
        if robot.gripper and (controller := listed.get(name := robot.gripper.controller_name)):
            if runs and controller.state != "active":
                yield Finding(f"{name} is {controller.state}, and must be active.", f"{switch} --activate {name}")
            by_position = all(entry.endswith("/position") for entry in controller.required_command_interfaces)
            if by_position and robot.gripper.enforces_force:
                problem = f"{name} commands only a position, so it ignores the force that it is given."
                yield Finding(problem, "Give the gripper `enforces_force: false`.", "force_limit")

    def _joints(self, controller: str, interfaces: list[str], streams: bool) -> Iterator[Finding]:
        ours = list(self._robot.joint_names)
        # A controller may command the speed scaling too.
        theirs = _joints_of([name for name in interfaces if name.endswith(("/position", "/velocity", "/effort"))])
        if set(theirs) != set(ours):
            problem = f"{controller} commands {', '.join(theirs) or 'no joint'}, but the profile has {', '.join(ours)}."
            yield Finding(problem, "Draft the profile from the robot's own description: init --live", "joint_names")
        elif streams and list(interfaces) != [f"{name}/position" for name in ours]:
            # Its commands carry neither names nor units.
            problem = f"{controller} takes {', '.join(interfaces)}, not the positions of {', '.join(ours)}."
            yield Finding(problem, "Give it position interfaces, with the profile's order of joints.", "joint_names")

    def _state(self) -> Iterator[Finding]:
        odometry = [self._robot.vehicle.odometry_topic] if self._robot.vehicle else []
        topics = " and ".join(map(self._node.of_driver, [*joint_states_topics(self._robot), *odometry]))
        try:
            self._sensors.read(self._sensors.read().stamp_ns + 1)
        except Refusal as refused:
            if strangers := self._sensors.unknown_joints():
                problem = f"{topics} has nothing of {', '.join(strangers[0])}. It has: {', '.join(strangers[1])}."
                yield Finding(problem, "Correct the joints' names, or the `joint_states_topic`.", "joint_names")
            else:
                fix = (
                    f"The driver must publish finite values with advancing stamps on {topics}, and any `wrench_topic`."
                )
                yield Finding(refused.violations[0].message, fix, "stale_state")

    def _stop_signals(self) -> Iterator[Finding]:
        for topic in self._signals.unheard():
            fix = f"{IS_IT_RUNNING}, or correct its `type` and `latched` in `stop_signals`."
            yield Finding(f"Nothing has been heard of the stop signal {topic}.", fix, "stale_state")
        for reason in self._signals.stops():
            fix = "Release its own stop, and start its program for external control."
            yield Finding(f"The robot has stopped itself: {reason}.", fix, "estopped")
