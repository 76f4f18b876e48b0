"""Publishes one run's events to the learner, without ever waiting for it.

Nothing is published for a run that neither moves nor is refused.
"""

from contextlib import suppress

from mcp_robot.contracts.calls import GetSnapshot
from mcp_robot.contracts.execution import RunResult, Verdict
from mcp_robot.contracts.recording import Intent, RunEvent, Source
from mcp_robot.contracts.violations import Refusal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.learning.labels import Label
from mcp_robot.stack.orchestrator.tiers import Tiers


class RunEvents:
    def __init__(self, tiers: Tiers, run_id: str) -> None:
        self._tiers, self._event = tiers, RunEvent(run_id=run_id)
        self._intent: Intent | None = None
        self._untold: list[Verdict] = []
        self._has_begun = False

    def intend(self, source: Source, label: Label) -> None:
        self._intent = Intent(source=source, task=label.task, goal=label.goal)

    def _tell(self, **news: object) -> None:
        self._tiers.publish_event(self._event.but(**news))

    def verdict(self, verdict: Verdict) -> None:
        # A certificate's id authorises motion, so it is kept out of the record.
        self._untold.append(verdict.but(certificate_id=None))

    def _catch_up(self, snapshot: Snapshot | None) -> None:
        self._event = self._event.but(stamp_ns=snapshot.stamp_ns if snapshot else self._event.stamp_ns)
        if snapshot or not self._has_begun:
            self._tell(intent=None if self._has_begun else self._intent, snapshot=snapshot)
        self._has_begun = True
        while self._untold:
            self._tell(verdict=self._untold.pop(0))

    def moving(self, snapshot: Snapshot, group: str | None) -> None:
        """Publishes the snapshot that a command was certified in, as its group sees it. Call it before each command."""
        self._catch_up(snapshot.seen_by(group))

    def end(self, result: RunResult) -> None:
        if not self._has_begun and (result.status != "rejected" or self._intent is None):
            return
        self._catch_up(None)
        ending = result.outcomes[-1] if result.outcomes else result.controller
        stamp_ns, snapshot = ending.stamp_ns if ending else 0, None
        if result.state and self._event.stamp_ns:
            with suppress(Refusal):
                snapshot = self._tiers.get_snapshot(
                    GetSnapshot(not_before_ns=stamp_ns), self._tiers.settings.response_timeout
                )
        self._tell(stamp_ns=stamp_ns or (snapshot.stamp_ns if snapshot else 0), snapshot=snapshot, result=result)
