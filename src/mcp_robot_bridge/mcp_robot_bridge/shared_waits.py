"""Waits for runs to end. All calls that wait for the same run share one short request to the orchestrator."""

import asyncio
from collections import Counter

from mcp_robot.contracts.calls import WaitForRun
from mcp_robot.contracts.execution import RunResult
from mcp_robot.stack import endpoints
from mcp_robot_bridge.bridge import Bridge

# This is the length of one request, and so the longest that a cancelled wait still holds a thread.
_SLICE_SECONDS = 1.0
_ANSWER_SECONDS = 10.0


class SharedWaits:
    """Polls the orchestrator for each run that has a waiter. Use it only on the event loop."""

    def __init__(self, node: Bridge) -> None:
        self._node = node
        self._waiters: Counter[str] = Counter()
        self._watches: dict[str, asyncio.Task[RunResult]] = {}

    async def _ask(self, run_id: str, timeout: float) -> RunResult:
        call = WaitForRun(id=run_id, timeout=timeout)
        return await self._node.call(endpoints.WAIT_FOR_RUN, call, timeout + _ANSWER_SECONDS)

    async def _watch(self, run_id: str) -> RunResult:
        while (result := await self._ask(run_id, _SLICE_SECONDS)).status == "running":
            pass
        return result

    async def result(self, run_id: str, timeout: float) -> RunResult:
        """Returns the run's result, or what is known of the run after `timeout` seconds."""
        if timeout > 0.0:
            if run_id not in self._watches:
                self._watches[run_id] = asyncio.create_task(self._watch(run_id))
            watch = self._watches[run_id]
            self._waiters[run_id] += 1
            try:
                if (await asyncio.wait([watch], timeout=timeout))[0]:
                    return watch.result()
            finally:
                self._waiters[run_id] -= 1
                if not self._waiters[run_id]:
                    del self._waiters[run_id]
                    self._watches.pop(run_id).cancel()
        return await self._ask(run_id, 0.0)
