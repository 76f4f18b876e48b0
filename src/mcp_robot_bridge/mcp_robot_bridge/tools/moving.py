"""Tools for one motion of the arm or the gripper."""

from typing import Annotated, Any

from pydantic import Field, model_validator

from mcp_robot.contracts.arguments import Force, Number, OrientationTolerance, Quaternion, Text
from mcp_robot.contracts.limits import MAX_JOINTS, MAX_POINTS
from mcp_robot.contracts.planning import Subgoal, Trajectory
from mcp_robot.contracts.violations import refusal
from mcp_robot_bridge.results import RunView
from mcp_robot_bridge.runs import MotionArguments, PlannedArguments, run_step
from mcp_robot_bridge.tool import Arguments, AtMost, GroupArguments, Session, has_an_arm, tool

_FEW_JOINTS = AtMost("The list of joints", MAX_JOINTS, "entries")
_ByJoint = Annotated[list[Number], _FEW_JOINTS]


class PoseArguments(GroupArguments, PlannedArguments):
    x: Number
    y: Number
    z: Number
    orientation: Quaternion | None = Field(
        default=None, description="[x, y, z, w]; [1, 0, 0, 0] points down. Default: keep it."
    )
    orientation_tolerance: OrientationTolerance = 0.0
    linear: bool = Field(default=False, description="In a straight line, instead of around obstacles.")


@tool("Move the tool to a pose", "moves", fits=has_an_arm)
async def move_to_pose(session: Session, arguments: PoseArguments) -> RunView:
    """Moves the tool (the point between the fingers) to a position in metres in the base frame, avoiding collisions."""
    position, orientation = (arguments.x, arguments.y, arguments.z), tuple(arguments.orientation or ())
    step = Subgoal(skill="move_to_pose", position=position, orientation=orientation, linear=arguments.linear)
    return await run_step(session, arguments, step.but(orientation_tolerance=arguments.orientation_tolerance))


class JointArguments(GroupArguments, PlannedArguments):
    positions: Annotated[dict[str, Number], Field(min_length=1), _FEW_JOINTS] = Field(
        description="Radians by joint name. Joints that are left out stay."
    )


@tool("Move joints", "moves", fits=has_an_arm)
async def move_to_joints(session: Session, arguments: JointArguments) -> RunView:
    """Moves the arm's joints to the given positions, avoiding collisions. describe_robot has their names and limits."""
    # Sorted, so that the order of keys does not change the plan's id.
    names, positions = zip(*sorted(arguments.positions.items()), strict=True)
    return await run_step(
        session, arguments, Subgoal(skill="move_to_joints", joint_names=names, joint_positions=positions)
    )


class TargetArguments(GroupArguments, PlannedArguments):
    target_name: Text


@tool("Move to a named target", "moves", fits=has_an_arm)
async def move_to_named_target(session: Session, arguments: TargetArguments) -> RunView:
    """Moves the arm to one of describe_robot's named_targets, avoiding collisions."""
    return await run_step(session, arguments, Subgoal(skill="go_to", target=arguments.target_name))


class GripperArguments(GroupArguments, MotionArguments):
    width: Number = Field(description="Metres between the fingers. For a suction cup, 0 is on and 1 is off.")
    force: Force | None = None


@tool("Open or close the gripper", "moves", fits=lambda robot: robot.can_hold)
async def set_gripper(session: Session, arguments: GripperArguments) -> RunView:
    """Opens or closes the gripper. Closing on a graspable object stops there and holds it; opening lets it fall."""
    return await run_step(session, arguments, Subgoal(skill="grip", width=arguments.width, force=arguments.force))


class Point(Arguments):
    positions: _ByJoint
    velocities: _ByJoint | None = None
    accelerations: _ByJoint | None = None
    time_from_start: Number = Field(description="Seconds.")

    @model_validator(mode="before")
    @classmethod
    def _without_empty_effort(cls, given: Any) -> Any:
        """Drops an empty `effort`, which a point has if it was pasted as ROS prints it."""
        is_pasted = isinstance(given, dict) and given.get("effort") == []
        return {key: value for key, value in given.items() if key != "effort"} if is_pasted else given


class TrajectoryArguments(GroupArguments, MotionArguments):
    joint_names: Annotated[list[Text], _FEW_JOINTS] = Field(description="Every joint of the arm, in any order.")
    points: Annotated[list[Point], AtMost("The trajectory", MAX_POINTS, "points")]

    def column(self, name: str) -> tuple[float, ...]:
        """Returns one field of every point, flattened from shape (points, joints). All must have it, or none."""
        rows = [getattr(point, name) or [] for point in self.points]
        expected = len(self.joint_names) if name == "positions" or any(rows) else 0
        for index, row in enumerate(rows):
            if len(row) != expected:
                raise refusal(
                    "malformed", f"Point {index} has {len(row)} {name}, for {len(self.joint_names)} joint_names."
                )
        return tuple(value for row in rows for value in row)


@tool("Follow a trajectory", "moves", fits=has_an_arm)
async def follow_trajectory(session: Session, arguments: TrajectoryArguments) -> RunView:
    """Certifies and runs a joint trajectory from another planner, exactly as given. It must start at the measured
    positions and end at rest. Without velocities, a rest-to-rest spline is fitted through the points. A refusal lists
    every failed check, with slow_by where taking that many times as long would cure it."""
    trajectory = Trajectory(
        joint_names=tuple(arguments.joint_names),
        times=tuple(point.time_from_start for point in arguments.points),
        positions=arguments.column("positions"),
        velocities=arguments.column("velocities"),
        accelerations=arguments.column("accelerations"),
    )
    return await run_step(session, arguments, Subgoal(skill="follow_trajectory", trajectory=trajectory))
