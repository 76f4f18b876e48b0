"""Says what a task goes on with once one of its plans has ended: its next stage, or another try at a grasp."""

from mcp_robot.contracts.execution import Plan, RunResult
from mcp_robot.contracts.planning import Request, Subgoal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.robot import RobotModel

# A grasp that finds nothing is tried again this many times at most.
MOST_RETRIES = 2


def missed_pick(robot: RobotModel, plan: Plan, result: RunResult) -> int | None:
    """Returns the ordinal of the grasp at which a run has failed, if it found nothing and a sensor could say why."""
    if result.status != "failed" or result.plan_id != plan.plan_id or not result.outcomes or not result.state:
        return None
    ordinal = [chunk.chunk_id for chunk in plan.chunks].index(result.outcomes[-1].chunk_id)
    action, codes = plan.chunks[ordinal].action, {violation.code for violation in result.violations}
    if action.effect != "grasp" or plan.subgoals[action.step].skill != "pick" or codes != {"grasp_failed"}:
        return None
    was_measured = any(item.name == action.object and item.measured for item in plan.snapshot.objects)
    can_be_found = was_measured or any(camera.depth_topic for camera in robot.cameras)
    return ordinal if can_be_found and not (result.state.held or result.state.squeezing) else None


def way_back(plan: Plan, ordinal: int) -> Request:
    """Returns the request that opens the fingers after a missed grasp, and takes the hand back the way it came."""
    grasp, own = plan.chunks[ordinal].action, [c.action for c in plan.chunks[:ordinal]]
    own = [action for action in own if action.step == grasp.step]
    start = next(action.pose for action in reversed(own) if action.pose and not action.linear)
    width = next((action.width for action in reversed(own) if action.width is not None), None)
    steps = (
        Subgoal(skill="open") if width is None else Subgoal(skill="grip", width=width),
        Subgoal(skill="move_to_pose", position=start.position, orientation=start.orientation, linear=True),
    )
    return Request(steps=steps, speed=plan.request.speed, group=grasp.group)


def another_try(plan: Plan, ordinal: int, now: Snapshot) -> Request | None:
    """Returns the rest of a task from a missed grasp on, or None if no sensor has found the object."""
    action = plan.chunks[ordinal].action
    if not any(item.name == action.object and item.measured for item in now.objects):
        return None
    pick, *rest = plan.subgoals[action.step :]
    return Request(steps=(pick.but(grasp=None), *rest, *plan.later), speed=plan.request.speed)


def next_stage(plan: Plan) -> Request | None:
    return Request(steps=plan.later, speed=plan.request.speed) if plan.later else None
