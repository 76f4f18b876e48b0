"""Puts a load back down if it turns out too heavy once it has been weighed."""

from mcp_robot.contracts.execution import Plan
from mcp_robot.contracts.planning import Request, Subgoal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.objects.supports import standing_objects
from mcp_robot.safety.verifier.handling.hold import WEIGHING_LIFT


def way_back_down(plan: Plan, snapshot: Snapshot) -> Request | None:
    """Returns a request to put back what a failed plan has lifted only to weigh it, or None."""
    for name in dict.fromkeys(chunk.action.group for chunk in plan.chunks):
        if request := _way_back_down_for(plan, snapshot.seen_by(name)):
            return request
    return None


def _way_back_down_for(plan: Plan, snapshot: Snapshot) -> Request | None:
    held = snapshot.held_object
    if (
        held is None
        or not held.weighed
        or any(item.weighed for item in plan.snapshot.objects if item.name == held.name)
    ):
        return None
    landing = standing_objects(snapshot).landing(held)
    if landing is None or landing.drop > 2 * WEIGHING_LIFT:
        return None
    return Request(
        steps=(Subgoal(skill="place", object=held.name, group=snapshot.robot.group),), speed=plan.request.speed
    )
