"""Lists the checks, one small class each. All run on every chunk of their kind, and none can be switched off."""

from mcp_robot.safety.verifier.checks.acceleration import AccelerationLimits
from mcp_robot.safety.verifier.checks.base import Check
from mcp_robot.safety.verifier.checks.collision import SceneCollision, SelfCollision
from mcp_robot.safety.verifier.checks.contact_force import ContactForce
from mcp_robot.safety.verifier.checks.continuity import Continuity
from mcp_robot.safety.verifier.checks.handling.closing import Centring, DeclaredStop
from mcp_robot.safety.verifier.checks.handling.grip_force import GripForce
from mcp_robot.safety.verifier.checks.handling.hold import Hold
from mcp_robot.safety.verifier.checks.handling.pushing import Pushing
from mcp_robot.safety.verifier.checks.handling.release import Release
from mcp_robot.safety.verifier.checks.handling.sealing import Sealing
from mcp_robot.safety.verifier.checks.handling.tilt import Tilt
from mcp_robot.safety.verifier.checks.other_groups import OtherGroups
from mcp_robot.safety.verifier.checks.position import PositionLimits
from mcp_robot.safety.verifier.checks.posture import Posture
from mcp_robot.safety.verifier.checks.rest import AtRest
from mcp_robot.safety.verifier.checks.stability import Stability
from mcp_robot.safety.verifier.checks.tool_speed import ToolSpeed
from mcp_robot.safety.verifier.checks.torque import TorqueLimits
from mcp_robot.safety.verifier.checks.unseen import UnseenSpace
from mcp_robot.safety.verifier.checks.vehicles.battery import Battery
from mcp_robot.safety.verifier.checks.vehicles.route import Route
from mcp_robot.safety.verifier.checks.vehicles.start_state import Departure
from mcp_robot.safety.verifier.checks.vehicles.tip_over import StableAtTheLimits, StableUnderWay
from mcp_robot.safety.verifier.checks.vehicles.way_down import WayDown
from mcp_robot.safety.verifier.checks.velocity import VelocityLimits
from mcp_robot.safety.verifier.checks.way_out import WayOut
from mcp_robot.safety.verifier.checks.workspace import WorkspaceBounds

CHECKS: tuple[Check, ...] = (
    Continuity(),
    AtRest(),
    Departure(),
    Posture(),
    OtherGroups(),
    PositionLimits(),
    VelocityLimits(),
    AccelerationLimits(),
    GripForce(),
    Centring(),
    DeclaredStop(),
    Sealing(),
    Release(),
    Hold(),
    Tilt(),
    TorqueLimits(),
    ToolSpeed(),
    WorkspaceBounds(),
    SelfCollision(),
    WayOut(),
    SceneCollision(),
    UnseenSpace(),
    Pushing(),
    ContactForce(),
    Stability(),
    StableUnderWay(),
    Route(),
    WayDown(),
    StableAtTheLimits(),
    Battery(),
)
