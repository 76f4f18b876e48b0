"""What the adapter does only for a real robot: checks before arming, the driver's stops, and cleaning up."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from mcp_robot.contracts.planning import Trajectory
from mcp_robot.contracts.violations import Refusal, Violation, refusal
from mcp_robot.model.robot import RobotModel
from mcp_robot.runtime.deadlines import wait_until
from mcp_robot.safety.authority.interlock import Interlock
from mcp_robot.safety.authority.ownership import Ownership
from mcp_robot.stack import endpoints
from mcp_robot.stack.every_arm import attempt_each
from mcp_robot_nodes.adapter.driver_watch import DriverWatch
from mcp_robot_nodes.adapter.plant import Plant
from mcp_robot_nodes.drivers.inspection import Inspection
from mcp_robot_nodes.drivers.robot_sensors import RobotSensors
from mcp_robot_nodes.drivers.ros2_control.cancelling import GoalCanceller
from mcp_robot_nodes.drivers.ros2_control.stop_signals import StopSignals
from mcp_robot_nodes.drivers.ros2_control.switching import Switches
from mcp_robot_ros.lifecycle import DISCOVERY_SECONDS, ManagedNode

_ANCHOR_SECONDS = 1.0


class RealRobot:
    """Arms and releases a real robot. `halt` must return only once the adapter's own work has ended."""

    def __init__(
        self,
        node: ManagedNode,
        robot: RobotModel,
        plants: Sequence[Plant],
        sensors: RobotSensors,
        ownership: Ownership,
        interlock: Interlock,
        halt: Callable[[], object],
        disarm: Callable[[str], None],
    ) -> None:
        self._node, self._arms = node, [plant for plant in plants if plant.bodies.group.has_arm]
        self._interlock, self._halt = interlock, halt
        self._goals, self._switches = GoalCanceller.of_the_arms(node, robot), Switches(node, robot)
        # This marker file outlasts a stack that is killed while it may be moving the robot.
        self._in_use = Path(node.settings.home) / "runtime" / "armed"
        self._left_in_use = self._in_use.exists()
        self._tidying = threading.RLock()
        self.has_stopped_itself = self._owes_a_switch = False
        self._signals = StopSignals(node, robot, self._on_stop_signal)
        self._inspection = Inspection(node, robot, sensors, self._signals)
        self._watch = DriverWatch(node, robot, self._inspection, sensors, ownership, disarm) if robot.arms else None

    def check_the_driver(self, thoroughly: bool) -> None:
        if self._watch:
            self._watch.check(thoroughly)

    def _let_go(self) -> None:
        self._goals.cancel()
        # While the robot has stopped itself, the switch is put off until it is armed.
        if not self._switches.back():
            self._owes_a_switch = True

    def clean_up_after_a_kill(self) -> None:
        """Cancels what a killed stack left behind: a controller may still follow its goal, or wait for its stream."""
        if not self._left_in_use:
            return

        def found() -> int:
            return sum(not arm.controllers.missing() for arm in self._arms)

        # An arm whose driver is there is stopped even if another's never comes.
        if wait_until(lambda: found() == len(self._arms), DISCOVERY_SECONDS) or found():
            with self._tidying, suppress(Refusal):
                self._clean_up()

    def _clean_up(self) -> None:
        if self._left_in_use:
            self._let_go()
            self._node.get_logger().warning("The last stack was killed while armed; what it had begun is cancelled.")
            self._left_in_use = False
            self.release()

    def take(self) -> None:
        node = self._node
        if node.count_publishers(endpoints.EXECUTE.output.name) > 1:
            raise refusal("busy", f"Another stack runs in {node.get_namespace()}, for the same robot. End one.")
        with self._tidying:
            # If the driver does not answer, the inspection below gives a better message.
            with suppress(Refusal):
                self._clean_up()
                if self._owes_a_switch:
                    self._switches.back()
            # From here on the robot's own stops are acted on, so that none can slip in before the arming.
            self._in_use.touch()
            self.has_stopped_itself = False
            servers = self._watch.servers() if self._watch else {}
            if findings := [finding for finding in self._inspection.findings() if finding.code]:
                self.release()
                raise Refusal(Violation(code=f.code or "unavailable", message=f"{f.problem} {f.fix}") for f in findings)
            self._owes_a_switch = False
            self._clean_up()
            self._in_use.touch()
            if self._watch:
                self._watch.begin(servers)

    def release(self) -> None:
        if self._watch:
            self._watch.end()
        if not self._left_in_use:
            self._in_use.unlink(missing_ok=True)

    def _on_stop_signal(self, reason: str) -> None:
        # While disarmed, a stop signal only forbids arming, so that the robot can be switched off and on.
        if self._in_use.exists() and not self._left_in_use:
            self.has_stopped_itself = True
            threading.Thread(target=self._follow_its_stop, args=(reason,), daemon=True).start()

    def _follow_its_stop(self, reason: str) -> None:
        """Latches the emergency stop after the robot stops itself, and resets each arm's setpoint to where it is.

        The controller's setpoint runs on while the motors stand, and they would leap to it on release. A stream resets
        its own setpoint, as its controller stays the active one.
        """
        self._goals.cancel_without_waiting()
        self._owes_a_switch = True
        with suppress(OSError):
            self._interlock.emergency_stop(reason)
        with self._tidying:
            for step in (self._goals.cancel, self._halt, self.anchor):
                try:
                    step()
                except Refusal as refused:
                    # Some drivers deactivate their controllers themselves.
                    self._node.get_logger().warning(f"After the robot's own stop: {refused}")

    def anchor(self, causes: Sequence[Violation] = ()) -> None:
        joints = {violation.joint for violation in causes}
        named = [arm for arm in self._arms if joints.intersection(arm.bodies.group.joint_names)]
        attempt_each(self._anchor, named or self._arms)

    def _anchor(self, arm: Plant) -> None:
        """Moves the controller's setpoint to where the arm has come to rest.

        It sends a goal and cancels it, since a cancelled goal holds the measured position.
        """
        group, positions = arm.bodies.group, tuple(arm.sensors.read().positions.tolist())
        stay = Trajectory(
            joint_names=group.joint_names,
            times=(_ANCHOR_SECONDS,),
            positions=positions,
            velocities=(0.0,) * len(positions),
        )
        arm.controllers.follow(stay).cancel_and_wait(self._node.settings.response_timeout)
