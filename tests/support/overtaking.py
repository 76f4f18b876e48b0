"""Sends a stop just after a motion, and asks the twin whether the robot moved once the stop had been answered."""

import time
from dataclasses import dataclass

import numpy as np

from tests.support.wire import KINDS, PATIENCE, long_motion

LONGEST_DELAY = 0.1
# A motion that the stop has missed is still running after this many seconds. One that it has ended answers at once.
_WATCH_SECONDS = 1.0


@dataclass(frozen=True)
class Trial:
    kind: str
    tool: str
    same_client: bool
    had_begun: bool
    overtaken: bool
    status: str
    seconds: float


def trial(stack, clients, seed):
    """Successive seeds go through every kind of motion, from the client that stops and then from the other."""
    rng, kind, same_client = np.random.default_rng(seed), KINDS[seed % len(KINDS)], seed // len(KINDS) % 2 == 0
    stopper, mover = clients[0], clients[0 if same_client else 1]
    tool = "stop_controller" if kind == "controller" and rng.random() < 0.5 else "stop"
    before = stack.twin()
    motion = mover.send(*long_motion(kind, before.positions))
    time.sleep(rng.uniform(0.0, LONGEST_DELAY))
    sent = time.monotonic()
    assert (stopped := stopper(tool))["status"] == "stopped", stopped
    seconds, at_rest = time.monotonic() - sent, stack.twin()
    if (result := motion.result(PATIENCE))["status"] == "running":
        result = mover("wait_for", id=result["id"], timeout=_WATCH_SECONDS)
    after = stack.twin()
    moved = after.goals != at_rest.goals or after.positions != at_rest.positions
    overtaken = moved or max(map(abs, at_rest.velocities)) > 1e-3
    if result["status"] == "running":
        stopper("stop")
    if stack.twin().goals != before.goals:
        stopper("reset_scene")
    return Trial(kind, tool, same_client, at_rest.goals != before.goals, overtaken, result["status"], seconds)


def runs_after_a_stop(stack, clients, same_client):
    """One client sends the motion without waiting for its stop's reply. Another sends it once that has come."""
    before, stop = stack.twin(), clients[0].send("stop")
    if not same_client:
        stop.result(PATIENCE)
    goal = 0.01 if before.positions[0] < 0.005 else 0.0
    result = clients[0 if same_client else 1]("move_to_joints", positions={"panda_joint1": goal})
    return result["status"] == "succeeded" and abs(stack.twin().positions[0] - goal) < 1e-3
