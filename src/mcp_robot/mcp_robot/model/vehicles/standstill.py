"""Says whether a vehicle stands still."""

from mcp_robot.contracts.violations import Violation
from mcp_robot.contracts.world import VehicleState
from mcp_robot.model.geometry.deterministic_math import norm
from mcp_robot.model.robot import RobotModel


def still_travelling(robot: RobotModel, state: VehicleState | None) -> list[Violation]:
    if not (robot.vehicle and state and robot.vehicle.is_moving(state)):
        return []
    speed, turn = norm(state.velocity[:3]), state.velocity[3]
    message = f"The {robot.profile.name} travels at {speed:.3f} m/s and turns at {turn:.3f} rad/s; it must be at rest."
    value, limit = norm(state.velocity), robot.vehicle.rest_speed
    return [Violation(code="not_at_rest", message=message, value=value, limit=limit, unit="m/s")]
