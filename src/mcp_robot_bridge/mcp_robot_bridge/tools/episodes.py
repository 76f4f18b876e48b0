"""Tools for the recorded runs."""

import asyncio
import os
import sys
from pathlib import Path
from typing import Self

from pydantic import BaseModel, Field

from mcp_robot.contracts.arguments import Text
from mcp_robot.contracts.calls import Flush
from mcp_robot.contracts.policy import DEFAULT_FPS, MAX_FPS
from mcp_robot.contracts.recording import RecorderStatus, Source
from mcp_robot.contracts.violations import Violation
from mcp_robot.errors import ConfigError
from mcp_robot.learning.episodes.episode_store import EpisodeStore
from mcp_robot.learning.episodes.files import read_summary
from mcp_robot.learning.episodes.summary import EpisodeStatus, Summary
from mcp_robot.learning.labels import Label
from mcp_robot.learning.layout import Layout
from mcp_robot.learning.selection import select, shared_cameras
from mcp_robot.stack import endpoints
from mcp_robot_bridge.job_results import JobView
from mcp_robot_bridge.tool import Arguments, GroupArguments, PathText, Result, Session, has_an_arm, tool
from mcp_robot_lerobot import export
from mcp_robot_lerobot.jobs import Invocation
from mcp_robot_lerobot.places import require_repo_id

_FLUSH_SECONDS = 40.0
_EXPORT_SECONDS = 86_400.0
_MOST_SKIPS_LISTED = 50


async def _flushed(session: Session) -> tuple[EpisodeStore, RecorderStatus]:
    return EpisodeStore(Path(session.node.settings.home)), await session.node.call(
        endpoints.FLUSH, Flush(), _FLUSH_SECONDS
    )


class EpisodeView(BaseModel):
    id: str = Field(description="That of its run.")
    path: str
    began: str
    source: Source
    robot: str
    groups: list[str] | None = Field(default=None, description="Those that it commanded.")
    status: EpisodeStatus
    duration: float
    task: str
    goal: list[float] | None = None
    hindsight: Label | None = Field(default=None, description="What a run that did not succeed measurably achieved.")
    plan_id: str | None = None
    cameras: list[str] | None = None
    violations: list[Violation] | None = None
    lost: str | None = Field(default=None, description="Why its tail is missing.")

    @classmethod
    def of(cls, path: Path, summary: Summary) -> Self:
        return cls(
            **summary.model_dump(include={"id", "began", "source", "status", "hindsight", "plan_id", "lost"}),
            path=str(path),
            robot=summary.layout.robot,
            groups=list(summary.groups) or None,
            duration=summary.seconds,
            task=summary.label.task,
            goal=list(summary.label.goal) or None,
            cameras=list(summary.cameras) or None,
            violations=list(summary.violations) or None,
        )


class ListArguments(Arguments):
    limit: int = Field(default=100, ge=1, le=1000)
    offset: int = Field(default=0, ge=0, description="How many of the newest to pass over.")
    status: EpisodeStatus | None = None


class Episodes(Result):
    episodes: list[EpisodeView] = Field(description="The newest that were asked for, in the order of recording.")
    total: int = Field(description="Of any status.")
    used_bytes: int
    limit_bytes: int
    unrecorded: int = Field(description="Runs that left no episode, since the stack started.")
    warnings: list[str] | None = None


def _listed(store: EpisodeStore, recorder: RecorderStatus, asked: ListArguments) -> Episodes:
    files, warnings = store.files(), [recorder.problem] if recorder.problem else []
    found: list[EpisodeView] = []
    for path in reversed(files):
        try:
            summary = read_summary(path)
            found += [EpisodeView.of(path, summary)] if asked.status in (None, summary.status) else []
        except ConfigError as error:
            warnings.append(str(error))
        if len(found) == asked.offset + asked.limit:
            break
    counts = recorder.model_dump(exclude={"problem"})
    return Episodes(episodes=found[asked.offset :][::-1], total=len(files), warnings=warnings or None, **counts)


@tool("List episodes", "reads")
async def list_episodes(session: Session, arguments: ListArguments) -> Episodes:
    """The recorded runs, refused ones too: what each was asked to do, how it ended, and in hindsight what it did."""
    return await asyncio.to_thread(_listed, *await _flushed(session), arguments)


class ExportArguments(GroupArguments):
    root: PathText = Field(description="A new folder. A relative one is where LeRobot's commands run.")
    episodes: list[Text] | None = Field(default=None, min_length=1, max_length=3000, description="Ids. Default: all.")
    hindsight: bool = Field(
        default=True,
        description="Relabel stopped and failed runs with what they achieved. Otherwise they are left out, "
        "or keep their own label if named in `episodes`.",
    )
    fps: int = Field(default=DEFAULT_FPS, ge=1, le=MAX_FPS)
    cameras: bool = Field(default=True, description="Include the cameras that every episode has.")
    repo_id: Text = "local/mcp_robot"


class Export(JobView):
    root: str = ""
    repo_id: str = ""
    episodes: int = 0
    cameras: tuple[str, ...] = ()
    skipped: dict[str, str] = Field(default_factory=dict, description="The newest that are left out, and why.")


@tool("Export a LeRobot dataset", "adds", fits=has_an_arm)
async def export_dataset(session: Session, arguments: ExportArguments) -> Export:
    """Starts a job that writes episodes as a LeRobot dataset; wait_for its job_id. A frame has observation.state,
    action, and the tool's goal in observation.environment_state. Refused runs are never exported."""
    workbench, layout = session.lerobot, Layout.of(session.node.robot.chosen_group(arguments.group, "be exported"))
    environment, root = workbench.environment, workbench.places.writable(arguments.root)
    export.require_vacant(root)
    store, _ = await _flushed(session)
    chosen, skipped = await asyncio.to_thread(select, store, layout, arguments.episodes, arguments.hindsight)
    order = export.Order(
        home=session.node.settings.home,
        root=str(root),
        repo_id=require_repo_id(arguments.repo_id),
        layout=layout,
        episodes=tuple(arguments.episodes) if arguments.episodes else None,
        python=str(environment.python),
        checkout=str(environment.checkout) if environment.checkout else None,
        **arguments.model_dump(include={"hindsight", "fps", "cameras"}),
    )
    argv = [sys.executable, "-P", "-m", export.__name__, order.model_dump_json()]
    job = workbench.jobs.start(Invocation(argv, workbench.operator.work_folder, os.environ), _EXPORT_SECONDS)
    left_out = dict(list(skipped.items())[-_MOST_SKIPS_LISTED:])
    contents = {
        "episodes": len(chosen),
        "cameras": shared_cameras(chosen) if order.cameras else (),
        "skipped": left_out,
    }
    return Export.of(job).model_copy(update={"root": str(root), "repo_id": order.repo_id, **contents})
