"""ROS's encodings, made here by their definitions."""

import io
import struct

import numpy as np
import pytest
from PIL import Image as Pillow
from sensor_msgs.msg import CompressedImage, Image

from mcp_robot.world.perception.images import color_of, decoded, depth_of, file_of

R, G, B = 200, 90, 30
Y, U, V = 116, 85, 181
METRES = np.array([[0.5, 1.25, np.nan], [2.0, 0.301, 4.0]])


def raw(encoding, pixels, padding=0, **more):
    rows = [row.tobytes() + bytes(padding) for row in pixels]
    return Image(
        encoding=encoding, height=len(rows), width=pixels.shape[1], step=len(rows[0]), data=b"".join(rows), **more
    )


def tiled(cell):
    return np.tile(np.uint8(cell), (8 // len(cell), 8 // len(cell[0]), 1))


def saved(pixels, kind="PNG"):
    Pillow.fromarray(pixels).save(file := io.BytesIO(), kind)
    return file.getvalue()


COLORS = {
    "rgb8": [[[R, G, B]]],
    "bgr8": [[[B, G, R]]],
    "rgba8": [[[R, G, B, 9]]],
    "bgra8": [[[B, G, R, 9]]],
    "uyvy": [[[U, Y], [V, Y]]],
    "yuv422": [[[U, Y], [V, Y]]],
    "yuv422_yuy2": [[[Y, U], [Y, V]]],
    "bayer_rggb8": [[[R], [G]], [[G], [B]]],
    "bayer_bggr8": [[[B], [G]], [[G], [R]]],
    "bayer_gbrg8": [[[G], [B]], [[R], [G]]],
    "bayer_grbg8": [[[G], [R]], [[B], [G]]],
}


@pytest.mark.parametrize("encoding", COLORS)
def test_colour_with_padded_rows(encoding):
    message = raw(encoding, tiled(COLORS[encoding]), padding=3)
    assert color_of(message).shape == (8, 8, 3) and color_of(message)[4, 4].tolist() == pytest.approx([R, G, B], abs=2)
    assert np.array(Pillow.open(io.BytesIO(file_of(message)[1])))[4, 4].tolist() == pytest.approx([R, G, B], abs=5)


@pytest.mark.parametrize("kind", ["PNG", "JPEG"])
def test_a_compressed_picture_is_known_by_its_bytes_and_passed_on_whole(kind):
    data = saved(tiled(COLORS["rgb8"]), kind)
    assert file_of(CompressedImage(format="rgb8; compressed bgr8", data=data)) == (f"image/{kind.lower()}", data)
    assert decoded(data)[4, 4].tolist() == pytest.approx([R, G, B], abs=3)


MILLIMETRES = np.nan_to_num(METRES * 1000).round().astype("<u2")
INVERSE = np.nan_to_num(10100 / METRES - 1009).round().astype("<u2")
DEPTHS = {
    "16UC1": raw("16UC1", MILLIMETRES, padding=2),
    "big-endian": raw("16UC1", MILLIMETRES.astype(">u2"), is_bigendian=1),
    "32FC1": raw("32FC1", METRES.astype("<f4")),
    "infinite holes": raw("32FC1", np.nan_to_num(METRES, nan=np.inf).astype("<f4")),
    "compressed 16UC1": CompressedImage(format="16UC1; compressedDepth png", data=bytes(12) + saved(MILLIMETRES)),
    "compressed 32FC1": CompressedImage(
        format="32FC1; compressedDepth", data=struct.pack("<iff", 0, 10100, -1009) + saved(INVERSE)
    ),
}


@pytest.mark.parametrize("name", DEPTHS)
def test_depth_is_in_metres_with_nan_for_holes(name):
    np.testing.assert_allclose(depth_of(DEPTHS[name]), METRES, atol=0.001)


@pytest.mark.parametrize(
    ("read", "message", "cause"),
    [
        (color_of, raw("nv21", tiled([[[1]]])), "'nv21'"),
        (color_of, raw("rgb8", tiled([[[1]]])), "64 bytes are no 8 by 8 rgb8"),
        (color_of, Image(encoding="rgb8"), "0 bytes"),
        (color_of, CompressedImage(data=b"\x89PNG cut"), "no whole PNG"),
        (file_of, CompressedImage(format="h264", data=b"1234"), "'h264'"),
        (depth_of, raw("rgb8", tiled(COLORS["rgb8"])), "16UC1"),
        (depth_of, CompressedImage(format="png", data=saved(tiled(COLORS["rgb8"]))), "16 bits"),
    ],
)
def test_a_frame_that_cannot_be_read_says_why(read, message, cause):
    with pytest.raises(ValueError, match=cause):
        read(message)
