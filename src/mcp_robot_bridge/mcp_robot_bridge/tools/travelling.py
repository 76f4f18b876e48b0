"""Tools that move the whole robot. Their positions are in the map frame."""

from pydantic import Field

from mcp_robot.contracts.arguments import Number, Yaw
from mcp_robot.contracts.planning import Subgoal
from mcp_robot.model.robot import RobotModel
from mcp_robot_bridge.results import RunView, VehicleView
from mcp_robot_bridge.runs import MotionArguments, PlannedArguments, run_step
from mcp_robot_bridge.tool import Arguments, Session, tool
from mcp_robot_bridge.tools.looking import snapshot


def _flies(robot: RobotModel) -> bool:
    return robot.rotors is not None


@tool("Read the robot's pose", "reads", fits=lambda robot: robot.vehicle is not None)
async def get_pose(session: Session, _: Arguments) -> VehicleView:
    """The measured position and orientation of the robot in the map, and its velocity. For a drone, also whether it
    is in the air, its flight mode and its battery."""
    state = (await snapshot(session.node)).robot.vehicle
    assert state is not None
    return VehicleView.of(state)


class NavigationArguments(PlannedArguments):
    x: Number
    y: Number
    yaw: Yaw | None = None


@tool("Drive to a point", "moves", fits=lambda robot: robot.base is not None)
async def navigate_to(session: Session, arguments: NavigationArguments) -> RunView:
    """Drives the base to a point of the map, in metres, around obstacles. The arm must be tucked in far enough for the
    robot to stay upright."""
    step = Subgoal(skill="navigate_to", position=(arguments.x, arguments.y), yaw=arguments.yaw)
    return await run_step(session, arguments, step)


class TakeoffArguments(PlannedArguments):
    altitude: Number = Field(description="Metres: z in the map, which is zero on the ground.")


@tool("Take off", "moves", fits=_flies)
async def takeoff(session: Session, arguments: TakeoffArguments) -> RunView:
    """Starts the motors, climbs straight up and holds there."""
    return await run_step(session, arguments, Subgoal(skill="takeoff", altitude=arguments.altitude))


class FlightArguments(NavigationArguments):
    z: Number


@tool("Fly to a point", "moves", fits=_flies)
async def go_to(session: Session, arguments: FlightArguments) -> RunView:
    """Flies to a point of the map, in metres, around obstacles, and holds there. Take off first."""
    step = Subgoal(skill="fly_to", position=(arguments.x, arguments.y, arguments.z), yaw=arguments.yaw)
    return await run_step(session, arguments, step)


@tool("Land", "moves", fits=_flies)
async def land(session: Session, arguments: MotionArguments) -> RunView:
    """Lands straight down, on clear ground, and returns once the motors have stopped."""
    return await run_step(session, arguments, Subgoal(skill="land"))
