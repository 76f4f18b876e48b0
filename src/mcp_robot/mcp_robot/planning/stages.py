"""Says what a task goes on with once one of its plans has ended: its next stage, or another try."""

import math

from mcp_robot.contracts.execution import Plan, RunResult
from mcp_robot.contracts.planning import Request, Subgoal, TrajectoryChunk
from mcp_robot.contracts.violations import refusal
from mcp_robot.contracts.world import RobotState, Snapshot
from mcp_robot.model.robot import RobotModel
from mcp_robot.planning.options import another_option_may_help
from mcp_robot.planning.skills.empty import doubts_in, left_in

# A missed grasp, a placement that the real grasp does not suit, or parking is tried again this many times at most.
MOST_RETRIES = 2
# Within these metres of its grasp, a thing has been lifted no further than to weigh it.
_AT_THE_GRASP = 0.015


def _given_up_grasp(plan: Plan, result: RunResult, state: RobotState) -> int | None:
    """Returns the ordinal of the grasp at which the hand still is, if the plan is an `empty` and struck nothing."""
    if any(violation.code not in ("grasp_failed", "scene_collision", "unsupported") for violation in result.violations):
        return None
    ordinal = next((index for index, chunk in enumerate(plan.chunks) if chunk.action.effect == "grasp"), 0)
    reach = next((chunk.action.pose for chunk in plan.chunks[:ordinal][::-1] if chunk.action.pose), None)
    return ordinal if reach and math.dist(reach.position, state.tool_pose.position) < _AT_THE_GRASP else None


def missed_pick(robot: RobotModel, plan: Plan, result: RunResult) -> int | None:
    """Returns the ordinal of the grasp at which a run has failed, if another try may be better informed."""
    if result.status != "failed" or result.plan_id != plan.plan_id or not result.outcomes or not result.state:
        return None
    if plan.subgoals[0].skill == "empty":
        return _given_up_grasp(plan, result, result.state)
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
    if plan.subgoals[action.step].skill == "empty":
        return next_stage(plan)
    if not any(item.name == action.object and item.measured for item in now.objects):
        return None
    pick, *rest = plan.subgoals[action.step :]
    return Request(steps=(pick.but(grasp=None), *rest, *plan.later), speed=plan.request.speed)


def refused_placement(plan: Plan, result: RunResult) -> TrajectoryChunk | None:
    """Returns the move of a held object for which there was no room, if the run ended before that move began."""
    if result.status != "failed" or result.plan_id != plan.plan_id or not result.outcomes:
        return None
    chunk = next(chunk for chunk in plan.chunks if chunk.chunk_id == result.outcomes[-1].chunk_id)
    places = chunk.action.pose_of_held and plan.subgoals[chunk.action.step].skill in ("place", "empty")
    return chunk if places and not result.outcomes[-1].stamp_ns and another_option_may_help(result.violations) else None


def another_placement(plan: Plan, chunk: TrajectoryChunk, now: Snapshot) -> Request:
    """Returns the rest of a task from the placement that `chunk` belongs to on."""
    step, *rest = plan.subgoals[chunk.action.step :]
    if step.skill == "empty":
        relation = "in" if now.find(step.target or "").is_container else "on"
        step = step.but(skill="place", object=now.robot.held, relation=relation)
    return Request(steps=(step, *rest, *plan.later), speed=plan.request.speed)


def next_stage(plan: Plan) -> Request | None:
    return Request(steps=plan.later, speed=plan.request.speed) if plan.later else None


def parkings_with(plan: Plan, before: int) -> int:
    """Returns how many stages in a row have parked, this one included. Refuses if the base keeps arriving amiss."""
    if (park := next((step for step in plan.subgoals if step.skill == "park"), None)) is None:
        return 0
    if before > MOST_RETRIES:
        message = (
            f"The base has parked {before} times, and {park.target or 'the place'} is still not ahead and in reach. "
            "Drive up to it with navigate_to, or have the operator check the base's localisation."
        )
        raise refusal("unreachable", message, bodies=(park.target,) if park.target else ())
    return before + 1


def unseen_effects(robot: RobotModel, plan: Plan) -> list[str]:
    """Says that a container is empty, if the plan has found nothing in it but no camera has seen all of it."""
    name = plan.subgoals[0].object
    if plan.subgoals[0].skill != "empty" or name is None or left_in(plan.snapshot, name):
        return []
    is_blind = robot.on_hardware and not any(camera.depth_topic for camera in robot.cameras)
    return [f"{name} is empty"] if is_blind or doubts_in(plan.snapshot, name, unseen=True) else []
