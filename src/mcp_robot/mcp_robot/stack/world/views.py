"""Turns a camera's messages into a `View`: its pixels, its lens and its pose."""

from typing import Any

from pydantic import ValidationError

from mcp_robot.contracts.perception import Lens
from mcp_robot.contracts.violations import describe_errors
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.parts.cameras import Camera, require_whole
from mcp_robot.model.robot import RobotModel
from mcp_robot.stack.world.frames import Stream, unavailable
from mcp_robot.world.perception.images import Picture, color_of, depth_of
from mcp_robot.world.perception.view import View, camera_pose


def published_lens(camera: Camera, info: Any) -> Lens | None:
    """Returns the lens that a CameraInfo describes, or None if there is none or its zeros say "not calibrated"."""
    if info is None or not info.k[0]:
        return None
    if "image_rect" in camera.topic:
        return Lens(fx=float(info.p[0]), fy=float(info.p[5]), cx=float(info.p[2]), cy=float(info.p[6]))
    fx, _, cx, _, fy, cy = map(float, info.k[:6])
    model: Any = info.distortion_model or "plumb_bob"
    return require_whole(Lens(fx=fx, fy=fy, cx=cx, cy=cy, model=model, distortion=tuple(info.d)))


def view_of(robot: RobotModel, camera: Camera, frames: dict[Stream, Any], x: Array) -> tuple[View, Picture | None]:
    """Returns the view of a set of frames, and the colour picture if there is one.

    `x` holds the coordinates of all the robot's groups when they were taken.
    """
    try:
        picture = color_of(frames["color"]) if "color" in frames else None
        depth = depth_of(frames["depth"]) if "depth" in frames else None
        published = None if camera.intrinsics else published_lens(camera, frames.get("info"))
    except ValueError as error:
        cause = f"its CameraInfo has {describe_errors(error)[0]}" if isinstance(error, ValidationError) else error
        raise unavailable(camera, f"a frame cannot be read, as {cause}.") from None
    size = (frames["info"].width, frames["info"].height) if published else camera.resolution
    for what, pixels in (("colour", picture), ("depth", depth)):
        if pixels is not None and pixels.shape[1::-1] != size:
            source = "its CameraInfo" if published else "the profile's `resolution`"
            advice = " Depth must be aligned to the colour picture." * (what == "depth")
            sizes = "{} by {}, but {} says {} by {}".format(*pixels.shape[1::-1], source, *size)
            raise unavailable(camera, f"its {what} is {sizes}.{advice}")
    lens, pose = published or camera.lens, camera_pose(robot, camera, x)
    return View(camera, lens, size[0], size[1], pose, x, depth), picture
