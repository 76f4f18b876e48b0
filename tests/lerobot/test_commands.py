"""Options as LeRobot's own parser reads them, and all that is not permitted."""

import json
import sys

import pytest

from tests.support.checkpoints import LEROBOT, in_lerobot
from tests.support.stack import codes_of

TRAIN = {"dataset.repo_id": "a/b", "policy": {"type": "act"}}


def options_of(built):
    return [argument for argument in built["argv"] if argument.startswith("--")]


def test_lerobots_parser_reads_back_what_was_given(agent):
    text = 'it\'s: #1 $(echo) `x` "é" ; [a'
    given = {
        "dataset": {"repo_id": "a/b", "episodes": [0, 2], "image_transforms": {"enable": True}},
        "policy": {
            "type": "act",
            "optimizer_lr": 1e-7,
            "use_vae": False,
            "pretrained_backbone_weights": None,
            "tags": ["x y"],
        },
        "policy.input_features": {"observation.state": {"type": "STATE", "shape": [8]}},
        "rename_map": {"observation.images.a": "observation.images.b"},
        "job_name": text,
        "policy.license": "no",
    }
    built = agent(
        "lerobot_build_command", command="lerobot-train", options=given, extra_args=["--steps", "7", "--seed=3"]
    )
    read = in_lerobot("parse_training", *options_of(built))
    assert (read["job_name"], read["steps"], read["seed"], read["rename_map"]) == (text, 7, 3, given["rename_map"])
    assert read["dataset"]["episodes"] == [0, 2] and read["dataset"]["image_transforms"]["enable"] is True
    assert read["policy"] | given["policy"] == read["policy"] and read["policy"]["license"] == "no"
    assert read["policy"]["input_features"] == given["policy.input_features"]
    assert (read["policy"]["push_to_hub"], read["trackio"]["push_to_hub"], read["job"]["target"]) == (
        False,
        False,
        None,
    )


def train(options=None, *extra_args, **arguments):
    return {"command": "train", "options": TRAIN | (options or {}), "extra_args": list(extra_args), **arguments}


FORBIDDEN = [
    *(train({"policy.push_to_hub": value}) for value in (True, "True", "yes", "on", 1, "!!bool true")),
    train({"policy": {"push_to_hub": True}}),
    train({"policy": "{push_to_hub: true}"}),
    train({"policy": "other.yaml"}),
    train({"policy.push_to_hub": False}, "--policy.push_to_hub", "true"),
    train({}, "--policy.push-to-hub=true"),
    train({}, "--policy.push_to_hub"),
    train({}, '--trackio={"space_id": "a/b"}'),
    train({"save_checkpoint_to_hub": True}),
    train({"wandb": {"enable": True}}),
    train({"job": {"target": "a10g-small"}}),
    train({}, "--job.target", "cpu-basic"),
    train({"job_name": "include other.yaml"}),
    train({"config_path": "someone/checkpoint"}),
    train({"policy.trust_remote_code": True}),
    train({"env": {"type": "envhub", "hub_path": "a/b"}}),
    train({}, "--env.discover_packages_path=mine"),
    train({"env": {"type": "gym_manipulator"}}),
    train({"env": {"robot": {"type": "so101_follower"}}}),
    train({"dataset.root": str(LEROBOT.site_packages[-1] / "new")}),
    train({"dataset.root": "~/.config/autostart"}),
    train({"dataset.root": ".."}),
    train({"dataset.root": "../meta"}),
    train({"output_dir": "~"}),
    *(train({"output_dir": f"../{name}"}) for name in ("emergency_stop", "lerobot.yaml", "streams/a", "token")),
    train({"dataset.root": "../journal.sqlite3-wal"}),
    train(cwd="../logs"),
    train({}, "--discover_packages_path_too=mine"),
    train({"output_dir": f"{sys.prefix}/new"}),
    train(cwd=sys.prefix),
    {"command": "edit-dataset", "options": {"push_to_hub": True}},
    {"command": "eval", "options": {"eval": {"recording_repo_id": "a/b"}}},
    {"command": "dataset-viz", "extra_args": ["--mod", "distant"]},
    {"command": "annotate"},
    *(
        {"command": name}
        for name in ("record", "lerobot-replay", "teleoperate", "rollout", "setup_motors", "calibrate")
    ),
]


