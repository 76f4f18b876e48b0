"""Episodes on a disk that fills up, and under a learner that dies."""

import resource
from contextlib import contextmanager

import numpy as np
import pytest

from mcp_robot.contracts.violations import Refusal
from mcp_robot.errors import ConfigError
from mcp_robot.learning.episodes import files
from mcp_robot.learning.episodes.summary import JOINT_STATES
from mcp_robot.learning.episodes.tracks import Unusable
from mcp_robot.learning.frames import frames_of
from mcp_robot.learning.selection import select
from tests.support.episodes import LAYOUT, Studio, posture


def states_in(path):
    return [message.position[0] for topic, _, message in files.read_messages(path) if topic == JOINT_STATES]


@contextmanager
def no_room_beyond(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_frame_has_the_state_at_its_time_and_the_command_for_the_next(tmp_path):
    studio = Studio(tmp_path)
    studio.begin().move(21).end()
    frames = frames_of(*studio.shelf.files(), *studio.summaries(), 25)
    assert frames.states == pytest.approx(np.array([posture(tick) for tick in range(0, 21, 2)]), abs=1e-12)
    assert frames.actions[:-1] == pytest.approx(np.array([posture(tick + 0.25) for tick in range(2, 21, 2)]), abs=1e-12)


def test_a_gap_in_the_states_is_not_papered_over(tmp_path):
    studio = Studio(tmp_path)
    studio.begin().move(40, unheard=range(10, 30)).end()
    with pytest.raises(Unusable, match=r"gap of 0\.42 s"):
        frames_of(*studio.shelf.files(), *studio.summaries(), 25)


@pytest.mark.parametrize("torn", [0, 7, 300])
def test_a_crash_loses_only_the_tail_and_says_so(tmp_path, torn):
    studio = Studio(tmp_path)
    studio.begin().move(5).end()
    studio.begin().move(30)
    (draft,) = studio.shelf.folder.glob("*.part")
    draft.write_bytes(draft.read_bytes()[: -torn or None])
    Studio(tmp_path).recorder.recover()
    whole, cut = studio.summaries()
    assert (whole.lost, whole.status, cut.status) == (None, "succeeded", "interrupted") and "ended before" in cut.lost
    kept = states_in(studio.shelf.files()[1])
    assert len(kept) >= 29 and kept == pytest.approx([posture(tick + 1)[0] for tick in range(len(kept))])
    assert len(list(studio.shelf.folder.iterdir())) == 2


def test_a_full_disk_loses_only_the_tail_and_says_so(tmp_path):
    studio = Studio(tmp_path).begin().move(10)
    (draft,) = studio.shelf.folder.glob("*.part")
    with no_room_beyond(draft.stat().st_size + 100):
        studio.move(10).end()
    with no_room_beyond(100):
        studio.recorder.recover()
    assert f"{studio.id} has lost its tail" in studio.warnings[0] and "cannot be mended yet" in studio.warnings[1]
    studio.recorder.recover()
    studio.begin().move(5).end()
    cut, later = studio.summaries()
    assert "Writing failed" in cut.lost and len(states_in(studio.shelf.files()[0])) == 10 and later.lost is None


def test_at_the_limit_recording_stops_and_nothing_is_deleted(tmp_path):
    studio = Studio(tmp_path, limit=80_000)
    first = studio.begin().move(5).end()
    studio.begin().move(500).end()
    assert 60_000 < studio.shelf.used_bytes() <= 80_000
    (studio.shelf.folder / "notes").write_bytes(bytes(80_000 - studio.shelf.used_bytes()))
    studio.begin().move(5).end()
    whole, cut = studio.summaries()
    status = studio.recorder.status()
    assert (whole.id, whole.lost) == (first, None) and "--disk-limit" in cut.lost
    assert status.unrecorded == 1 and "not being recorded" in status.problem
    studio.shelf.files()[1].unlink()
    assert studio.begin().move(5).end() == studio.summaries()[-1].id


def test_only_demonstrations_are_selected(tmp_path):
    studio = Studio(tmp_path)
    good, stopped, idle, refused = (
        studio.begin().move(ticks).end(status)
        for ticks, status in ((20, "succeeded"), (20, "stopped"), (0, "failed"), (0, "rejected"))
    )
    (studio.shelf.folder / "0-torn.mcap").write_bytes(studio.shelf.files()[0].read_bytes()[:-50])

    def chosen(ids, hindsight):
        return {entry.summary.id: entry.label.task for entry in select(studio.shelf, LAYOUT, ids, hindsight)[0]}

    assert chosen(None, True) == {good: "turn", stopped: "move the tool to [0.306, 0.025, 0.487]"}
    assert select(studio.shelf, LAYOUT, None, True)[1].keys() == {idle, refused, "torn"}
    assert chosen(None, False) == {good: "turn"}
    assert chosen([stopped, refused], False) == {stopped: "turn"}
    for layout, ids, why in (
        (LAYOUT, [refused], "refused"),
        (LAYOUT, ["x"], "no episode 'x'"),
        (LAYOUT.but(robot="b"), None, "another"),
    ):
        with pytest.raises(Refusal, match=why):
            select(studio.shelf, layout, ids, True)


def test_a_later_format_is_named_and_not_misread(tmp_path, monkeypatch):
    studio = Studio(tmp_path)
    with monkeypatch.context() as later:
        later.setattr(files, "FORMAT_VERSION", 2)
        studio.begin().move(2).end()
    with pytest.raises(ConfigError, match="format 2"):
        studio.summaries()
