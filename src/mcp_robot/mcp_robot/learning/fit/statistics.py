"""Checks that a policy's statistics are under the keys that LeRobot looks for, and within the joints' ranges."""

import itertools
import re

import numpy as np

from mcp_robot.learning.checkpoint import POSTPROCESSOR, PREPROCESSOR, Json, mapping
from mcp_robot.learning.fit.report import Fit
from mcp_robot.learning.layout import ACTION
from mcp_robot.model.geometry.transforms import Array

_NEEDED = {
    "IDENTITY": (),
    "MEAN_STD": ("mean", "std"),
    "MIN_MAX": ("min", "max"),
    "QUANTILES": ("q01", "q99"),
    "QUANTILE10": ("q10", "q90"),
}
_POSITIONS = ("min", "max", "mean", "q01", "q99", "q10", "q90")
# Ranges are widened by this share, since another unit of the same arm is calibrated a little differently.
_SLACK = 0.02
# With a processor step like these, the statistics are not of the positions that the robot sees.
_CONVERTING = re.compile(r"relative|absolute|delta|affine|reorder")


def _ranges(fit: Fit, size: int) -> tuple[Array, Array]:
    group, hand = fit.group, fit.group.end_effector
    fingers = [tuple(sorted(map(hand.stroke.position_for, (hand.min_width, hand.max_width))))] if hand else []
    lower, upper = np.array([*zip(group.lower, group.upper, strict=True), *fingers])[:size].T
    if fit.conversion:
        # A person who demonstrates parks the arm beyond the URDF's limits, and opens the jaw all the way.
        calibrated = fit.conversion.ranges[:, :size]
        lower, upper = np.minimum(lower, calibrated[0]), np.maximum(upper, calibrated[1])
    return lower - _SLACK * (upper - lower), upper + _SLACK * (upper - lower)


def _likely_cause(values: Array, lower: Array, upper: Array, fit: Fit) -> str:
    def fits(candidate: Array, joints: slice = slice(None)) -> bool:
        return bool(((lower <= candidate) & (candidate <= upper))[:, joints].all())

    arm, names = slice(fit.layout.arm_joints), fit.layout.names
    if fit.conversion:
        return " Are those its `units`, and is this the calibration that it was trained with?"
    if fit.group.robot.profile.lerobot:
        return " If LeRobot's own tools recorded its data, give `units`: degrees, or range for -100 to 100."
    if not fits(values, arm) and fits(np.radians(values), arm):
        return " They look like degrees; the robot takes radians."
    for pair in map(list, itertools.combinations(range(len(lower)), 2)):
        swapped = values.copy()
        swapped[:, pair] = values[:, pair[::-1]]
        if fits(swapped):
            return f" They would fit with {names[pair[0]]} and {names[pair[1]]} swapped."
    return ""


def _check_ranges(fit: Fit, key: str, found: dict[str, Array]) -> None:
    size = fit.sizes[key]
    rows = [found[name] for name in _POSITIONS if len(found.get(name, ())) == size]
    if not rows:
        fit.undetermined.append(f"whether {key} lies within the joints' ranges: it has no statistics")
        return
    values, (lower, upper) = np.array(rows), _ranges(fit, size)
    values = fit.conversion.to_robot(values) if fit.conversion else values
    beyond = np.maximum(lower - values, values - upper)
    if (beyond <= 0.0).all():
        fit.checked.append(f"{key}: statistics within the joints' ranges")
        return
    row, joint = np.unravel_index(beyond.argmax(), beyond.shape)
    name, unit, value = fit.layout.names[joint], fit.layout.units[joint], float(values[row, joint])
    limit = float(np.clip(value, lower[joint], upper[joint]))
    message = f"The statistics of {key} have {name} at {value:.4g}, beyond its range in {unit}."
    fit.mismatch(message + _likely_cause(values, lower, upper, fit), joint=name, value=value, limit=limit, unit=unit)


def _check_feature(fit: Fit, processor: str, step: Json, key: str, feature: Json) -> dict[str, Array] | None:
    """Checks one feature's normalization, and returns its statistics, or None if something is wrong with them."""
    settings, everything = mapping(step.get("config")), fit.checkpoint.statistics(step)
    modes = mapping(settings.get("norm_map")) or mapping(fit.checkpoint.config.get("normalization_mapping"))
    needed = _NEEDED.get(str(modes.get(str(feature.get("type")), "IDENTITY")), ())
    found = {name.removeprefix(f"{key}."): values for name, values in everything.items() if name.startswith(f"{key}.")}
    if missing := [name for name in needed if name not in found]:
        keys = sorted({name.rpartition(".")[0] for name in everything})
        alike = [other for other in keys if other != key and other.endswith(key)]
        hint = f" It has statistics under {', '.join(alike)}, where LeRobot does not look." if alike else ""
        fit.mismatch(f"{processor} has no {' or '.join(missing)} for {key}, which would go unscaled in silence.{hint}")
    elif needed and key not in mapping(settings.get("features")):
        fit.mismatch(f"{processor} does not list {key}, which would go unscaled in silence.")
    elif not all(np.isfinite(values).all() for values in found.values()):
        fit.mismatch(f"The statistics of {key} in {processor} are not finite.")
    elif key in fit.sizes and (sizes := {len(found[name]) for name in needed} - {fit.sizes[key]}):
        fit.mismatch(f"The statistics of {key} in {processor} have {min(sizes)} numbers, not {fit.sizes[key]}.")
    else:
        return found
    return None


def check_statistics(fit: Fit) -> None:
    checkpoint = fit.checkpoint
    converting = [
        str(step.get("registry_name"))
        for step in (*checkpoint.steps(PREPROCESSOR), *checkpoint.steps(POSTPROCESSOR))
        if _CONVERTING.search(str(step.get("registry_name"))) and mapping(step.get("config")).get("enabled", True)
    ]
    for processor, features in (
        (PREPROCESSOR, checkpoint.inputs),
        (POSTPROCESSOR, {ACTION: checkpoint.outputs.get(ACTION)}),
    ):
        if processor not in checkpoint.configs:
            continue
        step = next((s for s in checkpoint.steps(processor) if "normalizer" in str(s.get("registry_name"))), {})
        for key, feature in features.items():
            found = _check_feature(fit, processor, step, key, mapping(feature))
            if found is not None and key in fit.sizes and converting:
                fit.undetermined.append(f"whether {key} lies within the joints' ranges, after {converting[0]}")
            elif found is not None and key in fit.sizes:
                _check_ranges(fit, key, found)
