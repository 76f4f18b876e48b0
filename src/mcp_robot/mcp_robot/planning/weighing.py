"""What becomes of a plan once its load has been weighed: a grip made for that weight, or the way back down."""

from mcp_robot.contracts.calls import Encode
from mcp_robot.contracts.execution import Plan
from mcp_robot.contracts.planning import ActionChunk, Request, Subgoal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.supports import Supports
from mcp_robot.planning.pipeline import Pipeline
from mcp_robot.safety.hold import WEIGHING_LIFT


def grip_for_the_weight(pipeline: Pipeline, plan: Plan, ordinal: int, snapshot: Snapshot) -> ActionChunk | None:
    """A firmer `regrip` than the plan's, if the measured mass needs one. Refuses if no allowed grip holds that."""
    grip, *later = (chunk.action for chunk in plan.chunks[ordinal:])
    if grip.effect != "regrip":
        return None
    end = next((index for index, action in enumerate(later) if action.kind == "grip"), len(later))
    anew = pipeline.encode(Encode(chunks=(grip.but(force=None), *later[: end + 1]), snapshot=snapshot)).chunks[0]
    return anew if (anew.force or 0.0) > (grip.force or 0.0) else None


def way_back_down(plan: Plan, snapshot: Snapshot) -> Request | None:
    """For a plan that cannot go on: how to put back what it has lifted only to weigh it."""
    held = snapshot.held_object
    if (
        held is None
        or not held.weighed
        or any(item.weighed for item in plan.snapshot.objects if item.name == held.name)
    ):
        return None
    landing = Supports(snapshot.objects).landing(held)
    if landing is None or landing.drop > 2 * WEIGHING_LIFT:
        return None
    return Request(steps=(Subgoal(skill="place", object=held.name),), speed=plan.request.speed)
