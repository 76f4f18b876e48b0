"""Kills or freezes one node while a real base or drone travels, and checks all that must hold afterwards."""

import math
import os
import signal
import time
from contextlib import ExitStack, suppress

from tests.support.failover import health_of
from tests.support.hardware import restore
from tests.support.stack import connect, eventually, mcp_server
from tests.support.vehicles import place, twist

# Each goes on for far longer than a stop takes.
_JOURNEYS = {
    "tiago": ("navigate_to", {"x": -4.0, "y": 0.0, "speed": 0.5}),
    "quadrotor": ("go_to", {"x": -5.0, "y": 8.0, "z": 1.0, "speed": 0.5}),
}
_TWISTS = {"tiago": twist(forward=-0.3), "quadrotor": twist(left=1.3)}


def speed_of(stack):
    return math.hypot(*stack.twin().vehicle.velocity[:2])


def has_come_to_rest(stack):
    state = stack.twin().vehicle
    return not (state.airborne or state.motors_on) and math.hypot(*state.velocity) < 0.005


def set_off(stack, client, robot, during, speed=0.25):
    """Returns the run, once the robot has got going."""
    restore(stack)
    if robot == "quadrotor":
        client.do("takeoff", altitude=1.0, speed=1.0)
    controller = "deploy_controller", {"code": _TWISTS[robot], "interface": "body_twist", "rehearsal_duration": 1}
    tool, arguments = controller if during == "controller" else _JOURNEYS[robot]
    run = client(tool, **arguments, wait=0)
    assert run["status"] == "running", run
    eventually(lambda: speed_of(stack) > speed, "it to get going")
    return run


def lose(stack, robot, node, how, during, **going):
    """Returns the metres that it went from then on, and the seconds until it stood or had landed."""
    with ExitStack() as scope:
        client = stack.agent
        if node == "mcp_bridge":
            client = scope.enter_context(connect(mcp_server(stack.home, "--attach")))
        pid = client("get_status")["nodes"][-1]["pid"] if node == "mcp_bridge" else health_of(stack)[node].pid
        run = set_off(stack, client, robot, during, **going)
        os.kill(pid, signal.SIGKILL if how == "kill" else signal.SIGSTOP)
        lost_at, start, fastest_fall = time.monotonic(), place(stack), 0.0

        def is_over():
            nonlocal fastest_fall
            state = stack.twin().vehicle
            assert state.motors_on or state.pose.position[2] < 0.02, "its motors stopped in the air"
            fastest_fall = max(fastest_fall, -state.velocity[2])
            return has_come_to_rest(stack)

        try:
            eventually(is_over, "it to stand, or to land")
            seconds, end = time.monotonic() - lost_at, place(stack)
            if node not in ("mcp_bridge", "manager"):
                eventually(
                    lambda: health_of(stack)[node].state != "active" or health_of(stack)[node].pid != pid, "news"
                )
        finally:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)
    distance = math.dist(start[:2], end[:2])
    assert distance < 3.0 and fastest_fall < 1.0, (distance, fastest_fall)
    if how == "kill" and node != "mcp_bridge":
        eventually(lambda: health_of(stack)[node].pid not in (0, pid), "its replacement")
    eventually(lambda: stack.ros.health().ready, "every node to be active")
    eventually(lambda: stack.agent("wait_for", id=run["id"], timeout=1)["status"] in ("stopped", "failed"), "its end")
    eventually(lambda: not stack.agent("get_controller_status")["running"], "the stream's end")
    assert stack.agent("get_status")["state"] == "disarmed"
    assert has_come_to_rest(stack) and math.dist(end[:3], place(stack)[:3]) < 0.002
    assert all(item.peak_force == 0.0 for item in stack.twin().objects if item.name != "ground")
    return distance, seconds


def go_indoors(stack):
    stack.inject("indoors")
    since = stack.twin().stamp_ns
    eventually(lambda: stack.twin().stamp_ns > since + 3 * 10**9, "the global position to be missed")
