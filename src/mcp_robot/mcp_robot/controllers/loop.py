"""The control loop, which turns readings into commands from rest to rest. Controllers may take turns in it."""

from mcp_robot.contracts.control import PERIOD, StopReason
from mcp_robot.contracts.violations import Refusal, Violation
from mcp_robot.controllers.channels import state_values
from mcp_robot.controllers.deployment import Deployment
from mcp_robot.controllers.rate import Overruns
from mcp_robot.controllers.sandbox.instance import Crash
from mcp_robot.controllers.steering import STEERINGS
from mcp_robot.controllers.steering.base import Scenery
from mcp_robot.kernels.algebra import quaternion
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.reading import Reading
from mcp_robot.safety.monitors.rest import Settling

_REASONS: dict[str, StopReason] = {
    "stale_state": "stale_state",
    "tracking_error": "tracking_error",
    "force_limit": "force_limit",
    "unstable": "tracking_error",
    "grasp_failed": "grasp_failed",
    "estopped": "estopped",
    "disarmed": "disarmed",
}
# With no sensor to confirm a stop, the servos get this long after the last command.
_BLIND_TICKS = 20


def reason_for(violation: Violation) -> StopReason:
    return _REASONS.get(violation.code, "unavailable")


class ControlLoop:
    """Runs a controller through its filter. It has no clock and no I/O, so the same readings give the same bytes."""

    def __init__(
        self, bodies: CollisionModel, scenery: Scenery, first: Reading, deployment: Deployment, moving: bool = False
    ) -> None:
        self._group, self._kinematics, self.deployment = bodies.group, bodies.kinematics, deployment
        self.steering = STEERINGS[deployment.controller.interface](bodies, scenery, first, moving)
        self.steering.begin(deployment.controller.interface)
        self._settling, self._ticks_at_rest = Settling(bodies.robot), 0
        self._overruns = Overruns()

    def replace(self, deployment: Deployment) -> None:
        """Ends the running controller and hands over to another, which must drive the same part."""
        self.deployment.end("replaced")
        self.deployment = deployment
        self.steering.begin(deployment.controller.interface)

    def tick(self, reading: Reading | None) -> Array | None:
        """Returns the next command, or None once the controller has ended and the robot is at rest.

        A reading may be missing only after the controller has ended.
        """
        deployment = self.deployment
        if deployment.tick >= deployment.last_tick:
            deployment.end("max_duration")
        if deployment.stop_reason is None:
            assert reading is not None
            self._drive(deployment, reading)
        if deployment.stop_reason is not None:
            if self._has_settled(reading):
                return None
            self.steering.brake()
        deployment.record.sent(command := self.steering.send())
        return command

    def timed(self, work: float, overran: bool) -> None:
        """Records how long (s) the last tick's work took, and ends the controller if too many ticks have overrun."""
        if (deployment := self.deployment).stop_reason is None:
            deployment.record.work.append(work)
            deployment.record.overruns += overran
            if self._overruns.too_many(overran):
                deployment.end("overruns", [Violation(code="unavailable", message=str(self._overruns))])

    def _drive(self, deployment: Deployment, reading: Reading) -> None:
        """Either advances the filter, or ends the controller."""
        tool = self._kinematics.tool_at(reading.positions)
        try:
            wrench = reading.wrench_in_base(self._group, tool)
            if violations := self.steering.check(deployment.tick * PERIOD, reading, tool, wrench):
                raise Refusal(violations)
            output = deployment.run_tick(state_values(reading, tuple(tool[:3, 3].tolist()), quaternion(tool), wrench))
        except Refusal as refused:
            deployment.end(reason_for(refused.violations[0]), refused.violations)
            return
        except Crash as crash:
            deployment.crash = crash
            deployment.end(crash.reason)
            return
        causes = set(output.causes)
        if output.wants_estop:
            deployment.end("estopped")
        else:
            try:
                self.steering.steer(output.commands, causes)
            except Refusal as refused:
                deployment.end("refused", refused.violations)
        deployment.record.ticked(self.steering.pose_of(reading, tool), wrench, output, causes)

    def _has_settled(self, reading: Reading | None) -> bool:
        if not self.steering.is_still:
            return False
        self._ticks_at_rest += 1
        if reading is None:
            if self._ticks_at_rest < _BLIND_TICKS:
                return False
            self.deployment.end("stale_state", [Settling.UNCONFIRMED])
            return True
        # A real robot that is still may not have got its last commands yet.
        if not self.steering.has_arrived(reading) and self._ticks_at_rest * PERIOD < self._group.robot.latency:
            return False
        try:
            return self._settling.has_settled(reading, self._ticks_at_rest * PERIOD)
        except Refusal as restless:
            self.deployment.end("tracking_error", restless.violations)
            return True
