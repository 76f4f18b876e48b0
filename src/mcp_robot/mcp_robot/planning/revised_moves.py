"""Revises a plan's moves of a held object, which rest on a predicted grasp, once a sensor has measured the real one."""

import numpy as np

from mcp_robot.contracts.planning import TrajectoryChunk
from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.geometry.deterministic_math import dot, norm
from mcp_robot.model.geometry.transforms import angle_between, to_matrix
from mcp_robot.model.kinematics import Kinematics
from mcp_robot.model.objects.payload import in_tool

# A move is mapped again if it would leave the object further than these metres or radians from its goal.
_OFF, _TURNED = 0.001, 0.015


def misses_its_goal(kinematics: Kinematics, chunk: TrajectoryChunk, snapshot: Snapshot) -> bool:
    action, held = chunk.action, snapshot.held_object
    if not (action.pose_of_held and action.pose and chunk.trajectory and held):
        return False
    end = kinematics.as_in(snapshot.robot).tool_at(
        np.array(chunk.trajectory.positions[-len(snapshot.robot.positions) :])
    )
    there, goal = dot(end, in_tool(snapshot, held)), to_matrix(action.pose)
    # A sphere may roll in the fingers, and is none the worse.
    is_turned = held.shape != "sphere" and angle_between(there, goal) > _TURNED
    return is_turned or norm(there[:3, 3] - goal[:3, 3]) > _OFF
