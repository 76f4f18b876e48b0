"""Decides when a base must drive before its arm can do a step, and puts a step's place into the base frame."""

import math
from functools import lru_cache

import numpy as np

from mcp_robot.contracts.planning import Subgoal
from mcp_robot.contracts.world import Pose, SceneObject, Snapshot
from mcp_robot.model.geometry.deterministic_math import atan2, dot, norm
from mcp_robot.model.geometry.transforms import UP, Array, inverse, to_matrix, to_pose, transform
from mcp_robot.model.group import Group
from mcp_robot.model.kinematics import Kinematics
from mcp_robot.model.vehicles.map_frame import frame_at, place_of
from mcp_robot.planning.motion_planning.ik import sampling_range
from mcp_robot.planning.skills.spots import nearest_upon

_POSTURES = 500
# The arm works within this share of the furthest that its tool can be from the base.
_WORKING_SHARE = 0.85
# A camera on the robot is taken to see this many radians to either side of straight ahead.
_AHEAD = 0.45


@lru_cache(maxsize=8)
def working_distance(group: Group) -> float:
    """Returns how far (m) from the middle of its base the arm can work, seen from above."""
    kinematics, limits = Kinematics(group), sampling_range(group, group.start_positions)
    postures = np.random.default_rng(0).uniform(*limits, (_POSTURES, len(group.joint_names)))
    return _WORKING_SHARE * max(norm(kinematics.tool_at(posture)[:2, 3]) for posture in postures)


def from_the_map(step: Subgoal, snapshot: Snapshot) -> Subgoal:
    """Returns a step with the pose that it places at in the base frame. A vehicle's is given in the map."""
    if step.skill != "place" or (state := snapshot.robot.vehicle) is None:
        return step
    position, orientation = (*step.position, 0.0, 0.0, 0.0)[:3], step.orientation or (0.0, 0.0, 0.0, 1.0)
    given = Pose.model_validate({"position": position, "orientation": orientation})
    pose = to_pose(dot(inverse(frame_at(place := place_of(state))), to_matrix(given)))
    return step.but(
        position=pose.position[: len(step.position)],
        orientation=step.orientation and pose.orientation,
        yaw=None if step.yaw is None else math.remainder(step.yaw - place[3], math.tau),
    )


def parking_for(step: Subgoal) -> Subgoal | None:
    """Returns the step that parks for this one, or None if it handles nothing or is given in the base frame."""
    if step.skill in ("pick", "empty") and not step.grasp and not any(step.approach[:2]):
        return Subgoal(skill="park", target=step.object, gently=step.gently)
    if step.skill in ("place", "pour") and (step.position or step.target):
        where = {"position": step.position[:2]} if step.position else {"target": step.target, "relation": step.relation}
        return Subgoal.model_validate({"skill": "park", "gently": step.gently, **where})
    return None


def work_point(park: Subgoal, target: SceneObject | None, origin: Array) -> Array:
    """Returns where the arm will work, for a base at `origin`. All are in the map, as is the `target` of `park`."""
    if target is None:
        return np.array([*park.position, origin[2]])
    return nearest_upon(target, origin) if park.relation == "on" else np.array(target.pose.position)


def is_parked(group: Group, snapshot: Snapshot, park: Subgoal, target: SceneObject | None) -> bool:
    """True if the work is within reach, and also ahead if the robot has depth to see it with."""
    assert snapshot.robot.vehicle is not None
    place = place_of(snapshot.robot.vehicle)
    x, y, _ = dot(inverse(frame_at(place)), transform(work_point(park, target, place[:3] * (1.0 - UP))))[:3, 3]
    must_see = any(camera.depth_topic for camera in group.robot.cameras)
    return norm((x, y)) <= working_distance(group) and (abs(atan2(y, x)) <= _AHEAD or not must_see)
