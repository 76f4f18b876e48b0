"""The operator's way to have the fingers let go, whatever the verifier would say of the object's fall."""

import threading
from collections.abc import Callable
from contextlib import suppress

from mcp_robot.contracts.calls import GetSnapshot
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.safety.rest import FINGERS_STILL, SETTLING_LIMIT
from mcp_robot_nodes.adapter.clocks import Clock
from mcp_robot_nodes.adapter.execution import Plant

# In metres. The fingers open only this far, as nothing checks what is beside them.
_OPENING = 0.01
_WIDTH_TOLERANCE = 0.002


def let_go(plant: Plant, clock_from: Callable[[int], Clock], stop: threading.Event) -> None:
    """Returns once the fingers are measured to be open. The arm does not move."""
    robot, reading = plant.bodies.robot, plant.sensors.read()
    gripper, clock = robot.require_gripper(), clock_from(reading.stamp_ns)
    width = min(reading.gripper_width + _OPENING, robot.max_width)
    goal = plant.controllers.grip(width, gripper.default_force)
    while not stop.is_set() and clock.elapsed < _OPENING / gripper.speed + SETTLING_LIMIT:
        clock.tick(stop)
        reading = plant.sensors.read(clock.now.now_ns)
        if reading.gripper_width > width - _WIDTH_TOLERANCE and abs(reading.gripper_speed) <= FINGERS_STILL:
            # The fingers are open even if the world node cannot be told.
            with suppress(Refusal):
                plant.snapshot(GetSnapshot(not_before_ns=reading.stamp_ns, commanded_width=reading.gripper_width))
            return
    goal.cancel_and_wait(plant.settings.patience)
    message = f"The gripper stopped at {reading.gripper_width:.4f} m instead of {width:.4f} m."
    raise refusal("tracking_error", message, value=reading.gripper_width, limit=width, unit="m")
