"""Tools for cameras."""

import asyncio
import base64
from typing import Annotated, ClassVar, Literal

import mcp_types
from pydantic import BaseModel, Field

from mcp_robot.contracts import calls
from mcp_robot.contracts.arguments import Number, Text
from mcp_robot.contracts.perception import Detection
from mcp_robot.contracts.violations import refusal
from mcp_robot.contracts.world import CameraImage
from mcp_robot.stack import endpoints
from mcp_robot.world.perception.shown_size import shown_size
from mcp_robot_bridge.tool import Arguments, Result, Session, tool


def _note_as_seen(session: Session, camera: str, frame: int) -> None:
    seen = session.node.seen_frames
    seen[session.client, camera] = seen[session.client, None] = frame


def _shrunk(image: CameraImage, width: int, height: int) -> CameraImage:
    # The import is here because loading OpenCV would slow every client's start.
    from mcp_robot.world.perception.images import shrunk

    return image.but(mime_type="image/jpeg", data=shrunk(image.data, (width, height)))


class CameraArguments(Arguments):
    camera: Text | None = Field(default=None, description="A name from describe_robot. Default: the first.")


class Picture(Result):
    structured: ClassVar[bool] = False
    camera: str
    mime_type: str
    width: int
    height: int
    frame: int
    _data: bytes = b""

    def images(self) -> list[mcp_types.ImageContent]:
        return [mcp_types.ImageContent(data=base64.b64encode(self._data).decode(), mime_type=self.mime_type)]


@tool("Take a picture", "reads", fits=lambda robot: bool(robot.cameras))
async def get_camera_image(session: Session, arguments: CameraArguments) -> Picture:
    """A current picture from one of the robot's cameras. locate turns its pixels into positions."""
    seen = await session.node.call(endpoints.LOOK, calls.Look(camera=arguments.camera), endpoints.CAMERA_TIMEOUT)
    image = seen.image
    _note_as_seen(session, image.camera, seen.frame)
    width, height = shown_size((seen.width, seen.height))
    if (width, height) != (seen.width, seen.height):
        image = await asyncio.to_thread(_shrunk, image, width, height)
    picture = Picture(camera=image.camera, mime_type=image.mime_type, width=width, height=height, frame=seen.frame)
    picture._data = image.data
    return picture


class PixelArguments(Arguments):
    u: Number = Field(description="Pixels from the left.")
    v: Number = Field(description="Pixels from the top.")
    camera: Text | None = Field(default=None, description="Default: that of your last picture.")
    frame: int | None = Field(
        default=None, ge=0, le=2**53 - 1, description="Default: your last picture from that camera."
    )
    height: Number | None = Field(
        default=None, ge=0, description="Metres of the point above its support, if known. Depth is then not used."
    )


class Located(Result):
    position: list[float]
    uncertainty: float = Field(description="Metres.")
    source: Literal["depth", "support_plane"]
    support: str | None = None
    camera: str
    frame: int


@tool("Locate a pixel", "reads", fits=lambda robot: bool(robot.cameras) and robot.vehicle is None)
async def locate(session: Session, arguments: PixelArguments) -> Located:
    """The position that a pixel of your last picture shows, even if the arm has moved since. With depth it is a point
    on the surface, not the object's centre. Without, it is where the pixel's ray meets the table: choose a pixel where
    the object stands on it, or the middle of its top and give `height`."""
    frame = (
        session.node.seen_frames.get((session.client, arguments.camera)) if arguments.frame is None else arguments.frame
    )
    call = calls.Locate(**arguments.model_dump()).but(frame=frame)
    return Located(**(await session.node.call(endpoints.LOCATE, call, endpoints.CAMERA_TIMEOUT)).model_dump())


class SeenObject(BaseModel):
    name: str
    shape: str
    size: list[float]
    position: list[float]
    orientation: list[float]
    irregular: bool | None = Field(default=None, description="It has no simple shape. The box is around its hull.")
    known: bool = Field(description="get_scene has it already, by this name.")
    color: str
    rgb: list[int]
    pixel: list[int] = Field(description="[u, v]")


class SeenObjects(Result):
    objects: list[SeenObject]
    camera: str
    frame: int


class DetectionArguments(Arguments):
    camera: Text | None = Field(default=None, description="Default: the first with depth.")
    pixel: Annotated[list[Number], Field(min_length=2, max_length=2)] | None = Field(
        default=None, description="[u, v] in your last picture: only the thing there."
    )
    box: Annotated[list[Number], Field(min_length=4, max_length=4)] | None = Field(
        default=None, description="[left, top, right, bottom] in your last picture: what is in it is one thing."
    )


def _seen_object(seen: Detection) -> SeenObject:
    """add_object takes no mesh, so a hull is shown as the box around it."""
    item = seen.object
    shape = {"shape": "box", "irregular": True} if item.mesh else {}
    return SeenObject.model_validate(item.model_dump() | item.pose.model_dump() | seen.model_dump() | shape)


@tool("Detect objects", "reads", fits=lambda robot: any(camera.depth_topic for camera in robot.cameras))
async def detect_objects(session: Session, arguments: DetectionArguments) -> SeenObjects:
    """The things that a depth camera sees, the largest first, even if they touch or are stacked. Names last from look
    to look, and submit_task takes them. Use add_object first only to say more, such as a mass or max_force."""
    if arguments.pixel and arguments.box:
        raise refusal("malformed", "Give a pixel or a box, and not both.")
    call = calls.Detect(camera=arguments.camera, pixel=tuple(arguments.pixel or ()), box=tuple(arguments.box or ()))
    if call.pixel or call.box:
        call = call.but(frame=session.node.seen_frames.get((session.client, arguments.camera)))
    found = await session.node.call(endpoints.DETECT, call, endpoints.CAMERA_TIMEOUT)
    _note_as_seen(session, found.camera, found.frame)
    return SeenObjects(objects=list(map(_seen_object, found.objects)), camera=found.camera, frame=found.frame)
