"""Refuses commands, options and variables that upload, run remote jobs, drive a robot or run the agent's code."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from mcp_robot.contracts.violations import refusal
from mcp_robot.description.servo_calibration import lerobot_home
from mcp_robot_lerobot.catalogue import LeRobotCommand
from mcp_robot_lerobot.operator import Operator, Permission
from mcp_robot_lerobot.options import Pair, flattened
from mcp_robot_lerobot.places import Places, require_repo_id

# A command that is in neither list is one that nobody has looked at yet.
HARMLESS = (
    "dataset-viz",
    "edit-dataset",
    "eval",
    "find-cameras",
    "find-port",
    "imgtransform-viz",
    "info",
    "score",
    "train",
    "train-tokenizer",
)
DRIVE_A_ROBOT = (
    "calibrate",
    "find-joint-limits",
    "record",
    "replay",
    "rollout",
    "setup-can",
    "setup-motors",
    "teleoperate",
)

# Each rule applies to an option whose name matches, unless the option's value is false or null.
_RULES: tuple[tuple[Permission, str, str], ...] = (
    ("remote_code", r".*(trust_remote_code|discover_packages_path|hub_path|command).*", "runs foreign code"),
    ("uploads", r"(.*\.)?(push\w*|\w*_to_hub|upload\w*|space_id|recording_repo_id)|wandb\.enable", "uploads"),
    ("remote_jobs", r"(.*\.)?(job\.target|server(\..*)?)", "works on another machine"),
    ("robot_commands", r"(.*\.)?(robot|teleop|robots|motors)(\..*)?", "drives a robot around the gate"),
)
_HARMLESS_VALUES = {"job.target": "local"}
_ROBOT_ENVIRONMENTS = ("gym_manipulator",)
# edit-dataset moves whatever is at its output's path to NAME_old, after deleting any older NAME_old. Each operation
# has the suffix of its default output, and True if it does this when editing in place, or False if it does so
# otherwise.
_BACKING_UP = {
    "delete_episodes": ("", True),
    "remove_feature": ("", True),
    "recompute_stats": ("_recomputed_stats", False),
    "reencode_videos": ("_reencoded", False),
}
_SERVING = ("host", "mode", "web_port", "grpc_port")
_PATHS = re.compile(r"(.*[._])?(roots?|dir|folder|output|path)")
_ONLY_READ = re.compile(r"(.*\.)?(path|pretrained_path|config_path)")
_VARIABLES = re.compile(
    r"CUDA_VISIBLE_DEVICES|(OMP|MKL|OPENBLAS)_NUM_THREADS|(HF_HUB|HF_DATASETS|TRANSFORMERS)_OFFLINE|MUJOCO_GL|NO_COLOR"
    r"|HF_HUB_DISABLE_PROGRESS_BARS|TOKENIZERS_PARALLELISM|TQDM_DISABLE|PYTHONHASHSEED|PYTHONUNBUFFERED"
)


def harmless_variables(variables: Mapping[str, str]) -> dict[str, str]:
    for name, value in variables.items():
        if not (_VARIABLES.fullmatch(name) and re.fullmatch(r"[\w,.-]*", value, re.ASCII)):
            message = f"{name}={value!r} may not be set. Only plain values for these may: {_VARIABLES.pattern}."
            raise refusal("not_permitted", message)
    return dict(variables)


def require_permitted_command(operator: Operator, command: LeRobotCommand) -> None:
    if command.shorthand in DRIVE_A_ROBOT:
        operator.require("robot_commands", f"{command.name} drives a robot around the gate")
    elif command.shorthand not in HARMLESS and {command.name, command.shorthand}.isdisjoint(operator.said.commands):
        raise operator.forbidden(f"{command.name} is not known to be harmless", "commands", command.shorthand)


def _leaves(pairs: Iterable[Pair]) -> Iterable[Pair]:
    for key, value in pairs:
        for inner, leaf in flattened({key: value}):
            name = inner.lower().replace("-", "_")
            if isinstance(leaf, list):
                yield from _leaves((name, entry) for entry in leaf)
            else:
                yield name, leaf


def _check_place(places: Places, key: str, value: Any) -> None:
    if key.endswith(("repo_id", "repo_ids")):
        places.named.append((lerobot_home() / require_repo_id(str(value))).resolve())
    elif key.startswith("operation.splits.") and ("/" in key or ".." in key):
        raise refusal("malformed", f"A split's name becomes that of a folder, so it may hold no slash or '..': {key}")
    elif key in ("job_name", "score_name") and "/" in str(value):
        raise refusal("malformed", f"{key} becomes part of a file's name, so it may hold no slash.")
    elif key.endswith(("root", "roots")):
        places.named.append(places.for_a_dataset(str(value)))
    elif _PATHS.fullmatch(key) and not _ONLY_READ.fullmatch(key):
        places.named.append(places.writable(str(value)))


def require_no_backup_lost(places: Places, given: Mapping[str, Any]) -> None:
    """Refuses a run of edit-dataset that would delete an earlier backup."""
    if str(given.get("operation.type")) not in _BACKING_UP or not (repo_id := given.get("repo_id")):
        return
    ending, if_in_place = _BACKING_UP[given["operation.type"]]
    source = places.resolve(str(given.get("root") or lerobot_home() / str(repo_id)))
    default = lerobot_home() / str(given.get("new_repo_id") or f"{repo_id}{ending}")
    output = places.resolve(str(given.get("new_root") or default))
    backup = output.with_name(f"{output.name}_old")
    if output.exists() and (output == source) == if_in_place and backup.exists():
        message = f"This edit would delete {backup}, to keep {output} there. Give a new folder as new_root."
        raise refusal("not_permitted", message)


def require_permitted_options(operator: Operator, places: Places, pairs: Iterable[Pair], abbreviates: bool) -> None:
    """Refuses options that need a permission which the operator has not given, or that name a protected path.

    `abbreviates` is for argparse, which unlike draccus accepts the beginning of an option's name for the whole.
    """
    for key, value in _leaves(pairs):
        if value is False or (value is None and not abbreviates) or _HARMLESS_VALUES.get(key, NotImplemented) == value:
            continue
        known = ("push_to_hub", "trust_remote_code", "root", "repo_id", "output_dir", *_SERVING)
        for name in [key, *(name for name in known if abbreviates and key and name.startswith(key))]:
            for permission, pattern, what in _RULES:
                if re.fullmatch(pattern, name):
                    operator.require(permission, f"The option {key} {what}")
            if abbreviates and name in _SERVING and value not in ("local", "127.0.0.1"):
                operator.require("uploads", f"The option {key} serves data to other machines")
            _check_place(places, name, value)
        if key == "env.type" and value in _ROBOT_ENVIRONMENTS:
            operator.require("robot_commands", f"The environment {value} drives a robot around the gate")
