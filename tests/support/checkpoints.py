"""Real checkpoints, and copies of them with something changed."""

import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file, save_file

from mcp_robot.learning.layout import ACTION, GOAL, GOAL_NAMES, STATE, Layout
from mcp_robot_lerobot.environment import Environment, managed_folder
from tests.support.core import READY, bodies_of
from tests.support.learning import SMALL_ACT
from tests.support.once import filled_once

LEROBOT = Environment(managed_folder() / "bin" / "python")
_SCRIPTS = Path(__file__).parent / "in_lerobot"
START = np.append(READY, 0.04)


def in_lerobot(script, *arguments, environment=LEROBOT):
    """Runs one of the tests' scripts in LeRobot's environment, and returns the JSON that it printed last."""
    command = [environment.python, "-P", _SCRIPTS / f"{script}.py", *arguments]
    done = subprocess.run(command, env=environment.variables(), capture_output=True, text=True, timeout=1500)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1]) if done.stdout.strip() else None


def _save_act(name, folder, options, statistics):
    """LeRobot takes long to import, so what it has saved is kept under `name`."""
    arguments = json.dumps(options), json.dumps(statistics)
    releases = sorted(entry.name for entry in LEROBOT.site_packages[-1].glob("*.dist-info"))
    inputs = *arguments, (_SCRIPTS / "make_act.py").read_bytes(), *releases
    shutil.copytree(filled_once(name, lambda kept: in_lerobot("make_act", kept, *arguments), *inputs), folder)


def make_act(folder, camera=None):
    layout, policy = Layout.of(bodies_of().group), folder / "policy"
    inputs = {STATE: ("STATE", [8]), GOAL: ("ENV", [3])} | ({camera: ("VISUAL", [3, 48, 64])} if camera else {})
    options = {key: value for key, value in SMALL_ACT.items() if key != "type"}
    options |= {"input_features": inputs, "output_features": {ACTION: ("ACTION", [8])}, "chunk_size": 50}
    spread = np.append(np.full(7, 0.3), 0.0)
    joints = {"mean": START, "std": spread + 1e-6, "min": START - spread, "max": START + spread}
    joints = {name: values.tolist() for name, values in joints.items()}
    statistics = {STATE: joints, ACTION: joints, GOAL: {"mean": [0.4, 0.0, 0.4], "std": [0.1] * 3}}
    name = "act-with-a-camera" if camera else "act"
    _save_act(name, policy, options | {"pretrained_backbone_weights": None}, statistics)
    features = {key: {"names": layout.names, "units": layout.units} for key in (STATE, ACTION)}
    (policy / "data" / "meta").mkdir(parents=True)
    info = {"fps": 25, "features": features | {GOAL: {"names": GOAL_NAMES}}}
    (policy / "data" / "meta" / "info.json").write_text(json.dumps(info))
    (policy / "train_config.json").write_text(json.dumps({"dataset": {"repo_id": "a/b", "root": "policy/data"}}))
    return policy


class Variant:
    """Each edit takes a function that changes what it is given."""

    def __init__(self, original, parent):
        self.folder = shutil.copytree(original, parent / "policy")

    def json(self, name, edit):
        edit(content := json.loads((self.folder / name).read_text()))
        (self.folder / name).write_text(json.dumps(content))
        return self

    def dataset(self, edit):
        return self.json("data/meta/info.json", edit)

    def without_dataset(self):
        shutil.rmtree(self.folder / "data")
        return self

    def _tensors(self, pattern, edit):
        for file in self.folder.glob(pattern):
            edit(tensors := load_file(file))
            save_file({key: np.ascontiguousarray(values, np.float32) for key, values in tensors.items()}, file)
        return self

    def statistics(self, edit):
        return self._tensors("policy_*.safetensors", edit)

    def joint_statistics(self, change):
        keys = (f"{STATE}.", f"{ACTION}.")
        return self.statistics(
            lambda found: found.update({k: change(v) for k, v in found.items() if k.startswith(keys)})
        )

    def weights(self, edit):
        return self._tensors("model.safetensors", edit)

    def always(self, action):
        """Whatever it sees, the network asks for that posture."""
        self.weights(
            lambda found: found.update({key: 0 * values for key, values in found.items() if "action_head" in key})
        )
        return self.statistics(lambda found: found.update({f"{ACTION}.mean": np.array(action)}))


def tool_at(positions):
    return bodies_of().kinematics.tool_at(positions)[:3, 3].tolist()


def turning(untrained, parent, angle):
    """The arguments of run_policy for a policy that turns the first joint to an angle, with the gripper open."""
    posture = START + np.eye(8)[0] * angle
    return {"policy": str(Variant(untrained, parent).always(posture).folder), "goal": tool_at(posture[:7])}


def make_so101_act(folder, action):
    """As LeRobot's own tools leave one: in degrees, which it does not record. It always asks for that action."""
    inputs = {STATE: ("STATE", [6]), "observation.images.front": ("VISUAL", [3, 48, 64])}
    options = {key: value for key, value in SMALL_ACT.items() if key != "type"}
    options |= {
        "input_features": inputs,
        "output_features": {ACTION: ("ACTION", [6])},
        "pretrained_backbone_weights": None,
    }
    joints = {"mean": action, "std": [20.0] * 6, "min": [-80.0] * 5 + [0.0], "max": [90.0] * 6}
    _save_act("so101-act", folder / "made", options, {STATE: joints, ACTION: joints})
    return Variant(folder / "made", folder).always(action).folder
