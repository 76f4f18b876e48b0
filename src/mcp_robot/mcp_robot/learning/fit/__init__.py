"""Checks whether a checkpoint fits the robot, as far as its files tell."""

from pathlib import Path

from mcp_robot.contracts.policy import Units
from mcp_robot.contracts.violations import refusal
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.errors import ConfigError
from mcp_robot.learning.checkpoint import Checkpoint, find_checkpoint
from mcp_robot.learning.fit.features import check_features
from mcp_robot.learning.fit.files import check_files
from mcp_robot.learning.fit.report import Fit
from mcp_robot.learning.fit.statistics import check_statistics
from mcp_robot.learning.units import Conversion


def check_policy(
    robot: LoadedRobot, folder: Path, fps: float | None = None, units: Units | None = None, group: str | None = None
) -> Fit:
    """Checks the checkpoint in a folder against a group. `fps` and `units` are what the caller assumes of it."""
    if not folder.is_dir():
        raise refusal("unknown_name", f"There is no folder {folder}.")
    fit = Fit(robot.group(group), Checkpoint(find_checkpoint(folder)))
    try:
        fit.conversion = Conversion(robot, units) if units else None
    except ConfigError as error:
        fit.mismatch(f"`units` needs the arm's calibration. {error}")
        return fit
    check_files(fit)
    if fit.checkpoint.config:
        check_features(fit, fps)
        check_statistics(fit)
    return fit
