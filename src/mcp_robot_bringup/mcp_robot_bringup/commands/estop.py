"""estop: stops and latches every stack of this user on this machine. It needs no ROS, no lock and no disk."""

import argparse
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from mcp_robot.contracts.calls import Control
from mcp_robot.errors import ConfigError
from mcp_robot.safety.authority.hotline import Call, key_of
from mcp_robot.safety.authority.interlock import EmergencyLatch, plain_reason
from mcp_robot.safety.authority.stop_calls import stop_adapters, stop_jobs
from mcp_robot_bringup.home import Home, home_path

_NAMING_SECONDS = 2.0
# The wait is long because an adapter lands its drone before it answers.
_STOPPING_SECONDS = 90.0

type Stacks = dict[str, dict[str, Any]]


def _by_home(call: Call, timeout: float) -> Stacks:
    """Returns each stack's settings by the key of its home. They are empty for a stack that did not answer."""
    found: Stacks = {}
    for key, answer in call.answers(timeout):
        found[key] = answer or found.get(key, {})
    return found


def _name(settings: dict[str, Any]) -> str:
    if "robot" not in settings:
        return f"the stack in {settings['home']}" if settings else "a frozen stack"
    return f"{Path(settings['robot']).stem} in {settings['mode']} mode, in {settings['home']}"


def _latch(home: Path, reason: str) -> bool:
    if problem := EmergencyLatch(home).try_to_latch(reason):
        print(f"mcp-robot: {problem}", file=sys.stderr)
    return problem is None


def run(arguments: argparse.Namespace) -> int:
    own, reason = home_path(), plain_reason(" ".join(arguments.reason)) or "by the operator"
    # This comes before all else. Each adapter latches in memory and brakes as soon as it gets the call.
    adapters = stop_adapters(own, "emergency_stop", Control(reason=reason), every_stack=True)
    stop_jobs(own, every_stack=True).answers(0.0)

    # The latch files also take effect for an adapter that is frozen, dead or still starting.
    stacks: Stacks = {}
    with suppress(ConfigError, OSError):
        # This also creates the home.
        if Home(own).stack_is_running():
            stacks[key_of(own)] = {"home": str(own)}
    is_stored = {str(own): _latch(own, reason)}
    for key, settings in _by_home(Call("member", own, None, every_stack=True), _NAMING_SECONDS).items():
        stacks[key] = settings or stacks.get(key, {})
        if settings and settings["home"] not in is_stored:
            is_stored[settings["home"]] = _latch(Path(settings["home"]), reason)

    answers = _by_home(adapters, _STOPPING_SECONDS)
    stacks |= {key: settings or stacks.get(key, {}) for key, settings in answers.items()}
    at_rest = [key for key, settings in answers.items() if settings and "problem" not in settings]
    if at_rest:
        print("state: estopped")
    for key, settings in stacks.items():
        if key in at_rest:
            print(f"Stopped {_name(settings)}. Clear it with: {settings['command']} reset")
        else:
            cause = settings.get("problem", "Its adapter does not answer.")
            latch = " Its latch is set." if is_stored.get(settings.get("home", "")) else ""
            print(f"mcp-robot: NOT CONFIRMED at rest: {_name(settings)}. {cause}{latch}", file=sys.stderr)
    if key_of(own) not in stacks:
        state = f"latched ({EmergencyLatch(own).reason})" if is_stored[str(own)] else "NOT latched"
        print(f"No stack is running in {own}. The emergency stop is {state} there.")
    return int(len(at_rest) < len(stacks) or not (stacks or is_stored[str(own)]))
