"""Shows in tables what each tier made of one request."""

from xml.etree.ElementTree import Element

from pydantic import BaseModel

from mcp_robot.contracts.execution import Plan
from mcp_robot.contracts.planning import TrajectoryChunk
from mcp_robot.history.report.markup import table, tag
from mcp_robot.history.report.words import point, room

_OF_THE_ENCODER = {"force", "tool_acceleration", "contacts"}


def _value(value: object) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key} {_value(entry)}" for key, entry in value.items())
    if isinstance(value, tuple):
        return point(value) if all(isinstance(entry, float) for entry in value) else ", ".join(map(str, value))
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def facts(model: BaseModel, only: set[str] | None = None, without: set[str] | None = None) -> str:
    """Returns a model's non-default fields as text. A trajectory's thousands of points are left to the charts."""
    return _value(model.model_dump(include=only, exclude={"trajectory", *(without or ())}, exclude_defaults=True))


def _mapped(chunk: TrajectoryChunk) -> tuple[str, ...]:
    points = str(len(chunk.trajectory.times)) if chunk.trajectory else ""
    return f"{chunk.duration:.2f} s", points, point(chunk.tool_goal) if chunk.tool_goal else "", chunk.chunk_id


def tiers_of(plan: Plan) -> list[Element]:
    world, steps = plan.snapshot, [(f"{n}. {chunk.action.summary}", chunk) for n, chunk in enumerate(plan.chunks, 1)]
    seen = sum(len(group.boxes) // 6 for group in world.clutter)
    objects = [(item.name, facts(item, without={"name"})) for item in world.objects]
    sections = {
        "World": table(
            ("", "As measured"),
            [
                *((state.group or "robot", facts(state, without={"joint_names", "group"})) for state in world.states),
                *objects,
                *[("depth", f"{seen} boxes")] * bool(seen),
            ],
        ),
        "Decomposer": table(
            ("Skill", "With"), [(goal.skill, facts(goal, without={"skill"})) for goal in plan.subgoals]
        ),
        "Planner": table(
            ("Step", "Aim"),
            [(name, facts(c.action, without={"summary", "option", *_OF_THE_ENCODER})) for name, c in steps],
        ),
        "Encoder": table(("Step", "Forces"), [(name, facts(c.action, _OF_THE_ENCODER)) for name, c in steps]),
        "Mapper": table(("Step", "Takes", "Points", "Tool ends at", "Chunk"), [(n, *_mapped(c)) for n, c in steps]),
        "Verifier": table(
            ("Check", "Least room to its limit", "Where"), [(m.check, room(m), m.where) for m in plan.margins]
        ),
    }
    return [part for title, content in sections.items() for part in (tag("h3", title), content)]
