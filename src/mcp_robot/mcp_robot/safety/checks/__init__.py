"""One small class per check. Every one of them runs on every chunk of its kind; none can be switched off."""

from mcp_robot.safety.checks.acceleration import AccelerationLimits
from mcp_robot.safety.checks.base import Check
from mcp_robot.safety.checks.battery import Battery
from mcp_robot.safety.checks.carrying import StableAtTheLimits, StableUnderWay
from mcp_robot.safety.checks.closing import Centring, DeclaredStop
from mcp_robot.safety.checks.collision import SceneCollision, SelfCollision
from mcp_robot.safety.checks.contact_force import ContactForce
from mcp_robot.safety.checks.continuity import Continuity
from mcp_robot.safety.checks.departure import Departure
from mcp_robot.safety.checks.grip_force import GripForce
from mcp_robot.safety.checks.hold import Hold
from mcp_robot.safety.checks.position import PositionLimits
from mcp_robot.safety.checks.posture import Posture
from mcp_robot.safety.checks.pushing import Pushing
from mcp_robot.safety.checks.release import Release
from mcp_robot.safety.checks.rest import AtRest
from mcp_robot.safety.checks.route import Route
from mcp_robot.safety.checks.stability import Stability
from mcp_robot.safety.checks.tool_speed import ToolSpeed
from mcp_robot.safety.checks.torque import TorqueLimits
from mcp_robot.safety.checks.unseen import UnseenSpace
from mcp_robot.safety.checks.velocity import VelocityLimits
from mcp_robot.safety.checks.way_down import WayDown
from mcp_robot.safety.checks.way_out import WayOut
from mcp_robot.safety.checks.workspace import WorkspaceBounds

CHECKS: tuple[Check, ...] = (
    Continuity(),
    AtRest(),
    Departure(),
    Posture(),
    PositionLimits(),
    VelocityLimits(),
    AccelerationLimits(),
    GripForce(),
    Centring(),
    DeclaredStop(),
    Release(),
    Hold(),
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
