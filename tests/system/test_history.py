"""history and show, on the journal of a running stack."""

import json
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest

from tests.support.episodes import episode_of

OPTIONS = ("--pace", 0)
MARKUP = '<img src=x onerror="a()">&amp;'


class Page(HTMLParser):
    def __init__(self, stack, key):
        super().__init__()
        self.tags, self.text, self.charts = set(), "", {}
        done = stack.operator("show", key)
        assert done.returncode == 0, done.stderr
        self.feed(Path(done.stdout.strip()).read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        attributes = dict(attributes)
        assert not {"src", "href"} & set(attributes)
        if tag == "svg":
            self.charts.setdefault(attributes["aria-label"], []).append(lines := {})
            self._lines = lines
        elif tag == "polyline":
            points = np.array([point.split(",") for point in attributes["points"].split()], float)
            self._lines.setdefault(attributes["class"], []).append(points)

    def handle_data(self, data):
        self.text += data


def test_a_run_is_listed_and_shown_with_its_tiers_and_its_motion_against_the_limits(stack, agent):
    agent.do("add_object", name=MARKUP, shape="sphere", size=[0.02], position=[-0.6, 0.0, 0.9])
    done = agent.do("move_to_joints", positions={"panda_joint1": 1.0})
    episode_of(agent, done)
    refused = agent("submit_task", instruction=f"juggle\x1b[2J\n</title><script>{MARKUP}")

    listed = json.loads(stack.operator("history", "--json", "--limit", "2").stdout)
    assert [(row["id"], row["status"]) for row in listed] == [(done["id"], "succeeded"), (refused["id"], "rejected")]
    lines = stack.operator("history", "--limit", "2").stdout.splitlines()
    assert len(lines) == 3 and "\x1b" not in lines[2] and lines[2].endswith("[unknown_instruction]")

    page = Page(stack, done["plan_id"][:10])
    tiers = "World", "Decomposer", "Planner", "Encoder", "Mapper", "Verifier", "Adapter"
    assert all(part in page.text for part in (*tiers, MARKUP, "velocity_limit", done["command_digest"]))
    followed, certified = page.charts["panda_joint1, rad"]
    for chart, kind in ((followed, "measured"), (followed, "commanded"), (certified, "commanded")):
        lower, upper = (line[0, 1] for line in chart["limit"])
        angles = np.interp(chart[kind][0][[0, -1], 1], (upper, lower), (2.8973, -2.8973))
        np.testing.assert_allclose(angles, (0.0, 1.0), atol=0.01)

    page_of_refusal = Page(stack, refused["id"])
    assert f"</title><script>{MARKUP}" in page_of_refusal.text and "unknown_instruction" in page_of_refusal.text
    assert not {"script", "img"} & (page.tags | page_of_refusal.tags)


def test_a_refused_trajectory_is_drawn_beyond_the_limit_that_it_breaks(stack, agent):
    start, names = agent.joints(), [f"panda_joint{number}" for number in range(1, 8)]
    points = [{"time_from_start": 0, "positions": start}, {"time_from_start": 0.2, "positions": [1.0, *start[1:]]}]
    refused = agent("follow_trajectory", joint_names=names, points=points)
    (chart,) = Page(stack, refused["id"]).charts["panda_joint1, rad/s"]
    lower, upper = (line[0, 1] for line in chart["limit"])
    peak = 2.175 * (lower + upper - 2 * chart["asked"][0][:, 1].min()) / (lower - upper)
    assert peak == pytest.approx(refused["violations"][0]["value"], rel=0.01) and peak > 7


def test_show_names_a_wrong_id_and_overwrites_nothing(stack, agent, tmp_path):
    planned, mine = agent("submit_task", instruction="pick up the egg"), tmp_path / "mine.html"
    mine.write_text("mine")
    for arguments, cause in ((["' OR 1 --"], "no plan or run"), ([planned["plan_id"], "--output", mine], "exists")):
        done = stack.operator("show", *arguments)
        assert done.returncode == 2 and cause in done.stderr
    assert mine.read_text() == "mine" and "As certified" in Page(stack, planned["plan_id"]).text
