"""Holds a run back until a person has approved it, if the operator's settings ask for that."""

import secrets
import time
from collections.abc import Callable, Sequence
from concurrent import futures

from mcp_robot.contracts.calls import Control, Decide
from mcp_robot.contracts.execution import Margin, Question
from mcp_robot.contracts.planning import TrajectoryChunk
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.history.report import words
from mcp_robot.safety.authority.intensity import Intensity, intensity_of
from mcp_robot.safety.authority.interlock import require_armed
from mcp_robot.safety.authority.state_staleness import changes
from mcp_robot.stack.calling import GoalContext
from mcp_robot.stack.orchestrator.tiers import Tiers

_POLL_SECONDS = 0.1


class Approval:
    """Gets approval for one run.

    Its public methods take the snapshot that the motion was verified in, and return the snapshot to go on with.
    """

    def __init__(self, tiers: Tiers, goal: GoalContext, owner: str, is_stopped: Callable[[], bool]) -> None:
        self._tiers, self._settings, self._goal = tiers, tiers.settings, goal
        self._owner, self._is_stopped = owner, is_stopped

    def _is_intense(self, intensity: Intensity) -> bool:
        settings = self._settings
        return (
            settings.approve_all
            or 0.0 < settings.approve_above_speed < intensity.speed
            or 0.0 < settings.approve_above_force < intensity.force
        )

    def of_chunks(self, chunks: Sequence[TrajectoryChunk], snapshot: Snapshot, margins: Sequence[Margin]) -> Snapshot:
        if not self._settings.asks_approval or all(chunk.action.kind == "wait" for chunk in chunks):
            return snapshot
        intensity = intensity_of(self._tiers.bodies, snapshot, chunks)
        if not self._is_intense(intensity):
            return snapshot
        return self.of(words.of_chunks(chunks, intensity, margins), snapshot, chunks[0].action.group)

    def of(self, lines: list[str], snapshot: Snapshot, group: str | None) -> Snapshot:
        """Asks for approval of the motion that `lines` describe, and raises a Refusal unless it is given.

        It applies no threshold, because a motion that is not known ahead counts as above every one.
        `group` is the first that is to move.
        """
        if not self._settings.asks_approval:
            return snapshot
        tiers, key = self._tiers, secrets.token_hex(4)
        kind = "REAL" if self._settings.on_hardware else "simulated"
        heading = f"{self._owner} asks the {kind} {tiers.robot.profile.name} to:"
        text = "\n".join(map(words.printable, (heading, *lines)))
        question = Question(id=key, text=text, command=f"{self._settings.command} approve {key}")
        tiers.journal.record_event(self._goal.id, "question", question)
        answer = self._answer_to(question)
        tiers.journal.record_event(self._goal.id, "answer", answer)
        if not answer.approved:
            raise refusal("not_permitted", f"It was declined by {answer.by}. Ask them what to do instead.")
        now, under_way = tiers.snapshot(True), tiers.get_interlock(Control()).state == "controller"
        # To any other group, one that a controller drives would seem to have strayed. Its own view covers theirs.
        for own in [tiers.robot.group(group)] if under_way else tiers.robot.groups.values():
            if changed := changes(own, snapshot.seen_by(own.key), now.seen_by(own.key), under_way):
                raise Refusal(change.but(message=f"The approval is outdated. {change.message}") for change in changed)
        return now

    def _answer_to(self, question: Question) -> Decide:
        seconds = self._settings.approval_timeout
        deadline = time.monotonic() + seconds
        with self._tiers.questions.opened(self._goal.id, question) as answer:
            while time.monotonic() < deadline:
                if self._is_stopped():
                    raise refusal("unavailable", "The run was stopped.")
                require_armed(self._tiers.get_interlock(Control()), self._settings.command)
                self._goal.feedback(question=question)
                if futures.wait([answer], _POLL_SECONDS).done:
                    return answer.result()
        if answer.done():
            return answer.result()
        message = f"Nobody approved it within {seconds:g} s, which counts as no."
        raise refusal("not_permitted", message, limit=seconds, unit="s")
