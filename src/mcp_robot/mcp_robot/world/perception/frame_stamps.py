"""Some cameras' drivers stamp their frames by a clock of their own, as usb_cam does, up to a second early."""

from collections import deque

# Seconds. A frame cannot come before it was taken, and none is on its way for longer than this.
_YOUNGEST, OLDEST = -0.02, 0.2
_USUAL_AGE = 0.04
_FRAMES_KEPT = 30


class FrameStamps:
    """Of one camera. A frame's age is how long after its stamp it came, by the clock of the joint states."""

    def __init__(self) -> None:
        self._ages: deque[float] = deque(maxlen=_FRAMES_KEPT)
        self._last_ns = self._shift_ns = 0

    @property
    def age(self) -> float:
        """The least of late, as any frame may have been held up."""
        return min(self._ages, default=0.0)

    @property
    def is_off(self) -> bool:
        return not _YOUNGEST <= self.age <= OLDEST

    def corrected(self, stamp_ns: int, came_ns: int) -> int:
        """The shift is kept while it fits, so that frames stay evenly spaced. A repeated frame stays old."""
        if stamp_ns != self._last_ns:
            self._ages.append((came_ns - stamp_ns) / 1e9)
            self._last_ns = stamp_ns
        if not self.is_off:
            self._shift_ns = 0
        elif not 0.0 <= self.age - self._shift_ns / 1e9 <= 2 * _USUAL_AGE:
            self._shift_ns = round((self.age - _USUAL_AGE) * 1e9)
        return stamp_ns + self._shift_ns
