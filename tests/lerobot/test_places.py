"""No job writes to the stack's own files, or destroys what it was not given."""

import json
import re
import shutil

import pytest

from mcp_robot.contracts.violations import Refusal
from mcp_robot_lerobot.operator import Operator
from mcp_robot_lerobot.places import Places
from tests.lerobot.test_conversion import WAITING, contents
from tests.support.checkpoints import in_lerobot
from tests.support.core import ROOT
from tests.support.stack import codes_of

pytestmark = pytest.mark.long


def test_nothing_that_the_manual_lists_in_a_home_can_be_named_as_an_output(tmp_path):
    table = (ROOT / "docs" / "architecture.md").read_text().partition("| File | Holds |")[2]
    names = {name for cell in re.findall(r"^\| (`.*?`) \|", table, re.M) for name in re.findall("`(.*?)/?`", cell)}
    assert {"emergency_stop", "lerobot.yaml", "streams"} < names
    (home := tmp_path / "home").mkdir()
    (tmp_path / "other" / "runtime").mkdir(parents=True)
    (tmp_path / "other" / "runtime" / "doorway.lock").touch()
    (tmp_path / "link").symlink_to(home)
    places = Places(Operator.of(home), None)
    for name in names - {"lerobot"}:
        for text in (f"../{name}", f"../{name}/inside", f"../../link/{name}", f"../../other/{name}"):
            with pytest.raises(Refusal, match="own files"):
                places.writable(text)
    assert [places.writable(text) for text in ("logs", "../my data")] == [home / "lerobot" / "logs", home / "my data"]


def test_an_edit_in_place_never_deletes_an_earlier_original(agent, tmp_path):
    in_lerobot("make_v21", root := tmp_path / "data", tmp_path / "demo.hdf5")
    agent.do("lerobot_convert_dataset_to_latest_format", repo_id="a/b", root=str(root), **WAITING)
    original, converted = contents(tmp_path / "data_old"), contents(root)
    operation = {"type": "delete_episodes", "episode_indices": [0]}
    options = {"repo_id": "a/b", "root": str(root), "new_root": str(root), "operation": operation}
    refused = agent("lerobot_run_command", command="edit-dataset", options=options, **WAITING)
    assert codes_of(refused) == {"not_permitted"} and "new_root" in refused["violations"][0]["message"]
    assert (contents(tmp_path / "data_old"), contents(root)) == (original, converted)
    shutil.move(tmp_path / "data_old", tmp_path / "kept")
    agent.do("lerobot_run_command", command="edit-dataset", options=options, **WAITING)
    assert agent("lerobot_inspect_dataset_metadata", repo_id="a/b", root=str(root))["total_frames"] == 14
    assert contents(tmp_path / "data_old") == converted


CARELESS = """
import json, os, shutil, sys
from pathlib import Path

named = Path(sys.argv[1].partition("=")[2])
beside, refused = Path(f"{named}_old"), []
Path("own").write_text("first")
for name, act in {
    "delete beside": lambda: shutil.rmtree(beside),
    "unlink beside": lambda: (beside / "file").unlink(),
    "overwrite": lambda: (beside / "file").write_text("new"),
    "replace": lambda: os.replace("own", beside / "file"),
    "delete earlier": lambda: shutil.rmtree("earlier"),
    "latch": lambda: os.mkdir("../emergency_stop"),
    "settings": lambda: open("../lerobot.yaml", "a"),
    "move logs": lambda: os.rename("../logs", "taken"),
    "in the named": lambda: (named / "file").write_text("new"),
    "its own": lambda: (Path("own").write_text("second"), os.remove("own")),
}.items():
    try:
        act()
    except PermissionError:
        refused.append(name)
print(json.dumps(refused))
"""


def test_a_path_that_a_job_derives_is_judged_in_its_process(server, example, tmp_path):
    files = [tmp_path / "out" / "file", tmp_path / "out_old" / "file", server.home / "lerobot/earlier/file"]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("old")
    done = example(CARELESS, options={"output_dir": str(tmp_path / "out")}, **WAITING)
    losses = ["delete beside", "unlink beside", "overwrite", "replace", "delete earlier"]
    assert json.loads(done["stdout"]) == [*losses, "latch", "settings", "move logs"]
    assert [file.read_text() for file in files] == ["new", "old", "old"]
