"""Short example controllers, with one robot's channel numbers filled in."""

from dataclasses import dataclass
from importlib.resources import files

from mcp_robot.contracts.control import PERIOD, Interface
from mcp_robot.controllers.channels import state_channels
from mcp_robot.model.group import Group

# One tick corrects this share of a force error, on a contact as stiff as the profile says. Latency lowers it.
_FORCE_CORRECTION = 0.2


@dataclass(frozen=True)
class Example:
    summary: str
    interface: Interface
    code: str
    parameters: tuple[float, ...] = ()


def _code(group: Group, name: str, values: dict[str, str]) -> str:
    indices = {channel.name: str(index) for index, channel in enumerate(state_channels(group))}
    return (files(__name__) / f"{name}.wat").read_text(encoding="utf-8").format_map(indices | values)


def examples_for(group: Group) -> dict[str, Example]:
    examples = _for_the_arm(group) if group.streaming else {}
    if group.robot.vehicle:
        summary = "Turns towards a point of the map, and goes there. Parameters: x, y."
        examples["seek"] = Example(summary, "body_twist", _code(group, "seek", {}), (0.0, 1.0))
    return examples


def _for_the_arm(group: Group) -> dict[str, Example]:
    values = {
        "joints": str(len(group.joint_names)),
        "force_gain": f"{_FORCE_CORRECTION / (group.arm.stiffness * (PERIOD + group.robot.latency / 4)):.2g}",
    }

    def code(name: str) -> str:
        return _code(group, name, values)

    examples = {
        "sine": Example(f"Swings {group.joint_names[0]} at 0.5 Hz.", "joint_velocity", code("sine")),
        "hold": Example("Holds the pose that it starts in.", "joint_position", code("hold")),
        "circle": Example(
            "Draws a level circle to the left of the tool. Parameters: radius, rad/s.",
            "tool_twist",
            code("circle"),
            (0.03, 2.0),
        ),
    }
    if group.wrench_topic:
        examples["polish"] = Example(
            "Lowers the tool on to a level, touchable surface, and circles while pressing on it. Start a few "
            "millimetres above it, pointing down, with any gripper closed. Parameters: radius, rad/s, newtons.",
            "tool_twist",
            code("polish"),
            (0.03, 1.5, 5.0),
        )
    return examples
