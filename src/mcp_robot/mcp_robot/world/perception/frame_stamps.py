"""Corrects the stamps of cameras whose drivers use a clock of their own. usb_cam's are up to a second early."""

from collections import deque

# These bound a plausible age (s). A frame cannot arrive before it was taken, or be in transit for longer than OLDEST.
_YOUNGEST, OLDEST = -0.02, 0.2
_USUAL_AGE = 0.04
_FRAMES_KEPT = 30


class FrameStamps:
    """Tracks one camera's stamps. A frame's age is how long after its stamp it arrived, by the joint states' clock."""

    def __init__(self) -> None:
        self._ages: deque[float] = deque(maxlen=_FRAMES_KEPT)
        self._last_ns = self._shift_ns = 0

    @property
    def age(self) -> float:
        """The smallest age (s) among recent frames, since any one frame may have been delayed."""
        return min(self._ages, default=0.0)

    @property
    def is_off(self) -> bool:
        return not _YOUNGEST <= self.age <= OLDEST

    def corrected(self, stamp_ns: int, came_ns: int) -> int:
        """Returns a frame's stamp (ns), shifted to the joint states' clock if the camera's clock is off.

        The shift is kept while it fits, so that frames stay evenly spaced. A repeated frame stays old.
        """
        if stamp_ns != self._last_ns:
            self._ages.append((came_ns - stamp_ns) / 1e9)
            self._last_ns = stamp_ns
        if not self.is_off:
            self._shift_ns = 0
        elif not 0.0 <= self.age - self._shift_ns / 1e9 <= 2 * _USUAL_AGE:
            self._shift_ns = round((self.age - _USUAL_AGE) * 1e9)
        return stamp_ns + self._shift_ns
