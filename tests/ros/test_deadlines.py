"""Only a node that is dead or frozen is lost, unless a real robot goes on without it."""

import os
import subprocess
import sys
from types import SimpleNamespace

import psutil
import pytest

from mcp_robot.contracts.stack import NodeHealth
from mcp_robot.runtime import deadlines
from mcp_robot.stack import endpoints
from mcp_robot.stack.settings import Settings
from mcp_robot_ros.convert import to_message
from mcp_robot_ros.watchdog import Watchdog
from tests.support.stack import eventually


@pytest.mark.parametrize(
    ("mode", "beats_of_another", "punctual"), [("physics", 3, []), ("hardware", 3, ["adapter"]), ("hardware", 2, [])]
)
def test_a_silent_node_whose_process_runs_is_only_late(mode, beats_of_another, punctual):
    lost, hearers, closers = [], [], []
    node = SimpleNamespace(
        settings=Settings(mode=mode, timeout=0.02),
        listen=lambda _, __, hear, *___, **____: hearers.append(hear),
        until_cleanup=closers.append,
    )
    watchdog = Watchdog(node, endpoints.HEARTBEATS, lost.append)
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as frozen:
        try:
            psutil.Process(frozen.pid).suspend()
            pids = {"planner": os.getpid(), "adapter": os.getpid(), "dead": 2**30, "frozen": frozen.pid}
            with watchdog.lock:
                for name in (*pids, *["planner"] * beats_of_another):
                    hearers[0](to_message(NodeHealth(name=name, pid=pids[name], state="active")))
            eventually(lambda: "frozen" in lost, "the last to be lost")
        finally:
            frozen.kill()
            closers[0]()
    assert lost == [*punctual, "dead", "frozen"]


@pytest.mark.parametrize(("is_simulated", "is_over"), [(True, False), (False, True)])
def test_a_crowded_machine_stretches_only_a_simulations_deadlines(monkeypatch, is_simulated, is_over):
    crowded = SimpleNamespace(read_text=lambda: f"0.10 0.10 0.10 {5 * deadlines._CORES}/300 1234")
    monkeypatch.setattr(deadlines, "Path", lambda _: crowded)
    monkeypatch.setattr(deadlines, "_is_simulated", is_simulated)
    assert deadlines.is_over(9.0, 2.0) == is_over and deadlines.is_over(11.0, 2.0)


def test_a_crowded_machine_is_no_excuse_for_a_freeze():
    program = """
import os, signal, types
from mcp_robot.runtime import deadlines
deadlines.Path = lambda _: types.SimpleNamespace(read_text=lambda: "900 0 0 900/999 1")
deadlines.notice_freezes()
deadlines.allow_for_load(True)
print(deadlines.is_over(3.0, 2.0))
os.kill(os.getpid(), signal.SIGSTOP)
print(deadlines.is_over(3.0, 2.0))
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, text=True) as node:
        eventually(lambda: psutil.Process(node.pid).status() == psutil.STATUS_STOPPED, "the freeze")
        psutil.Process(node.pid).resume()
        assert node.stdout.read().split() == ["False", "True"]


@pytest.mark.parametrize(("is_permitted", "niceness"), [(True, os.nice(0)), (False, 19)])
def test_every_thread_gives_way_only_where_real_time_is_not_permitted(is_permitted, niceness):
    program = f"""
import os, threading
from mcp_robot.stack import scheduling
scheduling.set_priority = lambda _: {is_permitted}
(thread := threading.Thread(target=threading.Event().wait, daemon=True)).start()
scheduling.give_way_to_the_watchers()
print(os.nice(0), os.getpriority(os.PRIO_PROCESS, thread.native_id))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == [str(niceness)] * 2
