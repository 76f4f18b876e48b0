"""The export job, and a policy's worker, with the current release of LeRobot and the oldest."""

import json
import os
import signal
import sys
from contextlib import closing

import numpy as np
import psutil
import pytest

from mcp_robot.contracts.calls import Infer
from mcp_robot.contracts.policy import Policy
from mcp_robot.contracts.violations import Refusal
from mcp_robot.contracts.world import CameraImage
from mcp_robot.learning.frames import frames_of
from mcp_robot.learning.layout import ACTION, GOAL, STATE
from mcp_robot.runtime.determinism import DeterministicRNG
from mcp_robot_lerobot import export
from mcp_robot_lerobot.inference import Policies
from mcp_robot_lerobot.jobs import Invocation, Job
from tests.support.checkpoints import LEROBOT, Variant, in_lerobot
from tests.support.core import bodies_of, snapshot_of
from tests.support.episodes import LAYOUT, Studio, posture
from tests.support.learning import training
from tests.support.stack import eventually

pytestmark = pytest.mark.long
PATIENCE = 1500


def exporting(home, root, environment=LEROBOT):
    choices = {"episodes": None, "hindsight": True, "fps": 25, "cameras": True, "checkout": None}
    order = export.Order(
        home=str(home), root=str(root), repo_id="a/b", layout=LAYOUT, python=str(environment.python), **choices
    )
    return Job(Invocation([sys.executable, "-m", export.__name__, order.model_dump_json()], home, os.environ), PATIENCE)


def exported(*arguments):
    (job := exporting(*arguments)).ended.result(PATIENCE)
    assert job.state == "succeeded", job.stderr.text
    return json.loads(job.stdout.text.splitlines()[-1])


def tables_of(root):
    return [file.read_bytes() for file in sorted(root.glob("data/*/*.parquet"))]


def policies(home):
    return closing(Policies(bodies_of().robot, home, DeterministicRNG(), lambda: None))


def test_a_killed_export_leaves_no_dataset_and_the_next_gives_the_same_frames(tmp_path):
    studio, folder = Studio(tmp_path), tmp_path / "out"
    for _ in range(20):
        studio.begin().move(50).end()
    job = exporting(tmp_path, folder / "killed")
    eventually(lambda: list(folder.glob(".*/dataset/meta/info.json")), "the writing to begin", PATIENCE)
    os.killpg(
        next(child.pid for child in psutil.Process().children() if export.__name__ in child.cmdline()), signal.SIGKILL
    )
    job.ended.result(PATIENCE)
    assert job.state == "failed" and not list(folder.glob("[!.]*"))
    for name in ("first", "second"):
        assert exported(tmp_path, folder / name)["episodes"] == 20
    assert sorted(entry.name for entry in folder.iterdir()) == ["first", "second"]
    assert tables_of(folder / "first") == tables_of(folder / "second") != []


def test_a_dataset_that_appears_meanwhile_is_not_written_over(tmp_path):
    Studio(tmp_path).begin().move(10).end()
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken" / "mine").touch()
    (job := exporting(tmp_path, tmp_path / "taken")).ended.result(PATIENCE)
    assert "never written over" in job.failure and [entry.name for entry in (tmp_path / "taken").iterdir()] == ["mine"]


@pytest.mark.parametrize("release", ["current", "oldest"])
def test_pictures_are_exported_trained_on_and_given_to_the_policy(request, server, agent, tmp_path, release):
    environment = LEROBOT if release == "current" else request.getfixturevalue("oldest")
    server.configure(environment=environment.python.parents[1])
    assert agent("lerobot_server_config")["lerobot_version"].startswith("0.6.1") == (release == "oldest")
    studio, root = Studio(tmp_path, cameras=("front",)), tmp_path / "data"
    studio.begin().move(20).end()
    stopped = studio.begin().move(10).end("stopped")
    assert exported(tmp_path, root, environment) == {"root": str(root), "episodes": 2, "relabelled": 1, "skipped": {}}

    read, ticks = in_lerobot("read_dataset", root, environment=environment), [*range(0, 21, 2), *range(0, 11, 2)]
    frames, hindsight = read["frames"], studio.summaries()[1].hindsight
    assert [frame[STATE] for frame in frames] == np.float32([posture(tick) for tick in ticks]).tolist()
    assert [frame["timestamp"] for frame in frames] == pytest.approx([tick / 50 for tick in ticks])
    shades = [255 * frame["observation.images.front"][0] for frame in frames]
    assert shades == pytest.approx([4 * max(tick, 1) for tick in ticks], abs=3)
    assert (frames[-1]["task"], frames[-1][GOAL]) == (hindsight.task, np.float32(hindsight.goal).tolist())
    assert (read["features"][ACTION]["names"], read["features"][ACTION]["units"]) == (
        list(LAYOUT.names),
        list(LAYOUT.units),
    )
    source = json.loads((root / export.SOURCES_FILE).read_text())["episodes"][1]
    assert (source["id"], source["original_label"]) == (stopped, {"task": "turn", "goal": [0.1, 0.2, 0.3]})

    call = training(root, tmp_path / "run", steps=1, batch_size=2, pretrained_backbone_weights=None)
    agent.do("lerobot_run_command", **call, background=False)
    assert not server.hub.requests
    pictures = frames_of(studio.shelf.files()[0], studio.summaries()[0], 25, ("front",)).pictures["front"]
    with policies(server.home) as loader:
        loaded = loader.load(policy := Policy(folder=str(tmp_path / "run"), goal=(0.1, 0.2, 0.3)))
        call = Infer(policy=policy.but(weights=loaded.weights), ordinal=0, state=snapshot_of(bodies_of()).robot)
        dark, again, light = (
            loader.infer(call.but(images=(CameraImage(camera="front", mime_type="image/png", data=pictures[index]),)))
            for index in (0, 0, -1)
        )
    assert loaded.cameras == ("front",) and len(dark.positions) == 30 * 7 and dark == again != light


def test_weights_that_do_not_fit_the_configuration_are_not_loaded(untrained, tmp_path):
    variant = Variant(untrained, tmp_path).weights(lambda found: found.pop("model.action_head.bias"))
    with policies(tmp_path) as loader, pytest.raises(Refusal, match=r"policy_mismatch.*(\n.*)*action_head\.bias"):
        loader.load(Policy(folder=str(variant.folder), goal=(0.4, 0.0, 0.4)))


def test_a_diffusion_policys_noise_follows_the_seed_and_the_chunk_alone(agent, tmp_path):
    Studio(tmp_path).begin().move(60).end()
    exported(tmp_path, tmp_path / "data")
    call = training(tmp_path / "data", tmp_path / "run", steps=1)
    call["options"]["policy"] = {"type": "diffusion", "device": "cpu", "down_dims": [16, 32], "num_inference_steps": 3}
    call["options"]["policy"] |= {"horizon": 16, "n_action_steps": 8, "drop_n_last_frames": 7}
    agent.do("lerobot_run_command", **call, background=False)
    policy, state = Policy(folder=str(tmp_path / "run"), goal=(0.1, 0.2, 0.3)), snapshot_of(bodies_of()).robot

    def chunks(*ordinals):
        with policies(tmp_path) as loader:
            pinned = policy.but(weights=loader.load(policy).weights)
            return [loader.infer(Infer(policy=pinned, ordinal=ordinal, state=state)) for ordinal in ordinals]

    first, second = chunks(0, 1)
    assert first != second and len(first.positions) == 8 * 7 and chunks(1, 1, 0) == [second, second, first]
