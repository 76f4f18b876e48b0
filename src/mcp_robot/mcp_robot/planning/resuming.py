"""Finds what is left of a plan that was cut short, as actions to be mapped again from the measured state."""

import math
from collections.abc import Sequence

import numpy as np

from mcp_robot.contracts.execution import Outcome, Plan
from mcp_robot.contracts.planning import ActionChunk, TrajectoryChunk, Travel
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.contracts.world import RobotState, Snapshot, VehicleState
from mcp_robot.model.geometry.transforms import vector
from mcp_robot.model.group import Group
from mcp_robot.model.robot import RobotModel
from mcp_robot.model.vehicles.map_frame import place_of
from mcp_robot.safety.authority.state_staleness import changed_objects, drifted

# An object that the plan has put down still counts as being there within this distance (m) of its spot.
_PLACED_WITHIN = 0.02
_ANEW = "Submit what is left as a new task."


def _is_given(action: ActionChunk) -> bool:
    """True if a move's points came from the agent or a policy, so that it has no goal to plan a new path to."""
    return action.kind == "move" and action.pose is None and not action.joint_positions


def _gap(group: Group, now: RobotState, positions: Sequence[float]) -> float:
    wanted = np.array(positions[: len(now.positions)])
    return float(np.abs(group.nearest(np.array(now.positions), wanted) - wanted).max(initial=0.0))


def _require_the_same_grip(action: ActionChunk, was: RobotState, now: RobotState) -> None:
    """Refuses if the gripper holds the wrong thing. A grip that was cut short may have taken effect, or not."""
    afterwards = {"grasp": action.object, "release": None}.get(action.effect or "", was.held)
    if now.held not in (was.held, afterwards):
        message = f"The gripper holds {now.held or 'nothing'}, but the plan goes on with {was.held or 'nothing'}."
        raise refusal("stale_state", f"{message} {_ANEW}", bodies=tuple(filter(None, (was.held, now.held))))


def _require_the_same_objects(robot: RobotModel, plan: Plan, ordinal: int, now: Snapshot) -> None:
    """Refuses unless each object that the rest of the plan handles is where the plan found it or has put it."""
    done, rest = ([chunk.action for chunk in part] for part in (plan.chunks[:ordinal], plan.chunks[ordinal:]))
    needed = {action.object for action in rest} | {action.placement.target for action in rest if action.placement}
    spots = {action.placement.object: action.placement.position for action in done if action.placement}
    in_hand = {*(state.held for state in now.states), rest[0].object if rest[0].effect in ("push", "release") else None}
    if rest[0].placement:
        # The chunk's own outcome judges whether it lies there.
        in_hand.add(rest[0].placement.object)
    positions = {item.name: item.pose.position for item in now.objects}
    moved = [
        name
        for name in changed_objects(plan.snapshot, now, robot.safety.pose_tolerance)
        if name in needed - in_hand
        and not (name in spots and name in positions and math.dist(spots[name], positions[name]) <= _PLACED_WITHIN)
    ]
    if moved:
        message = f"{', '.join(moved)} has moved since this was planned. {_ANEW}"
        raise refusal("stale_state", message, bodies=tuple(moved))


def _require_the_same_place(group: Group, chunk: TrajectoryChunk, left: RobotState, now: RobotState) -> None:
    """Refuses if the robot has moved, unless the chunk is a free move or a navigation.

    A grip or a straight line would do something else from another place.
    """
    action = chunk.action
    if action.travel and action.travel.skill in ("navigate_to", "fly_to"):
        return
    if violations := drifted(group.robot, left.vehicle, now.vehicle, f"since the plan was cut short. {_ANEW[:-1]}"):
        raise Refusal(violations)
    if _is_given(action):
        assert chunk.trajectory is not None
        if _gap(group, now, chunk.trajectory.positions) > group.safety.step_tolerance:
            message = f"To {action.summary} is to follow given points, which cannot be taken up in the middle. {_ANEW}"
            raise refusal("discontinuity", message)
    elif (action.kind != "move" or action.linear) and _gap(group, now, left.positions) > group.safety.step_tolerance:
        posture = dict(zip(left.joint_names, left.positions, strict=True))
        message = (
            f"The arm has moved since the plan was cut short, and cannot {action.summary} from here. "
            f"Go back with move_to_joints {posture}, and resume again."
        )
        raise refusal("stale_state", message)


def _from_here(travel: Travel, vehicle: VehicleState) -> Travel:
    start, goal, skill = vector(place_of(vehicle)[:3]), travel.goal, travel.skill
    if skill in ("takeoff", "land"):
        goal = (*start[:2], goal[2])
    if skill == "takeoff" and vehicle.airborne:
        skill = "fly_to"
    return travel.but(skill=skill, start=start, goal=goal, via=())


def first_unfinished(outcomes: Sequence[Outcome]) -> int:
    return sum(outcome.status == "succeeded" for outcome in outcomes)


def actions_left(robot: RobotModel, plan: Plan, outcomes: Sequence[Outcome], now: Snapshot) -> tuple[ActionChunk, ...]:
    """Returns the actions from the first chunk that has not succeeded.

    Refuses if they would no longer do what they were planned for.
    """
    ordinal = first_unfinished(outcomes)
    # Each group goes on with the first chunk that is left for it.
    for name, chunk in {chunk.action.group: chunk for chunk in reversed(plan.chunks[ordinal:])}.items():
        states, state = [plan.snapshot.seen_by(name).robot, *(o.state for o in outcomes)], now.seen_by(name).robot
        before, left = ([s for s in part if s and s.group == name][-1] for part in (states[: ordinal + 1], states))
        _require_the_same_grip(chunk.action, before, state)
        _require_the_same_place(robot.group(name), chunk, left, state)
    _require_the_same_objects(robot, plan, ordinal, now)
    first, *later = (
        chunk.action.but(trajectory=chunk.trajectory) if _is_given(chunk.action) else chunk.action
        for chunk in plan.chunks[ordinal:]
    )
    if first.travel and now.robot.vehicle:
        first = first.but(travel=_from_here(first.travel, now.robot.vehicle))
    return first, *later
