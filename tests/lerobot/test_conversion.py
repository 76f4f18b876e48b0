"""Datasets of an older format, and of another."""

import json
import shutil

import pytest

from tests.support.checkpoints import in_lerobot
from tests.support.stack import codes_of

pytestmark = pytest.mark.long
WAITING = {"background": False, "timeout_seconds": 1500}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    in_lerobot("make_v21", folder / "v21", folder / "demo.hdf5")
    return folder


def contents(root):
    return {file.relative_to(root): file.read_bytes() for file in root.rglob("*") if file.is_file()}


def test_v21_converts_and_loads_and_the_original_is_kept(server, agent, made, tmp_path):
    root = shutil.copytree(made / "v21", tmp_path / "my data")
    # LeRobot's own converter would delete each of these.
    bystanders = [shutil.copytree(made / "v21", tmp_path / f"my data{suffix}") for suffix in ("_old", "_v30")]
    call = {"repo_id": "a/b", "root": str(root), **WAITING}
    assert codes_of(agent("lerobot_convert_dataset_to_latest_format", **call, push_to_hub=True)) == {"not_permitted"}
    assert "Move it away" in agent("lerobot_convert_dataset_to_latest_format", **call)["violations"][0]["message"]
    assert contents(root) == contents(bystanders[0]) == contents(made / "v21")
    shutil.rmtree(bystanders[0])
    agent.do("lerobot_convert_dataset_to_latest_format", **call)
    assert [contents(folder) for folder in bystanders] == [contents(made / "v21")] * 2 and len(
        list(tmp_path.iterdir())
    ) == 3
    assert agent("lerobot_inspect_dataset_metadata", repo_id="a/b", root=str(root))["codebase_version"] == "v3.0"
    frames = in_lerobot("read_dataset", root)["frames"]
    expected = [[step, episode] for episode, length in enumerate((10, 14)) for step in range(length)]
    assert [frame["observation.state"] for frame in frames] == expected and {frame["task"] for frame in frames} == {
        "wave"
    }
    shades = [255 * frame["observation.images.top"][0] for frame in frames]
    assert shades == pytest.approx([15 * step for step, _ in expected], abs=4) and not server.hub.requests


def test_forge_reads_and_converts_hdf5_but_writes_over_nothing(agent, made, tmp_path):
    source, output = str(made / "demo.hdf5"), tmp_path / "converted"
    found = json.loads((text := agent.do("lerobot_forge_inspect", path=source, **WAITING)["stdout"])[text.index("{") :])
    assert (found["format"], found["num_episodes"]) == ("hdf5", 1)
    call = {"source": source, "output": str(output), "fps": 10, "robot_type": "toy", **WAITING}
    agent.do("lerobot_forge_convert", **call)
    assert agent("lerobot_inspect_dataset_metadata", repo_id="a/b", root=str(output))["total_frames"] == 14
    assert codes_of(agent("lerobot_forge_convert", **call)) == {"not_permitted"}
