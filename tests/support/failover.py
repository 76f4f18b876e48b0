"""Kills or freezes one node while a real robot moves, and checks all that must hold afterwards."""

import os
import signal
import sqlite3
import time
import uuid
from contextlib import ExitStack, closing, suppress
from functools import partial
from types import SimpleNamespace

from action_msgs.msg import GoalStatusArray
from std_msgs.msg import Float64MultiArray

from mcp_robot_bringup.description import graph_nodes
from mcp_robot_ros.qos import best_effort, latched
from tests.support.hardware import joint_states, restore
from tests.support.stack import connect, eventually, mcp_server
from tests.support.streaming import constant

NODES = ("mcp_bridge", *(node.name for node in graph_nodes(on_hardware=True, planner="built-in")))
# Either turns the first joint at this steady speed, for seven seconds or more.
SPEED = 0.3
MOTIONS = {
    "trajectory": ("move_to_joints", {"positions": {"panda_joint1": 2.4}, "speed": SPEED / 2.175, "wait": 0}),
    "controller": ("deploy_controller", {"code": constant([SPEED]), "rehearsal_duration": 1, "max_duration": 8}),
}


def health_of(stack):
    return {node.name: node for node in stack.ros.health().nodes}


def _assert_whole(journal_file):
    with closing(sqlite3.connect(journal_file)) as journal:
        assert journal.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        eventually(lambda: not journal.execute("SELECT 1 FROM runs WHERE result IS NULL").fetchall(), "every result")


class OnTheTwin:
    """How the robot is put back at its start, and what it says that it has been sent."""

    def __init__(self, stack):
        self.restore, self.state = partial(restore, stack), stack.twin


class OnRos2Control:
    """The same for the real controller manager, which counts nothing, so its topics are listened to."""

    def __init__(self, stack, robot):
        self._stack, self._robot, self._goals, self._commands = stack, robot, set(), 0
        status, commands = (
            f"/{robot.group().arm.controller}/_action/status",
            f"/{robot.group().streaming.controller}/commands",
        )
        stack.ros.create_subscription(GoalStatusArray, status, self._note_goals, latched())
        stack.ros.create_subscription(Float64MultiArray, commands, self._note_command, best_effort(100))

    def _note_goals(self, message):
        self._goals.update(bytes(status.goal_info.goal_id.uuid) for status in message.status_list)

    def _note_command(self, _):
        self._commands += 1

    def restore(self):
        self._stack.arm()
        self._stack.agent.do("move_to_named_target", target_name=self._robot.group().arm.start_target, speed=1.0)

    def state(self):
        with joint_states(self._stack) as samples:
            return SimpleNamespace(positions=samples[-1][1], goals=len(self._goals), commands=self._commands)


def lose(stack, node, how, during, robot=None):
    """`how` is kill, freeze or long freeze. Returns the seconds from then until the arm began to slow."""
    robot, (tool, arguments) = robot or OnTheTwin(stack), MOTIONS[during]
    arguments = arguments | {"request_id": uuid.uuid4().hex}
    with ExitStack() as scope:
        client = stack.agent
        if node == "mcp_bridge":
            client = scope.enter_context(connect(mcp_server(stack.home, "--attach")))
        pid = client("get_status")["nodes"][-1]["pid"] if node == "mcp_bridge" else health_of(stack)[node].pid
        robot.restore()
        samples = scope.enter_context(joint_states(stack))
        run = client(tool, **arguments)
        assert run["status"] == "running", run
        eventually(lambda: samples[-1][1][0] > 0.1, "a steady speed")
        lost_at = time.time()
        os.kill(pid, signal.SIGKILL if how == "kill" else signal.SIGSTOP)
        try:
            eventually(lambda: all(abs(s[2][0]) < 1e-3 for s in samples[-30:]), "the arm to rest")
            at_rest = robot.state()
            # Only once it has been given up must it stay silent. Until then, its stream could go on.
            if node not in ("mcp_bridge", "manager"):
                eventually(
                    lambda: health_of(stack)[node].state != "active" or health_of(stack)[node].pid != pid, "news"
                )
            if node != "wasm_controller":
                at_rest = eventually(lambda: _once_quiet(robot, samples), "the last command")
            if how == "long freeze":
                eventually(lambda: node not in stack.ros.get_node_names(), "DDS to give it up")
                # Each peer does so by its own clock.
                eventually(lambda since=samples[-1][0]: samples[-1][0] > since + 2.0, "the other nodes to do the same")
        finally:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)
        # The last time, since a streamed speed also dips whenever a command is late.
        last_at_speed = max(index for index, (_, _, speeds) in enumerate(samples) if speeds[0] >= 0.8 * SPEED)
        slowed_at = samples[last_at_speed + 1][0]
    assert at_rest.positions[0] < 1.5, "it ran to its end"
    if how == "kill" and node != "mcp_bridge":
        eventually(lambda: health_of(stack)[node].pid not in (0, pid), "its replacement")
    eventually(lambda: stack.ros.health().ready, "every node to be active")
    eventually(lambda: stack.agent("wait_for", id=run["id"], timeout=1)["status"] in ("stopped", "failed"), "its end")
    eventually(lambda: not stack.agent("get_controller_status")["running"], "the stream's end")
    status = stack.agent("get_status")
    assert status["state"] == "disarmed" and node in status["reason"], status
    _assert_whole(stack.home / "journal.sqlite3")
    stack.arm()
    assert stack.agent(tool, **arguments)["cached"]
    now = robot.state()
    # A streaming node may be frozen with one position on its way out, for a controller that is inactive by now.
    assert now.commands - at_rest.commands <= (node == "wasm_controller" and during == "controller")
    assert now.goals == at_rest.goals and abs(now.positions[0] - at_rest.positions[0]) < 1e-4
    return slowed_at - lost_at


def _once_quiet(robot, samples):
    """Its state, if it has been sent nothing over twenty of its reports."""
    before, count = robot.state(), len(samples)
    eventually(lambda: len(samples) > count + 20, "joint states")
    return before if robot.state().commands == before.commands else None
