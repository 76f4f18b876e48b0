"""What an execution listens to and asks, besides its driver."""

from collections.abc import Callable
from dataclasses import dataclass

from mcp_robot.contracts.calls import GetSnapshot
from mcp_robot.contracts.violations import Refusal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.group_view import seen_by
from mcp_robot.safety.execution.drivers import ControllerDriver, SensorSource


@dataclass(frozen=True)
class Timeouts:
    """A sensor is lost after `silence` seconds. An answer that takes work may take `response` seconds."""

    silence: float
    response: float


@dataclass(frozen=True)
class ExecutionContext:
    """Each group has its own, with that group's `bodies`, `sensors` and `controllers`."""

    bodies: CollisionModel
    timeouts: Timeouts
    sensors: SensorSource
    controllers: ControllerDriver
    snapshot: Callable[[GetSnapshot], Snapshot]
    # Returns the scene at a stamp, or None unless an object has come or gone, or a tracked one has moved.
    scene_change: Callable[[Snapshot, int], Snapshot | None]
    # Raises a Refusal once the robot may no longer move.
    require_armed: Callable[[], None]
    # Returns whether someone else has stopped the arm, so that braking would only start it again.
    is_taken_over: Callable[[], bool]
    # Turns any error into a refusal, and logs those that were not expected.
    report_failure: Callable[[Exception], Refusal]

    def measure(self, call: GetSnapshot) -> Snapshot:
        """Returns a snapshot as this group sees it. What the call reports of a hand is about this group's."""
        group = self.bodies.group
        return seen_by(self.bodies, self.snapshot(call.but(group=group.key)), group.name)[1]
