"""Tools that change what the robot believes about its surroundings."""

from typing import Literal

from pydantic import Field

from mcp_robot.contracts.arguments import Positive, Quaternion, Text, Vector
from mcp_robot.contracts.calls import AddObject, Control, RemoveObject
from mcp_robot.contracts.execution import RunStatus
from mcp_robot.contracts.world import IDENTITY, Pose, SceneObject
from mcp_robot.model.vehicles.map_frame import in_map
from mcp_robot.stack import endpoints
from mcp_robot_bridge.results import ObjectView
from mcp_robot_bridge.tool import Arguments, Result, Session, tool


class Done(Result):
    status: RunStatus = "succeeded"


class Added(Done):
    object: ObjectView


class ObjectArguments(Arguments):
    name: Text
    shape: Literal["box", "cylinder", "sphere"]
    size: list[Positive] = Field(description="Metres. box: [x, y, z]; cylinder: [height, radius]; sphere: [radius].")
    position: Vector = Field(description="Of its centre, in the frame of get_scene.")
    orientation: Quaternion | None = None
    graspable: bool = False
    mass: Positive = Field(default=0.1, description="Kilograms.")
    max_force: Positive | None = Field(default=None, description="Newtons that it bears, if it is fragile.")
    max_tilt: Positive | None = Field(default=None, description="Radians from upright, while it is held.")


@tool("Add an object", "adds")
async def add_object(session: Session, arguments: ObjectArguments) -> Added:
    """Declares an object that get_scene lacks. It is a fixed obstacle that motions avoid, unless graspable. A
    graspable one may not overlap the operator's objects, so stand it exactly on its support. This changes
    only what the robot believes; it creates nothing in a simulation."""
    pose = Pose.model_validate(
        {"position": tuple(arguments.position), "orientation": tuple(arguments.orientation or IDENTITY)}
    )
    item = SceneObject(
        size=tuple(arguments.size), pose=pose, **arguments.model_dump(exclude={"size", "position", "orientation"})
    )
    world = await session.node.call(endpoints.ADD_OBJECT, AddObject(object=item))
    return Added(object=ObjectView.of(next(known for known in in_map(world) if known.name == item.name), world))


class NameArguments(Arguments):
    name: Text


@tool("Remove an object", "edits")
async def remove_object(session: Session, arguments: NameArguments) -> Done:
    """Forgets an object that add_object declared. The operator's own objects cannot be removed."""
    await session.node.call(endpoints.REMOVE_OBJECT, RemoveObject(name=arguments.name))
    return Done()


@tool("Reset the simulation", "edits", fits=lambda robot: not robot.on_hardware)
async def reset_scene(session: Session, _: Arguments) -> Done:
    """Simulation only: puts the robot and the objects back at their start, and forgets added objects."""
    await session.node.call(endpoints.RESET_SCENE, Control(), 30.0)
    return Done()
