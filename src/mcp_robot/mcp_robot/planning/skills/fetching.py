"""The two steps that take a mobile arm to its work: it draws its arm in, and parks. A task gets them unasked."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from mcp_robot.contracts.planning import Subgoal
from mcp_robot.contracts.violations import refusal
from mcp_robot.contracts.world import SceneObject
from mcp_robot.model.geometry.deterministic_math import atan2, cos, norm, sin
from mcp_robot.model.geometry.shapes import solids
from mcp_robot.model.geometry.transforms import UP, Array, about_the_vertical, shifted
from mcp_robot.model.group import Group
from mcp_robot.model.prediction import with_joints_at
from mcp_robot.model.vehicles import mobile_base_zmp
from mcp_robot.model.vehicles.map_frame import in_map
from mcp_robot.model.vehicles.obstacle_map import ObstacleMap, is_in_prism, prism, radius_of_the_robot
from mcp_robot.planning.parking import work_point, working_distance
from mcp_robot.planning.skills.base import Option, PlanningContext
from mcp_robot.planning.skills.moves import to_joints
from mcp_robot.planning.skills.room import Room
from mcp_robot.planning.skills.skill import BuiltInSkill, numbers
from mcp_robot.planning.skills.travel import place_at_the_start, travel_to

# A load is carried at these offsets (m) from where the tool is at the `safe_target`, and turned in so many steps.
_OFFSETS = list(itertools.product((0.0, 0.08, 0.16, 0.24), (0.0, -0.12, 0.12), (0.0, 0.15, 0.3)))
_TURNS, _WAYS_TO_CARRY = 8, 6
# Places to park are sought in so many directions, in steps of these metres, from this share of the working distance.
_SIDES, _STEP, _NEAREST_SHARE = 24, 0.02, 0.65
# The hand needs a free line to its work, these metres above it.
_OVER_THE_WORK = 0.08
# A metre nearer to the work is worth this many metres more of driving.
_WORTH_OF_NEARNESS = 10.0


class _Unasked(BuiltInSkill):
    is_a_step = False

    def is_offered(self, group: Group) -> bool:
        return bool(group.robot.base and group.holder)


class Stow(_Unasked):
    name, needs = "stow", "gripper"

    def options(self, context: PlanningContext, subgoal: Subgoal) -> Iterator[Option]:
        """An empty hand goes to the `safe_target`. A load keeps its side up, where it makes the robot narrowest."""
        bodies, snapshot, arm = context.bodies, context.snapshot, context.bodies.group.arm
        tucked = np.array(bodies.group.named_targets[arm.safe_target])
        if (held := snapshot.robot.held) is None:
            yield to_joints(context, f"go to {arm.safe_target}", tucked)
            return
        room, tool, stance = Room(context), context.tool_pose, bodies.robot.stance
        ways: list[tuple[float, float, int, Array]] = []
        assert stance is not None
        near_the_body = shifted(tool, bodies.kinematics.tool_at(tucked)[:3, 3] - tool[:3, 3])
        for offset, turn in itertools.product(_OFFSETS, range(_TURNS)):
            pose = shifted(near_the_body, np.array(offset))
            pose = about_the_vertical(pose, pose[:3, 3], turn * math.tau / _TURNS)
            for posture in room.postures_near(pose, snapshot.robot.gripper_width, (tucked, snapshot.robot.positions)):
                after = with_joints_at(bodies, snapshot, posture)
                score = mobile_base_zmp.score_at_the_limits(bodies.kinematics, after)
                if score >= stance.min_score + mobile_base_zmp.HEADROOM:
                    moves = norm(posture - snapshot.robot.positions)
                    ways.append((round(radius_of_the_robot(bodies, after), 2), moves, len(ways), posture))
        if not ways:
            message = f"The arm has no stable posture in which to carry {held} near the base, with the same side up."
            raise refusal("unstable", message, bodies=(held,))
        for *_, number, posture in sorted(ways)[:_WAYS_TO_CARRY]:
            way = to_joints(context, f"draw {held} in", posture)
            yield Option(way.chunks, way.after, f"carry{number}")


def _is_walled_off(spot: Array, work: Array, walls: list[Array]) -> bool:
    line = np.linspace(np.append(spot[:2], work[2]), work, 1 + math.ceil(norm((work - spot)[:2]) / _STEP))
    return any(is_in_prism(wall, line + _OVER_THE_WORK * UP).any() for wall in walls)


class Park(_Unasked):
    name, needs, moves_the_arm, carries = "park", "vehicle", False, True

    def options(self, context: PlanningContext, subgoal: Subgoal) -> Iterator[Option]:
        """Parks facing the work, so that it is in reach wherever within its `tolerance` the base arrives."""
        here, obstacle_map = place_at_the_start(context, "navigate_to"), ObstacleMap(context.bodies, context.snapshot)
        objects, tolerance = in_map(context.snapshot), obstacle_map.vehicle.tolerance
        target: SceneObject | None = next((item for item in objects if item.name == subgoal.target), None)
        fixed = (item for item in objects if not (item.movable or item.keep_out or item is target))
        walls = [prism(item, solid) for item in fixed for solid in solids(item)] if target else []
        centre = np.array([*(target.pose.position if target else subgoal.position)[:2], here[2]])
        furthest, spots = working_distance(context.bodies.group) - tolerance, []
        for side in range(_SIDES):
            outwards = np.array([cos(side * math.tau / _SIDES), sin(side * math.tau / _SIDES), 0.0])
            for spot in (centre + outwards * step * _STEP for step in itertools.count()):
                work = work_point(subgoal, target, spot)
                if (distance := norm((work - spot)[:2])) > furthest:
                    break
                if distance >= _NEAREST_SHARE * furthest and obstacle_map.room_at(spot).min() >= tolerance:
                    if not _is_walled_off(spot, work, walls):
                        spots.append((_WORTH_OF_NEARNESS * distance + norm(spot - here[:3]), side, spot, work))
                    break
        what = subgoal.target or numbers(subgoal.position)
        if not spots:
            message = (
                f"There is no room to park within {furthest:.2f} m of {what}, from where the arm could work on it. "
                "It is too far from every open side."
            )
            raise refusal("unreachable", message, bodies=(subgoal.target,) if subgoal.target else ())
        _, _, spot, work = min(spots)
        yaw = atan2(work[1] - spot[1], work[0] - spot[0])
        yield travel_to(context, Subgoal(skill="navigate_to"), f"park at {what}", here, spot, yaw)
