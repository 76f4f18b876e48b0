"""Sorts messages into episodes by the robot's time. It is not thread-safe, and never raises on a full disk."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime

from mcp_robot.contracts.recording import RecorderStatus, RunEvent
from mcp_robot.contracts.world import Snapshot
from mcp_robot.errors import ConfigError
from mcp_robot.learning.episodes.episode_store import EpisodeStore
from mcp_robot.learning.episodes.files import UNFINISHED, EpisodeWriter, MessageType, recover
from mcp_robot.learning.episodes.summary import EVENTS, GRIPS, JOINT_STATES, ODOMETRY, TRAJECTORIES, LaterGroup, Summary
from mcp_robot.learning.labels import Label, achieved
from mcp_robot.learning.layout import Layout, state_vector
from mcp_robot.model.robot import RobotModel

_CRASHED = "The learner ended before the run did."
_GOALS = (TRAJECTORIES, GRIPS)


@dataclass
class _Open:
    summary: Summary
    writer: EpisodeWriter
    first: Snapshot | None
    # This is when the run's end was reported, by the caller's clock.
    ended_at: float | None = None
    reached_ns: int = 0
    last: dict[str, tuple[int, bytes]] = field(default_factory=dict)

    def covers(self, topic: str, stamp_ns: int) -> bool:
        """True if a message belongs to this episode.

        A goal stamped at the very end does not: in a simulation, that is the next run's first goal.
        """
        end_ns = self.summary.end_ns - (topic in _GOALS) if self.ended_at and self.summary.end_ns else stamp_ns
        return self.first is not None and self.summary.start_ns <= stamp_ns <= end_ns

    def achieved_by(self, end: Snapshot | None) -> Label | None:
        """Returns the hindsight label. A label tells of one tool, so a run of several groups has none."""
        if self.first is None or end is None or self.summary.later_groups:
            return None
        return achieved(self.first, end.seen_by(self.summary.group))


class Recorder:
    def __init__(
        self,
        store: EpisodeStore,
        robot: RobotModel,
        mode: str,
        cameras: tuple[str, ...],
        types: Mapping[str, MessageType],
        limit_bytes: int,
        warn: Callable[[str], object],
    ) -> None:
        self._store, self._robot, self._mode, self._cameras = store, robot, mode, cameras
        self._types, self._limit, self._warn = types, limit_bytes, warn
        self._open: dict[str, _Open] = {}
        self._reasons: dict[str, str] = {}
        self._others_bytes = self._unrecorded = 0
        self._problem: str | None = None

    @property
    def is_recording(self) -> bool:
        return bool(self._open)

    def is_closing(self, ended_before: float) -> bool:
        return any(episode.ended_at and episode.ended_at < ended_before for episode in self._open.values())

    def status(self) -> RecorderStatus:
        used = self._store.used_bytes()
        return RecorderStatus(
            used_bytes=used, limit_bytes=self._limit, unrecorded=self._unrecorded, problem=self._problem
        )

    def _report(self, problem: str) -> None:
        if problem != self._problem:
            self._warn(problem)
        self._problem = problem

    def recover(self) -> None:
        """Recovers unfinished files. One that cannot be recovered yet, as on a full disk, is tried again next time."""
        in_use = {episode.writer.draft for episode in self._open.values()}
        for draft in sorted(set(self._store.folder.glob(f"*{UNFINISHED}")) - in_use):
            try:
                recover(draft, self._reasons.get(draft.name, _CRASHED))
            except (OSError, ConfigError) as error:
                self._report(f"{draft} is unfinished, and cannot be mended yet: {error}")

    def on_event(self, event: RunEvent, data: bytes, now: float) -> None:
        if event.intent and self._limit:
            self._begin(event)
        if (episode := self._open.get(event.run_id)) is None:
            return
        if result := event.result:
            episode.ended_at, episode.summary = (
                now,
                episode.summary.but(
                    status=result.status,
                    plan_id=result.plan_id,
                    violations=result.violations,
                    end_ns=event.stamp_ns,
                    hindsight=episode.achieved_by(event.snapshot) if result.status != "succeeded" else None,
                ),
            )
        elif event.snapshot:
            self._note_the_group(episode, event.snapshot.robot.group)
        self._write(episode, EVENTS, max(event.stamp_ns, episode.summary.start_ns), data)

    def _note_the_group(self, episode: _Open, key: str | None) -> None:
        """Notes the group that is about to be commanded, which is the one that the event's snapshot is seen by."""
        if key and episode.first and key not in episode.summary.groups:
            group, start = self._robot.group(key), episode.first.seen_by(key).robot
            later = LaterGroup(group=key, layout=Layout.of(group), start_state=state_vector(group, start))
            episode.summary = episode.summary.but(later_groups=(*episode.summary.later_groups, later))

    def _begin(self, event: RunEvent) -> None:
        assert event.intent is not None
        key = event.snapshot.robot.group if event.snapshot else None
        group = self._robot.group(key)
        summary = Summary(
            id=event.run_id,
            began=datetime.now(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z"),
            source=event.intent.source,
            mode=self._mode,
            group=key,
            layout=Layout.of(group),
            cameras=self._cameras,
            label=Label(task=event.intent.task, goal=event.intent.goal),
            start_ns=event.stamp_ns,
            start_state=state_vector(group, event.snapshot.robot) if event.snapshot else (),
        )
        self._others_bytes = self._store.used_bytes() - sum(episode.writer.size for episode in self._open.values())
        try:
            if self._is_full():
                raise OSError(self._limit_reached)
            self._store.folder.mkdir(exist_ok=True)
            writer = EpisodeWriter(self._store.path_for(summary), summary, self._types)
            self._open[summary.id] = _Open(summary, writer, event.snapshot)
        except OSError as error:
            self._unrecorded += 1
            self._report(f"Runs are not being recorded: {error}")

    @property
    def _limit_reached(self) -> str:
        return f"{self._store.folder} is at its limit of {self._limit / 1e9:g} GB. Free some, or raise --disk-limit."

    def _is_full(self) -> bool:
        return self._others_bytes + sum(episode.writer.size for episode in self._open.values()) >= self._limit

    def add(self, topic: str, stamp_ns: int, data: bytes) -> None:
        for episode in list(self._open.values()):
            if topic == (JOINT_STATES if self._robot.arms else ODOMETRY) and episode.first:
                episode.reached_ns = max(episode.reached_ns, stamp_ns)
            # An idle twin repeats its messages, which are recorded only once.
            if episode.covers(topic, stamp_ns) and episode.last.get(topic) != (stamp_ns, data):
                episode.last[topic] = stamp_ns, data
                self._write(episode, topic, stamp_ns, data)

    def _write(self, episode: _Open, topic: str, stamp_ns: int, data: bytes) -> None:
        self._on_disk(episode, lambda: episode.writer.add(topic, stamp_ns, data))

    def _on_disk(self, episode: _Open, step: Callable[[], None]) -> None:
        try:
            step()
        except OSError as error:
            episode.writer.abandon()
            self._open.pop(episode.summary.id, None)
            self._reasons[episode.writer.draft.name] = why = f"Writing failed: {error.strerror}."
            self._report(f"Episode {episode.summary.id} has lost its tail. {why}")

    def _close(self, episode: _Open, lost: str | None = None) -> None:
        summary = episode.summary
        if lost or not summary.end_ns:
            summary = summary.but(end_ns=min(episode.reached_ns, summary.end_ns or episode.reached_ns), lost=lost)
        if lost:
            self._report(f"Episode {summary.id} has lost its tail. {lost}")
        self._others_bytes += episode.writer.size
        del self._open[summary.id]
        self._on_disk(episode, lambda: episode.writer.finish(summary))

    def cut_short(self, why: str) -> None:
        """Closes every episode. Those whose runs are still going lose their ends, for the reason `why`."""
        for episode in list(self._open.values()):
            self._close(episode, None if episode.ended_at else why)

    def tidy(self, ended_before: float, overdue_before: float) -> None:
        """Closes each episode that has ended, once its last state has arrived or is overdue, and flushes the rest."""
        for episode in list(self._open.values()):
            is_whole = episode.first is None or episode.reached_ns >= episode.summary.end_ns
            if episode.ended_at and episode.ended_at < (ended_before if is_whole else overdue_before):
                self._close(episode, None if is_whole else "The last joint states never came.")
            else:
                self._on_disk(episode, episode.writer.flush)
        if self._open and self._is_full():
            for episode in list(self._open.values()):
                self._close(
                    episode,
                    None if episode.ended_at and episode.reached_ns >= episode.summary.end_ns else self._limit_reached,
                )
