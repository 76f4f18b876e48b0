"""Replays every plan and controller run of one home folder."""

import sqlite3
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from mcp_robot.contracts.calls import Run
from mcp_robot.contracts.control import Controller
from mcp_robot.contracts.execution import Plan, RunResult
from mcp_robot.contracts.violations import Refusal
from mcp_robot.controllers.recording import entries_of, recordings
from mcp_robot.history.provenance import Provenance, Remapping, Setup
from mcp_robot.history.replay import archive
from mcp_robot.history.replay.findings import ReplayResult, changes_since
from mcp_robot.history.replay.plans import Difference, first_difference
from mcp_robot.history.replay.streams import Played, Player
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.planning.local import local_pipeline
from mcp_robot.planning.pipeline import BUILT_IN, Pipeline

_NO_SETUP = "the journal does not say what it was made with"


@dataclass(frozen=True)
class _ControllerRun:
    subject: str
    controller: Controller
    digest: str | None
    setup: Setup


def _unreadable(subject: str, error: Exception) -> ReplayResult:
    return ReplayResult(subject, "differs", f"it is damaged: {archive.damage(error)}", "journal")


class Replay:
    """Replays the journal of one home folder.

    `with_policies` makes a pipeline that can run a plan's policies, or refuses if they cannot be loaded.
    """

    def __init__(
        self,
        home: Path,
        bodies_for: Callable[[Setup], CollisionModel],
        with_policies: Callable[[Setup, Plan], Pipeline],
    ) -> None:
        self._home, self._bodies_for, self._with_policies = home, bodies_for, with_policies

    def findings(self) -> Iterator[ReplayResult]:
        with archive.opened(self._home) as database:
            for plan_id, plan, made_with in database.execute(archive.PLANS):
                yield self._plan(f"plan {plan_id}", plan, made_with)
            for run_id, detail in database.execute(archive.REMAPPINGS):
                yield self._remapping(f"chunk mapped again in run {run_id}", detail)
            yield from self._controller_runs(database)
            for (run_id,) in database.execute(archive.POLICY_RUNS):
                yield ReplayResult(f"policy run {run_id}", "skipped", "its chunks depend on torch, and on the clock")

    def _judged(self, subject: str, setup: Setup, difference: Difference | None, detail: str) -> ReplayResult:
        changes = changes_since(setup, self._bodies_for(setup).digest)
        if difference is None:
            return ReplayResult(subject, "same", detail, changes=changes)
        tier, detail = difference
        is_a_fault = setup.is_of_this_release or tier == "journal"
        return ReplayResult(subject, "differs" if is_a_fault else "other_release", detail, tier, changes)

    def _plan(self, subject: str, plan_text: str, made_with_text: str) -> ReplayResult:
        if not made_with_text.startswith("{"):
            return ReplayResult(subject, "skipped", _NO_SETUP)
        try:
            plan, made_with = Plan.model_validate_json(plan_text), Provenance.model_validate_json(made_with_text)
        except ValidationError as error:
            return _unreadable(subject, error)
        if (setup := made_with.setup).mapper != BUILT_IN:
            return ReplayResult(subject, "skipped", f"{setup.mapper} searches by the clock")
        pipeline = local_pipeline(self._bodies_for(setup), setup.seed)
        if any(step.policy for step in plan.request.steps):
            try:
                pipeline = self._with_policies(setup, plan)
            except Refusal as refused:
                return ReplayResult(subject, "skipped", f"its policy cannot be loaded: {refused}")
        return self._judged(subject, setup, first_difference(pipeline, plan, made_with), f"{len(plan.chunks)} chunks")

    def _remapping(self, subject: str, detail: str) -> ReplayResult:
        if not detail.startswith('{"setup"'):
            return ReplayResult(subject, "skipped", _NO_SETUP)
        try:
            remapping = Remapping.model_validate_json(detail)
        except ValidationError as error:
            return _unreadable(subject, error)
        if (setup := remapping.setup).mapper != BUILT_IN:
            return ReplayResult(subject, "skipped", f"{setup.mapper} searches by the clock")
        again = local_pipeline(self._bodies_for(setup), setup.seed).map_motion(remapping.call)
        is_same = again.model_dump_json() == remapping.mapped.model_dump_json()
        difference = None if is_same else ("mapper", "the motion is not the journal's")
        count = len(remapping.call.chunks)
        return self._judged(subject, setup, difference, f"{count} chunk{'s' * (count > 1)}")

    def _controller_runs(self, database: sqlite3.Connection) -> Iterator[ReplayResult]:
        runs: dict[str, _ControllerRun] = {}
        for run_id, call, result, detail in database.execute(archive.CONTROLLER_RUNS):
            subject = f"controller run {run_id}"
            if detail is None:
                yield ReplayResult(subject, "skipped", _NO_SETUP)
                continue
            try:
                controller, made_with = Run.model_validate_json(call).controller, Provenance.model_validate_json(detail)
                if controller is None:
                    raise ValueError("its call has no controller")
                digest = result and RunResult.model_validate_json(result).command_digest
                runs[made_with.recording] = _ControllerRun(subject, controller, digest, made_with.setup)
            except ValueError as error:
                yield _unreadable(subject, error)
        player = Player(lambda key: self._bodies_for(runs[key].setup), {k: run.controller for k, run in runs.items()})
        for path in recordings(self._home):
            try:
                player.play(entries_of(path))
            except (OSError, ValueError) as error:
                yield _unreadable(f"recording {path.name}", error)
        for key, run in runs.items():
            yield self._controller_run(run, player.played.get(key))

    def _controller_run(self, run: _ControllerRun, played: Played | None) -> ReplayResult:
        if played is None:
            return ReplayResult(run.subject, "skipped", "no recording reaches its first tick")
        difference = played.difference
        if not difference and played.digest is None:
            return ReplayResult(
                run.subject, "skipped", f"its recording ends early; the {played.ticks} ticks there agree"
            )
        if not difference and run.digest not in (None, played.digest):
            difference = "filter", f"the commands' digest is {played.digest}, and the journal has {run.digest}"
        return self._judged(run.subject, run.setup, difference, f"{played.ticks} ticks")
