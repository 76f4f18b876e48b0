"""A real arm rests a little off its controller's command. A motion goes on from that command, not from the arm.

From the measured state, the command would step by that offset, and every joint would creep by it with each move.
"""

import numpy as np

from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.geometry.deterministic_math import norm
from mcp_robot.model.prediction import with_joints_at, with_robot


def from_the_command(bodies: CollisionModel, snapshot: Snapshot) -> Snapshot:
    """Returns the snapshot with the arm at its controller's setpoint, if one is reported and has been reached."""
    group, state = bodies.group, snapshot.robot
    if not state.commanded or max(map(abs, state.velocities)) > group.safety.rest_speed:
        return snapshot
    measured = np.array(state.positions)
    command = group.nearest(np.array(state.commanded), measured)
    there = with_joints_at(
        bodies, snapshot, np.where(np.abs(command - measured) <= group.tracking_at_rest, command, measured)
    )
    # The command may lie beyond what the held object rests on, and no motion can begin inside that.
    shift = norm(np.subtract(there.robot.tool_pose.position, state.tool_pose.position))
    if state.supported and shift > group.safety.pose_tolerance:
        return snapshot
    return with_robot(there, supported=state.supported)
