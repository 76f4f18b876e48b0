"""status, arm, disarm, reset and release: the operator's controls. None of them prompts."""

import argparse
import json
import sys
import time
from typing import Any

from mcp_robot.contracts.calls import Arrival, Control
from mcp_robot.contracts.execution import Status
from mcp_robot.contracts.stack import StackHealth
from mcp_robot.contracts.violations import Refusal
from mcp_robot.safety.authority.interlock import EmergencyLatch
from mcp_robot.safety.authority.stop_calls import stop_adapters
from mcp_robot_bringup.description import StackDescription
from mcp_robot_bringup.home import Home, home_path
from mcp_robot_bringup.membership import running_stack


def run(arguments: argparse.Namespace) -> int:
    call = Control(reason="by the operator")
    if arguments.command == "release":
        call = call.but(arrival=Arrival(earliest_ns=time.monotonic_ns()))
    if arguments.command == "disarm":
        # The robot brakes at once, though ROS may take seconds to find the adapter.
        stop_adapters(home_path(), "disarm", call).answers(0.0)
    home = Home()
    stack = running_stack(home)
    if stack is None:
        return _without_a_stack(arguments, home)

    from mcp_robot.stack import endpoints
    from mcp_robot_bringup.console import OPERATOR_SERVICES, console

    with console(home, stack) as node:
        health = node.health()
        try:
            status = node.call(OPERATOR_SERVICES[arguments.command], call, endpoints.STOP_TIMEOUT)
        except Refusal as refused:
            if arguments.command == "status":
                _show(arguments, _report(stack, Status(state="disarmed", reason=str(refused)), health))
            raise
    if arguments.command == "status":
        _show(arguments, _report(stack, status, health))
        return 0
    print(f"state: {status.state}")
    if arguments.command == "release":
        print("The fingers have opened.")
    return 0


def _without_a_stack(arguments: argparse.Namespace, home: Home) -> int:
    latch = EmergencyLatch(home.path)
    if arguments.command == "reset":
        latch.clear()
    latched = f"latched ({latch.reason})" if latch.reason else "clear"
    message = f"No stack is running in {home.path}. The emergency stop is {latched}."
    succeeded = arguments.command == "reset"
    print(message, file=sys.stdout if succeeded else sys.stderr)
    return 0 if succeeded else 1


def _report(stack: StackDescription, status: Status, health: StackHealth | None) -> dict[str, Any]:
    last = status.last_result
    report = {
        "state": status.state,
        "reason": status.reason,
        "owner": status.owner,
        "awaits_approval": status.question and f"read it with: {stack.settings.command} approve",
        **stack.settings.model_dump(include={"robot", "scene", "mode"}),
        "domain": stack.network.domain,
        "namespace": stack.namespace,
        "last_outcome": last and last.status,
        "warning": " ".join(status.warnings) or None,
        "nodes": [node.model_dump(exclude_none=True) for node in health.nodes] if health else [],
    }
    return {key: value for key, value in report.items() if value is not None}


def _show(arguments: argparse.Namespace, report: dict[str, Any]) -> None:
    if arguments.json:
        print(json.dumps(report, indent=2))
        return
    nodes = report.pop("nodes")
    for key, value in report.items():
        print(f"{key}: {value}")
    print("nodes:")
    for node in nodes:
        print(f"  {node['name']:<13} {node['state']:<12} pid {node['pid']} {node.get('fault', '')}".rstrip())
