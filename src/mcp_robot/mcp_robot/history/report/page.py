"""Renders one plan or run as an HTML page that needs no other file, no script and no network."""

from pathlib import Path
from xml.etree.ElementTree import Element, tostring

import numpy as np

from mcp_robot.contracts.execution import Plan, RunResult
from mcp_robot.contracts.violations import Refusal
from mcp_robot.errors import ConfigError
from mcp_robot.history.report import motion
from mcp_robot.history.report.markup import table, tag
from mcp_robot.history.report.records import RunRecord
from mcp_robot.history.report.tiers import facts, tiers_of
from mcp_robot.learning.episodes.episode_store import EpisodeStore, id_of
from mcp_robot.learning.episodes.tracks import Unusable
from mcp_robot.model.robot import RobotModel


def _result(result: RunResult) -> list[Element]:
    parts = []
    if result.violations:
        rows = [(v.code, v.message, facts(v, without={"code", "message"})) for v in result.violations]
        parts += [tag("h3", "Violations"), table(("Code", "Message", "Figures"), rows)]
    if result.outcomes:
        summaries = {chunk.chunk_id: chunk.summary for chunk in result.chunks}
        outcomes = [
            (summaries.get(o.chunk_id, o.chunk_id), o.status, facts(o, {"tracking_error", "stop_method", "replanned"}))
            for o in result.outcomes
        ]
        parts += [tag("h3", "Adapter"), table(("Step", "Outcome", "Measured"), outcomes)]
    for title, report in (
        ("Rehearsal", result.rehearsal),
        ("Controller", result.controller),
        ("Policy", result.policy),
    ):
        parts += [tag("h3", title), tag("p", facts(report, without={"trace"}))] if report else []
    return parts


def _recording(episode: Path | None, robot: RobotModel) -> list[Element]:
    if episode is None:
        return [tag("p", "It has no episode, so there is nothing measured to draw.")]
    try:
        return motion.followed(episode, robot)
    except (Unusable, ConfigError) as error:
        return [tag("p", f"Its episode cannot be drawn: {error}")]


def _refused_trajectory(record: RunRecord, robot: RobotModel) -> list[Element]:
    """Returns the charts of a refused trajectory if it was the first step. No later step's start was measured."""
    steps = record.call.request.steps if record.call.request else ()
    state = record.result.state if record.result else None
    group = next((group for group in robot.arms if state and state.joint_names == group.joint_names), None)
    if not (steps and steps[0].trajectory and state and group):
        return []
    try:
        return [tag("h3", "As asked"), *motion.refused(steps[0].trajectory, np.array(state.positions), group)]
    except Refusal:
        return []


def _certified(plan: Plan, robot: RobotModel) -> list[Element]:
    """Returns the charts of each arm that the plan commands, if the profile still has the same joints."""
    joints = {state.group: state.joint_names for state in plan.snapshot.states}
    commanded = {chunk.action.group for chunk in plan.chunks}
    arms = [group for group in robot.arms if group.key in commanded and joints.get(group.key) == group.joint_names]
    return [tag("h3", "As certified"), *(part for arm in arms for part in motion.certified(plan, arm))] if arms else []


def _run(record: RunRecord, episode: Path | None, robot: RobotModel | None) -> list[Element]:
    result, cached = record.result, record.cached
    parts = [
        tag("h2", "Run: ", tag("span", record.status + ", from an earlier run" * cached, class_=record.status)),
        tag("p", f"{record.run_id}, at {record.began}, for {record.call.owner or 'an unnamed client'}"),
        *[tag("p", record.step)] * bool(record.step),
        *(tag("p", damage, class_="failed") for damage in record.damage),
    ]
    for question, answer in record.questions:
        verdict = f"{'Approved' if answer.approved else 'Declined'} by {answer.by}" if answer else "Not answered"
        parts.append(tag("details", tag("summary", verdict), tag("pre", question.text)))
    if controller := record.call.controller:
        code = tag("pre", controller.code), tag("pre", controller.parameters.decode(errors="replace"))
        parts.append(tag("details", tag("summary", f"Code and parameters, for {controller.interface}"), *code))
    parts += _result(result) if result else []
    if robot and not cached and record.status in ("succeeded", "stopped", "failed"):
        parts += [tag("h3", "Commanded and measured"), *_recording(episode, robot)]
    if robot and record.status == "rejected":
        parts += _refused_trajectory(record, robot)
    return parts


def page_of(home: Path, records: list[RunRecord], robot: RobotModel | None, remark: str = "") -> str:
    """Returns the page's HTML, with the `remark` at its top. Without a `robot` it has no charts."""
    episodes, last = {id_of(path): path for path in EpisodeStore(home).files()}, records[-1]
    body = [tag("h1", last.whole_task), *[tag("p", remark, class_="failed")] * bool(remark)]
    body += [tag("p", f"{last.setup.name}, {last.setup.mode} mode, {last.setup.code}")] if last.setup else []
    for record in records:
        body += _run(record, episodes.get(record.run_id), robot)
    if plan := last.plan:
        body += [tag("h2", "Plan"), tag("p", f"{plan.plan_id}, with commands of digest {plan.command_digest}")]
        body += tiers_of(plan)
        body += _certified(plan, robot) if robot else []
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", http_equiv="Content-Security-Policy", content="default-src 'none'; style-src 'unsafe-inline'"),
        tag("meta", name_="viewport", content="width=device-width, initial-scale=1"),
        tag("title", last.whole_task),
        tag("style", Path(__file__).with_suffix(".css").read_text(encoding="utf-8")),
    )
    return "<!doctype html>\n" + tostring(tag("html", head, tag("body", *body), lang="en"), "unicode", method="html")
