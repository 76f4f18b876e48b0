"""Describes motions and their margins in plain words."""

from collections.abc import Sequence

from mcp_robot.contracts.control import Controller, Rehearsal
from mcp_robot.contracts.execution import Margin
from mcp_robot.contracts.planning import TrajectoryChunk
from mcp_robot.contracts.policy import Policy
from mcp_robot.learning.labels import by_the_group
from mcp_robot.safety.authority.intensity import Intensity

# These checks say that a motion is well formed, and nothing of how close it comes to harm.
_FORMALITIES = ("discontinuity", "not_at_rest")


def point(values: Sequence[float]) -> str:
    return f"[{', '.join(f'{round(value, 3) + 0.0:g}' for value in values)}]"


def printable(text: str) -> str:
    """Replaces unprintable characters with spaces, so that an agent's text cannot start lines or send escape codes."""
    return "".join(letter if letter.isprintable() else " " for letter in text)


def room(margin: Margin) -> str:
    if margin.value is None:
        return "does not apply"
    return f"{margin.value * 1000:.1f} mm" if margin.unit == "m" else f"{margin.value:.3g} {margin.unit}".strip()


def of_chunks(chunks: Sequence[TrajectoryChunk], intensity: Intensity, margins: Sequence[Margin]) -> list[str]:
    steps = [
        f"{number}. {by_the_group(chunk.action.group, chunk.action.summary)} ({chunk.duration:.1f} s"
        + (f", the tool ends at {point(chunk.tool_goal)} m" if chunk.tool_goal else "")
        + (f", the robot ends at {point(chunk.action.travel.goal)} m in the map)" if chunk.action.travel else ")")
        for number, chunk in enumerate(chunks, 1)
    ]
    forces = [
        f" It {verb} with up to {force:.3g} N."
        for verb, force in (("grips", intensity.grip), ("presses", intensity.press))
        if force >= 0.1
    ]
    spare = [
        f"- {margin.check.replace('_', ' ')}: {room(margin)}" + f" ({margin.where})" * bool(margin.where)
        for margin in margins
        if margin.value is not None and margin.check not in _FORMALITIES
    ]
    speed = f"Its fastest part reaches {intensity.speed:.2f} m/s."
    return [*steps, speed + "".join(forces), "The least room that is left to each limit:", *spare]


def _on(key: str | None) -> str:
    return f" on the group {key}" if key else ""


def of_controller(controller: Controller, rehearsal: Rehearsal) -> list[str]:
    changed = ", ".join(f"{clamp.cause} in {clamp.ticks}" for clamp in rehearsal.clamps) or "none"
    traced = "robot" if controller.interface == "body_twist" else "tool"
    return [
        f"Run a controller that the agent wrote{_on(controller.group)}, for up to {controller.max_duration:g} s.",
        f"In a rehearsal of {rehearsal.ticks} ticks, the {traced} stayed between {point(rehearsal.tool_lowest)} and "
        f"{point(rehearsal.tool_highest)} m, and pressed with up to {rehearsal.peak_force:.3g} N.",
        f"Ticks that the safety filter changed: {changed}.",
        "What it does after that is not known ahead. The filter keeps it within the robot's limits.",
    ]


def of_policy(policy: Policy, speed: float, group: str | None = None) -> list[str]:
    goal = f", towards {point(policy.goal)} m" if policy.goal else ""
    what = f"{policy.folder}{_on(group)}{goal}"
    return [
        f"Run the policy in {what}, for up to {policy.max_duration:g} s at {speed:.0%} of the limits.",
        "Its motion is not known ahead. Each piece of it is certified before it runs.",
    ]
