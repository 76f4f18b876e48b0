"""approve and decline: the operator's answer to the question before a motion. Neither prompts."""

import argparse

from mcp_robot.contracts.calls import Control, Decide
from mcp_robot.contracts.violations import refusal
from mcp_robot.errors import ConfigError
from mcp_robot.stack import endpoints
from mcp_robot_bringup.console import console
from mcp_robot_bringup.home import Home
from mcp_robot_bringup.membership import running_stack


def run(arguments: argparse.Namespace) -> int:
    home, approved = Home(), arguments.command == "approve"
    if (stack := running_stack(home)) is None:
        raise ConfigError(f"no stack is running in {home.path}")
    with console(home, stack) as node:
        node.health()
        if (key := arguments.id) is None:
            if (question := node.call(endpoints.GET_STATUS, Control()).question) is None:
                raise refusal("unavailable", "No motion is waiting for approval.")
            # An approval must name its question, or it might answer a different one from the one that was read.
            if approved:
                print(f"{question.text}\n\nYes: {question.command}\nNo:  {stack.settings.command} decline")
                return 0
            key = question.id
        node.call(endpoints.DECIDE, Decide(question_id=key, approved=approved, by="the operator"))
    print("Approved." if approved else "Declined.")
    return 0
