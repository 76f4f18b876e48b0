"""Which LeRobot is used, and what it offers."""

import json
import os
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from mcp_robot_lerobot import guard
from mcp_robot_lerobot.environment import WORKERS
from mcp_robot_lerobot.install import pinned_version
from tests.lerobot.conftest import serving
from tests.support.checkpoints import LEROBOT
from tests.support.stack import codes_of, eventually

pytestmark = pytest.mark.long
TOOLS = """server_config find_lerobot_roots use_lerobot_root install_or_update_lerobot capabilities list_commands
list_examples build_command command_help run_command run_example job_status job_logs cancel_job list_jobs
inspect_dataset_metadata inspect_policy_repo convert_dataset_to_latest_format forge_inspect forge_convert
hf_search_datasets"""


def test_alone_the_toolset_lists_its_tools_and_starts_no_robot(server, agent):
    tools = agent.portal.call(agent.client.list_tools).tools
    assert {tool.name for tool in tools} == {f"lerobot_{name}" for name in TOOLS.split()}
    for tool in tools:
        jsonschema.Draft202012Validator.check_schema(tool.input_schema)
    assert not (server.home / "runtime" / "stack.json").exists()


def test_capabilities_are_those_of_the_installed_release(agent):
    found = agent("lerobot_capabilities")
    assert (found["version"], found["dataset_format_version"]) == (pinned_version("lerobot"), "v3.0")
    assert {command["name"] for command in found["commands"]} == {
        f.name for f in LEROBOT.python.parent.glob("lerobot-*")
    }
    assert any(entry.startswith("datasets") for entry in found["extras"]["dataset"])
    names = {registry: {item["name"] for item in items} for registry, items in found["registries"].items()}
    assert "so101_follower" in names["RobotConfig"] and "normalizer_processor" in names["ProcessorStepRegistry"]
    assert agent("lerobot_list_commands")["commands"]["train"] == "lerobot-train"
    shown = agent("lerobot_command_help", command="train", options={"policy": {"type": "act"}}, timeout_seconds=1500)
    assert shown["returncode"] == 0 and "--policy.chunk_size" in shown["stdout"]
    choices = shown["stdout"].partition("--policy.type {")[2].partition("}")[0]
    assert set(choices.split(",")) == names["PreTrainedConfig"]


def test_a_checkout_is_used_only_from_an_allowed_folder(server, checkout, tmp_path):
    (checkout / "examples" / "dataset").mkdir(exist_ok=True)
    (checkout / "examples" / "dataset" / "load.py").touch()
    with serving(tmp_path, server.hub) as agent:
        (found,) = agent("lerobot_find_lerobot_roots", search_roots=[str(checkout.parent)])["result"]
        assert (found["path"], found["allowed"], found["active"]) == (str(checkout), False, False)
        refused = agent("lerobot_use_lerobot_root", root=str(checkout))
        assert codes_of(refused) == {"not_permitted"} and str(tmp_path / "lerobot.yaml") in str(refused)
        (tmp_path / "lerobot.yaml").write_text(json.dumps({"allowed_folders": [str(checkout.parent)]}))
        assert agent("lerobot_use_lerobot_root", root=str(checkout))["lerobot_version"] == "9.9.9"
        assert agent("lerobot_capabilities")["extras"] == {"pusht": ["gym-pusht"]}
        assert agent("lerobot_list_examples", category="dataset")["result"] == [
            {"path": "dataset/load.py", "category": "dataset", "name": "load"}
        ]
        assert codes_of(agent("lerobot_build_command", command="novel")) == {"not_permitted"}
        (tmp_path / "lerobot.yaml").write_text("allow: [everything]")
        assert "line 1: allow: " in agent("lerobot_capabilities")["violations"][0]["message"]


def test_without_an_environment_the_tools_name_the_command_and_install_nothing(server, tmp_path):
    with serving(tmp_path, server.hub, MCP_ROBOT_MANAGED_LEROBOT=str(tmp_path / "none")) as agent:
        assert agent("lerobot_server_config")["available"] is False
        for tool, arguments in (("capabilities", {}), ("run_command", {"command": "info"}), ("hf_search_datasets", {})):
            (violation,) = agent(f"lerobot_{tool}", **arguments)["violations"]
            assert violation["code"] == "unavailable" and violation["message"].endswith("run setup --lerobot")
    assert not (tmp_path / "none").exists()


def test_installing_what_is_installed_changes_nothing(agent):
    before = LEROBOT.site_packages[-1].stat().st_mtime_ns
    job = agent("lerobot_install_or_update_lerobot")
    assert eventually(lambda: agent("lerobot_job_status", job_id=job["job_id"])["finished_at"], "the job", 1500)
    assert agent("lerobot_job_status", job_id=job["job_id"])["state"] == "succeeded"
    assert LEROBOT.site_packages[-1].stat().st_mtime_ns == before


def test_discovery_needs_only_the_source(tmp_path):
    """This Python has none of LeRobot's dependencies. LEROBOT_UPSTREAM names a checkout to try in its place."""
    upstream = os.environ.get("LEROBOT_UPSTREAM")
    if not upstream:
        for entry in LEROBOT.site_packages[-1].glob("lerobot*"):
            (tmp_path / entry.name).symlink_to(entry)
    variables = {"PYTHONPATH": str(Path(upstream) / "src" if upstream else tmp_path)}
    found = json.loads(subprocess.check_output([sys.executable, "-S", "-P", WORKERS / "discover.py"], env=variables))
    commands = {command["shorthand"]: command["uses_draccus"] for command in found["commands"]}
    assert commands["train"] and not commands["info"]
    # The guard goes by these names. 0.6.1 has all but the one.
    assert commands.keys() >= {*guard.HARMLESS, *guard.DRIVE_A_ROBOT} - {"score"}
    assert found["dataset_format_version"] == "v3.0" and "dataset" in found["extras"]
    assert "act" in {item["name"] for item in found["registries"]["PreTrainedConfig"]}
    assert {"rename_map", "normalization_mapping"} <= set(found["mappings"]) and "policy" not in found["mappings"]
    assert {"policy", "job", "trackio"} <= set(found["training_fields"])
