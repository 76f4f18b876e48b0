"""Decodes ROS's Image and CompressedImage messages. A malformed message raises ValueError."""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from mcp_robot.model.geometry.transforms import Array

type Picture = NDArray[np.uint8]

# Each encoding has a number of channels and a conversion to RGB. OpenCV names a Bayer pattern by its second row.
_COLOR = {
    "rgb8": (3, None),
    "bgr8": (3, cv2.COLOR_BGR2RGB),
    "8UC3": (3, cv2.COLOR_BGR2RGB),
    "rgba8": (4, cv2.COLOR_RGBA2RGB),
    "bgra8": (4, cv2.COLOR_BGRA2RGB),
    "mono8": (1, cv2.COLOR_GRAY2RGB),
    "8UC1": (1, cv2.COLOR_GRAY2RGB),
    "uyvy": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422": (2, cv2.COLOR_YUV2RGB_UYVY),
    "yuyv": (2, cv2.COLOR_YUV2RGB_YUY2),
    "yuv422_yuy2": (2, cv2.COLOR_YUV2RGB_YUY2),
    "bayer_rggb8": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr8": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg8": (1, cv2.COLOR_BayerGB2RGB),
}
# Each depth encoding has a NumPy type and a unit in metres.
_DEPTH = {"16UC1": ("u2", 0.001), "mono16": ("u2", 0.001), "32FC1": ("f4", 1.0)}
_PNG, _JPEG = b"\x89PNG", b"\xff\xd8"
# compressedDepth begins with a format's number and the two constants of its inverse depth.
_DEPTH_HEADER = 12


def _rows(message: Any, kind: str, channels: int) -> NDArray[Any]:
    dtype = np.dtype(kind).newbyteorder(">" if message.is_bigendian else "<")
    used = message.width * channels * dtype.itemsize
    if not 0 < used <= message.step or not 0 < message.height * message.step == len(message.data):
        raise ValueError(f"{len(message.data)} bytes are no {message.width} by {message.height} {message.encoding}")
    rows = np.frombuffer(message.data, np.uint8).reshape(message.height, message.step)[:, :used]
    return np.ascontiguousarray(rows).view(dtype).reshape(message.height, message.width, channels)


def decoded(data: bytes, flags: int = cv2.IMREAD_COLOR_RGB | cv2.IMREAD_IGNORE_ORIENTATION) -> NDArray[Any]:
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags) if data else None
    if pixels is None:
        raise ValueError("its data is no whole PNG or JPEG")
    return np.asarray(pixels)


def color_of(message: Any) -> Picture:
    """Returns the image as (height, width, 3) RGB."""
    if not hasattr(message, "encoding"):
        return decoded(bytes(message.data))
    if message.encoding not in _COLOR:
        raise ValueError(f"its encoding is {message.encoding!r}, and not one of {', '.join(_COLOR)}")
    channels, conversion = _COLOR[message.encoding]
    pixels = _rows(message, "u1", channels)
    try:
        return np.asarray(pixels if conversion is None else cv2.cvtColor(pixels, conversion))
    except cv2.error:
        raise ValueError(f"{message.encoding} cannot be {message.width} by {message.height}") from None


def file_of(message: Any) -> tuple[str, bytes]:
    """Returns the MIME type and the bytes of an image file. A compressed image is passed on as it is."""
    if hasattr(message, "encoding"):
        return "image/jpeg", cv2.imencode(".jpg", color_of(message)[..., ::-1])[1].tobytes()
    if not (data := bytes(message.data)).startswith((_PNG, _JPEG)):
        raise ValueError(f"its format is {message.format!r}, and not PNG or JPEG")
    return "image/png" if data.startswith(_PNG) else "image/jpeg", data


def shrunk(file: bytes, size: tuple[int, int]) -> bytes:
    """Returns an image file resized to `size`, (width, height), as a JPEG."""
    pixels = cv2.resize(decoded(file), size, interpolation=cv2.INTER_AREA)
    return bytes(cv2.imencode(".jpg", pixels[..., ::-1])[1])


def _decompressed_depth(message: Any) -> Array:
    data = bytes(message.data)
    stored = decoded(data if data.startswith(_PNG) else data[_DEPTH_HEADER:], cv2.IMREAD_UNCHANGED)
    if stored.dtype != np.uint16 or stored.ndim != 2:
        raise ValueError(f"its format is {message.format!r}, and not a PNG of 16 bits")
    if not message.format.startswith("32FC1"):
        return np.asarray(stored * 0.001)
    scale, shift = np.frombuffer(data, "<f4", 2, 4).tolist()
    return np.asarray(np.divide(scale, stored - shift, out=np.zeros(stored.shape), where=stored > 0))


def depth_of(message: Any) -> Array:
    """Returns the (height, width) depth image in metres along the optical axis. A hole is NaN."""
    if not hasattr(message, "encoding"):
        metres = _decompressed_depth(message)
    elif message.encoding in _DEPTH:
        kind, unit = _DEPTH[message.encoding]
        metres = _rows(message, kind, 1)[..., 0].astype(float) * unit
    else:
        raise ValueError(f"its encoding is {message.encoding!r}, and not one of {', '.join(_DEPTH)}")
    return np.where(np.isfinite(metres) & (metres > 0.0), metres, np.nan)
