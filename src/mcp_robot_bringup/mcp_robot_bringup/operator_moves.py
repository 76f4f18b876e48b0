"""The moves that an operator's command makes. They are verified just as an agent's are."""

import asyncio
import time
from concurrent import futures
from contextlib import suppress

from mcp_robot.contracts.calls import Arrival, Decide, Run
from mcp_robot.contracts.planning import Request, Subgoal
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.group import Group
from mcp_robot.stack import endpoints
from mcp_robot_bridge.bridge import Bridge

_OF_THE_POSTURE = ("self_collision", "scene_collision", "workspace", "no_path", "torque_limit", "unstable")
_POLL_SECONDS = 0.2


class OperatorMoves:
    """Moves an arm through a bridge node, so that it stops if the command ends. `owner` is the command's name."""

    def __init__(self, node: Bridge, owner: str) -> None:
        self._node, self._owner = node, owner
        # All moves share one arrival time, so a stop between two of them voids the rest.
        self._arrival = Arrival(earliest_ns=time.monotonic_ns())

    def move_to(self, group: Group, posture: Array, speed: float) -> str | None:
        """Moves a group to a posture (joints,), in radians or metres, at `speed` as a fraction of the limits.

        Returns None on success, or the reason if that posture was refused. Any other failure raises a Refusal.
        """
        node, positions = self._node, tuple(posture.tolist())
        step = Subgoal(
            skill="move_to_joints", group=group.key, joint_names=group.joint_names, joint_positions=positions
        )
        call = Run(request=Request(steps=(step,), speed=speed), execute=True, owner=self._owner, arrival=self._arrival)
        asked: set[str] = set()
        goal = node.begin_run(call, lambda feedback: asked.add(feedback.question.id) if feedback.question else None)
        while (result := node.result_of(goal)) is None:
            # Running the command counts as the operator's approval of its motions.
            with suppress(KeyError, Refusal):
                answer = Decide(question_id=asked.pop(), approved=True, by="the operator")
                asyncio.run(node.call(endpoints.DECIDE, answer))
            futures.wait([goal.ended], _POLL_SECONDS)
        if result.status == "succeeded":
            return None
        if result.status == "rejected" and all(violation.code in _OF_THE_POSTURE for violation in result.violations):
            return result.violations[0].message
        raise Refusal(result.violations) if result.violations else refusal("unavailable", "The robot was stopped.")
