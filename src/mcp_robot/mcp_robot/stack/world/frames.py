"""Where the world's pictures come from. A frame has the fields of ROS's Image, CompressedImage or CameraInfo."""

from typing import Any, Literal, Protocol

from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.model.parts.cameras import Camera

type Stream = Literal["color", "depth", "info"]


def topics_of(camera: Camera) -> dict[Stream, str]:
    named: dict[Stream, str | None] = {"color": camera.topic, "depth": camera.depth_topic, "info": camera.info_topic}
    return {stream: topic for stream, topic in named.items() if topic}


def stamp_of(message: Any) -> int:
    return int(message.header.stamp.sec * 1_000_000_000 + message.header.stamp.nanosec)


def unavailable(camera: Camera, cause: object) -> Refusal:
    return refusal("unavailable", f"Camera {camera.name} is unavailable: {cause}")


class FrameSource(Protocol):
    def is_published(self, topic: str) -> bool: ...

    def frames(self, camera: Camera, streams: tuple[Stream, ...], not_before_ns: int) -> dict[Stream, Any]:
        """Returns one message from each of `streams` that the camera has.

        The images were taken together, and no earlier than `not_before_ns` on the joint states' clock.
        """
