"""The actions by which a gripper is commanded, and their goals."""

from typing import Any

from sensor_msgs.msg import JointState

from control_msgs import action as actions
from control_msgs.msg import GripperCommand
from mcp_robot.model.group import Group
from mcp_robot.model.parts.profile import Gripper


def _move_action(gripper: Gripper) -> str:
    return f"{gripper.controller_node}/move"


def gripper_actions(gripper: Gripper) -> dict[str, Any]:
    """Returns the type of each of the gripper's actions, by the action's name."""
    if gripper.action != "FrankaGrasp":
        return {gripper.controller: getattr(actions, gripper.action)}
    from franka_msgs.action import Grasp, Move

    return {gripper.controller: Grasp, _move_action(gripper): Move}


def grip_goal(group: Group, width: float, force: float, squeezes: bool) -> tuple[str, Any]:
    """Returns an action's name and its goal. `squeezes` says that the fingers are to stop on something and press."""
    gripper, stroke = group.hand.gripper, group.hand.stroke
    types = gripper_actions(gripper)
    # The verifier has assumed this force, so a driver that could give less must not hold with less.
    force = gripper.force_if_told(force)
    position, effort = stroke.position_for(width), force * group.hand.effort_per_newton
    if gripper.action == "GripperCommand":
        return gripper.controller, actions.GripperCommand.Goal(
            command=GripperCommand(position=position, max_effort=effort)
        )
    if gripper.action == "ParallelGripperCommand":
        velocity = gripper.speed / abs(stroke.width_per_unit)
        command = JointState(name=[gripper.joint], position=[position], velocity=[velocity], effort=[effort])
        return gripper.controller, actions.ParallelGripperCommand.Goal(command=command)
    if not squeezes:
        return _move_action(gripper), types[_move_action(gripper)].Goal(width=width, speed=gripper.speed)
    # Franka's hand drops its force if it stops outside this window. The sensors judge what it has stopped on.
    goal = types[gripper.controller].Goal(width=width, speed=gripper.speed, force=force)
    goal.epsilon.inner = goal.epsilon.outer = group.hand.max_width
    return gripper.controller, goal
