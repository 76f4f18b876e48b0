"""The control loop's timing in a running stack, beside an empty 100 Hz loop in another process at the same time."""

import multiprocessing
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks.report import row
from mcp_robot.contracts.control import PERIOD
from mcp_robot.controllers.examples import examples_for
from mcp_robot.stack.scheduling import LOOP, set_priority
from tests.support.core import bodies_of
from tests.support.stack import running

# Of ticks. The node's own statistics cover the last 3,000.
COUNT = 3000


def _empty_loop(ticks):
    """Sleeps until each deadline. Returns the error of its period at p99, and whether it had real-time scheduling."""
    realtime, due, starts = set_priority(LOOP), time.monotonic(), []
    for _ in range(ticks):
        due += PERIOD
        time.sleep(max(due - time.monotonic(), 0.0))
        starts.append(time.monotonic())
    return np.percentile(np.abs(np.diff(starts) - PERIOD), 99), realtime


def _measure(agent, pool, name, example, ticks, parameters):
    arguments = {"interface": example.interface, "parameters": parameters, "max_duration": ticks * PERIOD}
    began = time.monotonic()
    run = agent("deploy_controller", code=example.code, **arguments)
    row(f"{name}: call to first tick, rehearsal included", f"{time.monotonic() - began:.2f} s")
    peer = pool.submit(_empty_loop, ticks)
    result = agent("wait_for", id=run["id"], timeout=3600)
    assert result["stop_reason"] == "max_duration", result
    timing, (peer_error, peer_realtime) = result["controller"]["timing"], peer.result()
    work, error = timing["work_p99"], timing["period_error_p99"]
    row("  sandbox and filter", f"median {timing['work_median'] * 1e3:.2f} ms, p99 {work * 1e3:.2f} ms", "at most 1 ms")
    row("  period error at p99", f"{error * 1e3:.3f} ms")
    row("  peer: that of the empty loop", f"{peer_error * 1e3:.3f} ms")
    row("  ratio", f"{error / peer_error:.2f}", "at most 1.5")
    row("  real-time scheduling: ours, the peer's", f"{timing['realtime']}, {peer_realtime}")
    return work <= 0.001 and error <= 1.5 * peer_error


def run(count):
    examples = examples_for(bodies_of().group)
    with (
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool,
        tempfile.TemporaryDirectory() as home,
        running(Path(home)) as stack,
    ):
        agent = stack.agent
        pool.submit(_empty_loop, 2).result()
        swinging = _measure(agent, pool, "sine", examples["sine"], count, [])
        agent.do("set_gripper", width=0.0)
        agent.do("move_to_pose", x=0.35, y=-0.02, z=0.012, orientation=[1, 0, 0, 0])
        return _measure(agent, pool, "polish", examples["polish"], count, [0.03, 2.0, 5.0]) and swinging
