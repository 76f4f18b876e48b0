"""MCP-Robot's core and its Python API, with no ROS. docs/python.md and docs/extending.md explain these names."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from mcp_robot.api.client import Connection, connect
    from mcp_robot.api.offline import Robot, load_robot, load_scene, plan, verify
    from mcp_robot.contracts.execution import Margin
    from mcp_robot.contracts.violations import Refusal, Violation, refusal
    from mcp_robot.errors import ConfigError
    from mcp_robot.planning.skills.base import Option, PlanningContext
    from mcp_robot.planning.skills.skill import Skill
    from mcp_robot.safety.verifier.checks.base import Check, Report
    from mcp_robot.safety.verifier.motion import Motion

__all__ = [
    "Check", "ConfigError", "Connection", "Margin", "Motion", "Option", "PlanningContext", "Refusal", "Report", "Robot",
    "Skill", "Violation", "connect", "load_robot", "load_scene", "plan", "refusal", "verify",
]  # fmt: skip

# A name is imported when it is first used, so that the verifier loads no planner, and no node loads the client.
_MODULES = {
    "api.client": ("Connection", "connect"),
    "api.offline": ("Robot", "load_robot", "load_scene", "plan", "verify"),
    "contracts.execution": ("Margin",),
    "contracts.violations": ("Refusal", "Violation", "refusal"),
    "errors": ("ConfigError",),
    "planning.skills.base": ("Option", "PlanningContext"),
    "planning.skills.skill": ("Skill",),
    "safety.verifier.checks.base": ("Check", "Report"),
    "safety.verifier.motion": ("Motion",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(importlib.import_module(f"{__name__}.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
