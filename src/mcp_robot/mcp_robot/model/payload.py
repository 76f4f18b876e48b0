"""What the gripper carries, as part of the robot's dynamics."""

import numpy as np
import pinocchio as pin

from mcp_robot.contracts.world import SceneObject, Snapshot
from mcp_robot.model.robot import Robot
from mcp_robot.model.shapes import inertia
from mcp_robot.model.transforms import Array, inverse, to_matrix


def in_tool(snapshot: Snapshot, item: SceneObject) -> Array:
    return inverse(to_matrix(snapshot.robot.tool_pose)) @ to_matrix(item.pose)


def with_payload(model: pin.Model, robot: Robot, snapshot: Snapshot, held: SceneObject | None) -> pin.Model:
    if held is None:
        return model
    model = model.copy()
    tool = model.frames[model.getFrameId(robot.arm.tool_frame, pin.FrameType.BODY)]
    payload = pin.Inertia(held.mass, np.zeros(3), np.diag(inertia(held)))
    model.inertias[tool.parentJoint] += (tool.placement * pin.SE3(in_tool(snapshot, held))).act(payload)
    return model
