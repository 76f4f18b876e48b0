"""Keeps the statistics, trace and digest of one controller's run. The loop writes, and any thread may read."""

import hashlib
from collections import Counter, deque

import numpy as np

from mcp_robot.contracts.control import Clamp, ControllerStatus, Timing, TracePoint
from mcp_robot.controllers.sandbox.instance import Output
from mcp_robot.model.geometry.transforms import Array, to_pose

_TRACE_EVERY = 10
_TRACE_POINTS = 30
_TIMED_TICKS = 3000

type _Moment = tuple[int, Array, Array | None, tuple[float, ...]]


class Record:
    def __init__(self) -> None:
        self.ticks = self.peak_fuel = self.overruns = self._clamped_ticks = 0
        self.realtime = False
        self._causes: Counter[str] = Counter()
        self._trace: deque[_Moment] = deque(maxlen=_TRACE_POINTS)
        self._latest: _Moment | None = None
        self._digest = hashlib.sha256()
        self.work: deque[float] = deque(maxlen=_TIMED_TICKS)
        self.period_errors: deque[float] = deque(maxlen=_TIMED_TICKS)

    def ticked(self, tool: Array, wrench: Array | None, output: Output, causes: set[str]) -> None:
        self._latest = self.ticks, tool, wrench, output.metrics
        if self.ticks % _TRACE_EVERY == 0:
            self._trace.append(self._latest)
        if causes:
            self._causes.update(causes)
            self._clamped_ticks += 1
        self.peak_fuel = max(self.peak_fuel, output.fuel)
        self.ticks += 1

    def sent(self, position: Array) -> None:
        self._digest.update(position.astype("<f8", copy=False).tobytes())

    @property
    def clamps(self) -> tuple[Clamp, ...]:
        return tuple(Clamp(cause=cause, ticks=ticks) for cause, ticks in sorted(dict(self._causes).items()))

    def _timing(self) -> Timing | None:
        work, errors = sorted(self.work), sorted(self.period_errors) or [0.0]
        if not work:
            return None
        return Timing(
            work_median=work[len(work) // 2],
            work_p99=work[len(work) * 99 // 100],
            period_error_p99=errors[len(errors) * 99 // 100],
            overruns=self.overruns,
            realtime=self.realtime,
        )

    def status(self) -> ControllerStatus:
        moments = {moment[0]: moment for moment in (*self._trace.copy(), self._latest) if moment}
        trace = tuple(
            TracePoint(
                tick=tick,
                tool_pose=to_pose(tool),
                force=() if wrench is None else tuple(np.asarray(wrench[:3]).tolist()),
                metrics=metrics,
            )
            for tick, tool, wrench, metrics in moments.values()
        )
        return ControllerStatus(
            tick=self.ticks,
            clamped_ticks=self._clamped_ticks,
            clamps=self.clamps,
            peak_fuel=self.peak_fuel,
            timing=self._timing(),
            trace=trace,
            command_digest=self._digest.hexdigest(),
        )
