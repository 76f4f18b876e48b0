"""Reads a LeRobot checkpoint's files, without LeRobot and without running anything in them."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from mcp_robot.description.servo_calibration import lerobot_home
from mcp_robot.model.geometry.transforms import Array

CONFIG, TRAINING = "config.json", "train_config.json"
PREPROCESSOR, POSTPROCESSOR = "policy_preprocessor.json", "policy_postprocessor.json"
_WEIGHT_SUFFIXES = (".safetensors", ".bin", ".pt", ".pth", ".ckpt", ".pkl")
_INSIDE_A_TRAINING_RUN = ("", "pretrained_model", "checkpoints/last/pretrained_model")
_LARGEST_JSON = 16_000_000

type Json = dict[str, Any]


def mapping(value: Any) -> Json:
    """Returns the value if it is a dict, or else an empty one. Anybody may have written these files."""
    return value if isinstance(value, dict) else {}


def read_json(path: Path) -> Json:
    """Returns the JSON object in a file. Raises OSError or ValueError if there is none."""
    if not path.is_file() or path.stat().st_size > _LARGEST_JSON:
        raise ValueError(f"{path} is missing, or no file of a plausible size")
    if not isinstance(content := json.loads(path.read_bytes()), dict):
        raise ValueError("it is not a JSON object")
    return content


def find_checkpoint(folder: Path) -> Path:
    """Returns the folder that holds the checkpoint. A training run's folder stands for its last checkpoint."""
    return next(
        (folder / inner for inner in _INSIDE_A_TRAINING_RUN if (folder / inner / CONFIG).is_file()), folder
    ).resolve()


class Checkpoint:
    """A checkpoint's configuration. `files` may list a whole repository, of which the folder holds only some."""

    def __init__(self, folder: Path, files: Iterable[str] | None = None) -> None:
        self.folder = folder
        self.files = sorted((entry.name for entry in folder.iterdir() if entry.is_file()) if files is None else files)
        self.configs: dict[str, Json] = {}
        self.errors: dict[str, str] = {}
        for name in (CONFIG, TRAINING, PREPROCESSOR, POSTPROCESSOR):
            try:
                self.configs |= {name: read_json(folder / name)} if name in self.files else {}
            except (OSError, ValueError, RecursionError) as error:
                self.errors[name] = str(error)
        self.config = self.configs.get(CONFIG, {})
        self.inputs, self.outputs = (mapping(self.config.get(f"{side}_features")) for side in ("input", "output"))

    def steps(self, processor: str) -> list[Json]:
        steps = self.configs.get(processor, {}).get("steps")
        return list(map(mapping, steps)) if isinstance(steps, list) else []

    @cached_property
    def _named_state_files(self) -> list[str]:
        steps = (*self.steps(PREPROCESSOR), *self.steps(POSTPROCESSOR))
        return sorted({str(step["state_file"]) for step in steps if step.get("state_file")})

    @property
    def state_files(self) -> list[str]:
        """The files of the processors' statistics. They are safetensors too, but hold no weights."""
        is_a_processors = tuple(name.removesuffix(".json") for name in (PREPROCESSOR, POSTPROCESSOR))
        by_name = [name for name in self.files if name.startswith(is_a_processors) and name.endswith(".safetensors")]
        return sorted({*by_name, *self._named_state_files}.intersection(self.files))

    @property
    def missing_processor_files(self) -> list[str]:
        return [name for name in (PREPROCESSOR, POSTPROCESSOR, *self._named_state_files) if name not in self.files]

    @property
    def weight_files(self) -> list[str]:
        return [name for name in self.files if name.endswith(_WEIGHT_SUFFIXES) and name not in self.state_files]

    def statistics(self, step: Json) -> dict[str, Array]:
        """Returns a processor step's statistics as flat arrays, keyed FEATURE.STATISTIC, or {} if none can be read."""
        if step.get("state_file") not in self.state_files:
            return {}
        try:
            with safe_open(self.folder / step["state_file"], "numpy") as file:
                return {key: np.asarray(file.get_tensor(key), float).ravel() for key in file.keys()}  # noqa: SIM118
        except (OSError, SafetensorError, TypeError):
            return {}

    @property
    def trained_on(self) -> Json:
        return mapping(self.configs.get(TRAINING, {}).get("dataset"))

    def _dataset_folders(self) -> Iterator[Path]:
        if root := self.trained_on.get("root"):
            # A relative root is relative to wherever the training ran, so each parent folder is tried.
            yield from (parent / str(root) for parent in self.folder.parents)
        elif repo_id := self.trained_on.get("repo_id"):
            yield lerobot_home() / str(repo_id)

    @cached_property
    def dataset_info(self) -> Json:
        """The training dataset's info.json, or {} if the dataset is not on this machine.

        It has the joint names and the frame rate, which a checkpoint lacks.
        """
        for folder in self._dataset_folders():
            try:
                return read_json(folder / "meta" / "info.json")
            except (OSError, ValueError):
                continue
        return {}

    def digest(self) -> str:
        """Returns a SHA-256 of all the files that decide an action. It does not depend on where the folder is."""
        whole = hashlib.sha256()
        for name in (CONFIG, PREPROCESSOR, POSTPROCESSOR, *self.state_files, *self.weight_files):
            with (self.folder / name).open("rb") as file:
                whole.update(os.fsencode(name) + hashlib.file_digest(file, "sha256").digest())
        return whole.hexdigest()