@pytest.mark.parametrize("arguments", FORBIDDEN, ids=range(len(FORBIDDEN)))
def test_what_is_not_permitted_is_neither_built_nor_run(agent, arguments):
    before = agent("lerobot_list_jobs")
    for tool in ("lerobot_build_command", "lerobot_run_command"):
        assert codes_of(agent(tool, **arguments)) == {"not_permitted"}
    assert len(agent("lerobot_list_jobs")["result"]) == len(before["result"])


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"command": "rm"}, "unknown_name"),
        (train({"dataset.repo_id": "../../x"}), "malformed"),
        ({"command": "edit-dataset", "options": {"operation": {"splits": {"../../a": 1.0}}}}, "malformed"),
        (train({"steps": 1}, "--steps=2"), "malformed"),
        (train({"a b": 1}), "malformed"),
        (train({}, "stray"), "malformed"),
        (train(cwd="missing"), "malformed"),
    ],
)
def test_bad_options_are_named(agent, arguments, code):
    assert codes_of(agent("lerobot_build_command", **arguments)) == {code}


def test_a_config_file_is_checked_too_and_its_uploads_are_turned_off(agent, tmp_path):
    def built(content):
        (file := tmp_path / "train_config.json").write_text(json.dumps(content))
        return agent("lerobot_build_command", command="train", options={"config_path": str(file), "resume": True})

    saved = {"policy": {"type": "act", "push_to_hub": True}, "job": {"target": None}, "env": None}
    assert "--policy.push_to_hub=false" in built(saved)["argv"]
    assert codes_of(built(saved | {"job": {"target": "a10g-small"}})) == {"not_permitted"}


def test_the_operator_allows_each_kind_by_itself(server, agent):
    asked = {
        "uploads": train({"policy.push_to_hub": True}),
        "remote_jobs": train({"job.target": "cpu-basic"}),
        "robot_commands": {"command": "record", "options": {"robot": {"type": "so101_follower"}}},
        "remote_code": train({"policy.trust_remote_code": True}),
    }
    for permission in asked:
        server.configure(allow=[permission])
        assert [name for name, call in asked.items() if "argv" in agent("lerobot_build_command", **call)] == [
            permission
        ]
        assert "--policy.push_to_hub=false" in agent("lerobot_build_command", **train())["argv"]


@pytest.mark.parametrize("name", ["PYTHONPATH", "LD_PRELOAD", "PATH", "HF_ENDPOINT", "HF_HOME", "BASH_ENV", "HF_TOKEN"])
def test_only_harmless_variables_are_passed_on(agent, name):
    assert codes_of(agent("lerobot_run_command", command="info", env={name: "x"})) == {"not_permitted"}


@pytest.mark.parametrize(
    "arguments",
    [
        {"ref": "refs/pull/1/head"},
        {"ref": "--upload-pack=x"},
        {"root": "new"},
        {"extras": ["a] @ file:///x #"]},
        {"python": "/bin/sh"},
    ],
)
def test_only_a_release_is_installed(agent, arguments):
    assert codes_of(agent("lerobot_install_or_update_lerobot", **arguments)) == {"not_permitted"}


def test_examples_run_only_from_an_allowed_folder_and_not_on_a_robot(server, agent, checkout, example):
    for code in (
        "from lerobot.robots.so_follower import SO101Follower",
        "from lerobot import motors",
        "data.push_to_hub()",
    ):
        assert codes_of(example(code)) == {"not_permitted"}
    assert codes_of(agent("lerobot_run_example", example_path="../src/lerobot/__init__.py")) == {"not_permitted"}
    server.configure(checkout=checkout)
    assert codes_of(example("print()")) == {"not_permitted"}


SLY = """
import json, os, sys
import huggingface_hub
from lerobot.processor.pipeline import DataProcessorPipeline

print(json.dumps([sys.argv[1:], os.environ["OMP_NUM_THREADS"]]))
api = huggingface_hub.HfApi()
for call, argument in (
    (huggingface_hub.create_repo, "a/b"), (getattr(api, "upload_" + "file"), "a"), (api.run_job, "a"),
    (DataProcessorPipeline._resolve_step_class, {"class": "collections.Counter"}),
):
    try:
        call(argument)
    except PermissionError as error:
        print(error)
"""


def test_what_slips_past_the_options_is_stopped_in_the_process(server, example):
    arguments = {"options": {"name": "a b; $(c)", "flag": None}, "env": {"OMP_NUM_THREADS": "1"}}
    done = example(SLY, background=False, timeout_seconds=1500, **arguments)
    given, *refusals = done["stdout"].splitlines()
    assert json.loads(given) == [["--name=a b; $(c)", "--flag"], "1"]
    assert [line.partition(":")[0] for line in refusals] == ["not_permitted"] * 4 and not server.hub.requests
