"""Reads and corrects the stamps in serialised (CDR) messages.

Decoding a whole message would cost far more. The second byte of a message gives its byte order.
"""

import struct
import time
from collections import defaultdict, deque

from mcp_robot.world.perception.frame_stamps import FrameStamps

_HEADER = 4
_STATES_KEPT = 100


def _layout(data: bytes) -> str:
    return "<iI" if data[1] & 1 else ">iI"


def stamp_in(data: bytes, offset: int = _HEADER) -> int | None:
    if len(data) < offset + 8:
        return None
    seconds, fraction = struct.unpack_from(_layout(data), data, offset)
    return int(seconds * 1_000_000_000 + fraction)


class Restamper:
    """Puts the frames of a real robot's cameras on the clock of its joint states."""

    def __init__(self) -> None:
        self._offsets: deque[int] = deque(maxlen=_STATES_KEPT)
        self._cameras: dict[str, FrameStamps] = defaultdict(FrameStamps)

    def joint_state(self, data: bytes) -> None:
        if stamp_ns := stamp_in(data):
            self._offsets.append(stamp_ns - time.monotonic_ns())

    def frame(self, camera: str, data: bytes) -> bytes:
        if not self._offsets or (stamp_ns := stamp_in(data)) is None:
            return data
        corrected_ns = self._cameras[camera].corrected(stamp_ns, time.monotonic_ns() + max(self._offsets))
        if corrected_ns == stamp_ns:
            return data
        return data[:_HEADER] + struct.pack(_layout(data), *divmod(corrected_ns, 1_000_000_000)) + data[_HEADER + 8 :]
