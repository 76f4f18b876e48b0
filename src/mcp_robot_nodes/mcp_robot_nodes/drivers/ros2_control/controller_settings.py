"""Checks the settings of ros2_control's controllers that certification relies on. An absent one has its default."""

from collections.abc import Iterator
from typing import Any

from mcp_robot.model.group import Group
from mcp_robot.model.parts.drivers import LONGEST_CONTROL_PERIOD
from mcp_robot_nodes.drivers.findings import Finding

# Each entry is a parameter of the trajectory controller, the value that it must have, and the harm of any other.
_REQUIRED = {
    "interpolation_method": ("splines", "leaps from point to point"),
    "constraints.decelerate_on_cancel": (False, "leaves the certified path when a goal is cancelled"),
    "allow_trajectory_replacement": (False, "blends a new goal into the old one, off the certified path"),
}
_FEEDBACK_RATE, _SCALING = "action_monitor_rate", "speed_scaling.initial_scaling_factor"
SETTINGS = frozenset((*_REQUIRED, _FEEDBACK_RATE, _SCALING))


def trajectory_findings(group: Group, controller: Any, settings: dict[str, Any], timeout: float) -> Iterator[Finding]:
    """Yields what is wrong with the trajectory controller. `controller` is its entry in ListControllers' answer."""
    name, arm = controller.name, group.arm
    for key, (value, harm) in _REQUIRED.items():
        if settings.get(key, value) != value:
            fix = f"Give it `{key}: {str(value).lower()}` in the controllers' YAML, and start the driver again."
            yield Finding(f"{name} has {key} = {settings[key]}, so it {harm}.", fix, "not_permitted")
    if (scaling := settings.get(_SCALING, 1.0)) > 1.0:
        problem = f"{name} plays each trajectory {scaling:g} times as fast as it is certified for."
        yield Finding(problem, f"Give it `{_SCALING}: 1.0`.", "velocity_limit")
    # Braking needs two feedback messages within the timeout.
    if (rate := settings.get(_FEEDBACK_RATE, 20.0)) < (least := 2 / timeout):
        problem = f"{name} gives feedback at {rate:g} Hz, which is too seldom to brake by."
        yield Finding(problem, f"Give it `{_FEEDBACK_RATE}: {max(least, 20.0):.1f}`, or raise --timeout.")
    if controller.update_rate and (period := 1 / controller.update_rate) > arm.control_period * 1.01:
        problem = f"{name} runs every {period:g} s, but `control_period` is {arm.control_period:g}."
        fix = f"Give the arm `control_period: {period:g}`."
        yield Finding(problem, fix if period <= LONGEST_CONTROL_PERIOD else "Raise its `update_rate` to 100 or more.")


def gripper_findings(group: Group, controller: Any, effort_interface: str) -> Iterator[Finding]:
    """Yields what is wrong with the gripper's controller.

    `effort_interface` is the parameter by which a parallel gripper's controller passes a force on.
    """
    gripper, interfaces = group.hand.gripper, controller.required_command_interfaces
    joints = {entry.rpartition("/")[0] for entry in interfaces if entry.endswith(("/position", "/effort"))}
    if gripper.joint not in joints:
        problem = f"{controller.name} commands {', '.join(sorted(joints))}, but the profile has {gripper.joint}."
        yield Finding(problem, "Correct the gripper's `joint` or `controller`.", "joint_names")
    elif gripper.enforces_force and not (effort_interface or f"{gripper.joint}/effort" in interfaces):
        problem = f"{controller.name} commands no effort, so it ignores the force that it is given."
        yield Finding(problem, "Give the gripper `enforces_force: false`.", "force_limit")
