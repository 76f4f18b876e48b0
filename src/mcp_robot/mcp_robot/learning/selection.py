"""Selects the episodes that are demonstrations, and the label of each."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from mcp_robot.contracts.violations import refusal
from mcp_robot.errors import ConfigError
from mcp_robot.learning.episodes.episode_store import EpisodeStore, id_of
from mcp_robot.learning.episodes.files import read_summary
from mcp_robot.learning.episodes.summary import Summary
from mcp_robot.learning.episodes.tracks import Unusable
from mcp_robot.learning.labels import Label
from mcp_robot.learning.layout import Layout


@dataclass(frozen=True)
class Demonstration:
    path: Path
    summary: Summary
    label: Label


def _label(summary: Summary, hindsight: bool, was_named: bool) -> Label:
    if summary.status == "rejected":
        raise Unusable("it was refused, so nothing moved")
    if summary.lost or summary.status == "interrupted":
        raise Unusable(f"its tail is lost. {summary.lost or ''}".strip())
    if summary.status != "succeeded" and hindsight:
        if summary.hindsight is None:
            raise Unusable(f"it {summary.status} and achieved nothing that was measured")
        return summary.hindsight
    if summary.status != "succeeded" and not was_named:
        raise Unusable(f"it {summary.status}, and hindsight is off")
    if not summary.label.goal:
        raise Unusable("it had no goal, and hindsight has given it none")
    return summary.label


def _require_layout(summary: Summary, layout: Layout) -> None:
    if summary.later_groups:
        raise Unusable(f"it commanded {' and '.join(summary.groups)}, and a dataset holds only one group")
    # A refused run commanded no group, so its layout says only which robot it is of.
    is_of_the_robot = summary.layout.robot == layout.robot
    if summary.layout != layout and not (is_of_the_robot and summary.status == "rejected"):
        whose = f"group, {summary.group}" if is_of_the_robot and summary.group else f"robot, {summary.layout.robot}"
        raise Unusable(f"it is of another {whose}")


def select(
    store: EpisodeStore, layout: Layout, ids: Sequence[str] | None, hindsight: bool
) -> tuple[list[Demonstration], dict[str, str]]:
    """Returns the demonstrations, and by id the reason why each other episode is skipped.

    Without `hindsight`, an episode that did not succeed is used only if `ids` names it, and keeps its own label.
    """
    chosen, skipped = [], {}
    for path in store.files() if ids is None else store.named(ids):
        try:
            summary = read_summary(path)
            _require_layout(summary, layout)
            chosen.append(Demonstration(path, summary, _label(summary, hindsight, ids is not None)))
        except (Unusable, ConfigError) as why:
            skipped[id_of(path)] = str(why)
    if not chosen:
        reasons = "".join(f" {episode}: {why}." for episode, why in list(skipped.items())[-5:])
        raise refusal("malformed", f"There is no episode to export.{reasons or ' Move the robot first.'}")
    return chosen, skipped


def shared_cameras(demonstrations: Sequence[Demonstration]) -> tuple[str, ...]:
    return tuple(sorted(set.intersection(*(set(entry.summary.cameras) for entry in demonstrations))))
