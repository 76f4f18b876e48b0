"""The newest sample from each source, judged fresh by when it arrived."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mcp_robot.contracts.violations import refusal
from mcp_robot.runtime.deadlines import Deadline, is_over
from mcp_robot_ros.qos import best_effort

SENSOR_QOS = best_effort(10)


@dataclass
class Sample[T]:
    """`stamp_ns` is the message's own stamp. `received` is when it arrived, in seconds of the monotonic clock."""

    value: T
    stamp_ns: int
    received: float
    # It has been found older than these seconds. A limit that grows with the load must not make it fresh again.
    outlived: float = 0.0


class Fresh:
    """Looks up a source's sample. If that is missing or too old, it raises a KeyError with the source's name."""

    def __init__(self, samples: dict[str, Sample[Any]], not_before_ns: int, max_age: float) -> None:
        self._samples, self._not_before_ns, self._max_age = samples, not_before_ns, max_age

    def __call__(self, source: str) -> Sample[Any]:
        sample = self._samples.get(source)
        if sample is None or sample.stamp_ns < self._not_before_ns:
            raise KeyError(source)
        if sample.outlived >= self._max_age or is_over(time.monotonic() - sample.received, self._max_age):
            sample.outlived = max(sample.outlived, self._max_age)
            raise KeyError(source)
        return sample

    def but(self, not_before_ns: int | None = None, max_age: float | None = None) -> "Fresh":
        not_before_ns = self._not_before_ns if not_before_ns is None else not_before_ns
        return Fresh(self._samples, not_before_ns, max_age or self._max_age)


class Latest:
    """The newest sample from each named source, for threads that wait until all of them are current."""

    def __init__(self, timeout: float, stamps_must_advance: bool) -> None:
        self._timeout, self._stamps_must_advance = timeout, stamps_must_advance
        self._samples: dict[str, Sample[Any]] = {}
        self._changed = threading.Condition()

    def put(self, stamp_ns: int, values: dict[str, Any], renew: bool = False) -> None:
        """Stores a value for each source. With `renew`, a value counts as new even if its stamp has not changed."""
        now = time.monotonic()
        with self._changed:
            for source, value in values.items():
                last = self._samples.get(source)
                # A relay can go on repeating the last message of a driver that has died.
                if renew or not (self._stamps_must_advance and last and last.stamp_ns == stamp_ns):
                    self._samples[source] = Sample(value, stamp_ns, now)
            self._changed.notify_all()

    def get(self, source: str) -> Sample[Any] | None:
        return self._samples.get(source)

    def wait[T](self, not_before_ns: int, read: Callable[[Fresh], T], seconds: float | None = None) -> T:
        """Calls `read` until every sample that it asks for is fresh and stamped `not_before_ns` or later.

        It refuses with stale_state after `seconds`, which default to one time-out.
        """
        fresh, seconds = (
            Fresh(self._samples, not_before_ns, self._timeout),
            self._timeout if seconds is None else seconds,
        )
        deadline = Deadline(seconds)
        with self._changed:
            while True:
                try:
                    return read(fresh)
                except KeyError as missing:
                    self._changed.wait(deadline.left())
                    if deadline.has_passed:
                        limit = max(seconds, self._timeout)
                        message = f"Nothing new has been heard of {missing.args[0]} for {limit:g} s."
                        raise refusal("stale_state", message, limit=limit, unit="s") from None
