"""Checks that a checkpoint has all its files, and none that would run code."""

import json
import re

from mcp_robot.learning.checkpoint import CONFIG, POSTPROCESSOR, PREPROCESSOR, TRAINING
from mcp_robot.learning.fit.report import Fit

_WEIGHTS, _SHARDS = "model.safetensors", "model.safetensors.index.json"


def check_files(fit: Fit) -> None:
    checkpoint, before = fit.checkpoint, len(fit.violations)
    if CONFIG not in checkpoint.files:
        fit.mismatch(f"{checkpoint.folder} has no {CONFIG}, so it is no LeRobot checkpoint.")
        return
    for name, error in checkpoint.errors.items():
        if name != TRAINING:
            fit.mismatch(f"{name} cannot be read: {error}.")
    if not (checkpoint.config.get("type") or CONFIG in checkpoint.errors):
        fit.mismatch(f"{CONFIG} names no type of policy.")
    if {_WEIGHTS, _SHARDS}.isdisjoint(checkpoint.files):
        others = ", ".join(checkpoint.weight_files) or "no weights"
        fit.mismatch(f"There is no {_WEIGHTS}, but {others}. Only safetensors are loaded, as a pickle can run code.")
    for name in checkpoint.missing_processor_files:
        fit.mismatch(f"{name} is missing, so observations and actions would not be scaled as in training.")
    for processor in (PREPROCESSOR, POSTPROCESSOR):
        for step in checkpoint.steps(processor):
            if "registry_name" not in step and not str(step.get("class")).startswith("lerobot."):
                fit.mismatch(f"{processor} would import {step.get('class')}, which is not LeRobot's.")
    for name in (CONFIG, PREPROCESSOR, POSTPROCESSOR):
        if re.search(r'trust_remote_code": (?!false|null)', json.dumps(checkpoint.configs.get(name))):
            fit.mismatch(f"{name} asks to run code from the Hub.")
    if len(fit.violations) == before:
        fit.checked.append("files: safetensors weights, and both processors with their state")
