"""Encodes what a camera has drawn as its topic would carry it."""

import io
from array import array
from typing import Any

from PIL.Image import fromarray

from mcp_robot.model.parts.cameras import Camera, is_compressed
from mcp_robot.stack.world.frames import Stream, topics_of


def image_fields(camera: Camera, stream: Stream, pixels: Any) -> dict[str, Any]:
    """Returns the fields of ROS's Image or CompressedImage, but for the header."""
    if not is_compressed(topics_of(camera)[stream]):
        (height, width), data = pixels.shape[:2], array("B", pixels.tobytes())
        encoding, step = "16UC1" if stream == "depth" else "rgb8", len(data) // height
        return {"width": width, "height": height, "encoding": encoding, "is_bigendian": 0, "step": step, "data": data}
    # compressedDepth has a header, which means nothing for 16 bits.
    file = io.BytesIO()
    file.write(bytes(12 * (stream == "depth")))
    fromarray(pixels).save(file, "PNG", compress_level=3)
    return {"format": "16UC1; compressedDepth png" if stream == "depth" else "png", "data": array("B", file.getvalue())}
