"""Rehearsals in a worker process give what they give in this one."""

import os
import signal
import subprocess
import sys
from contextlib import closing

import pytest

from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.controllers.rehearsal import admitted, rehearse
from mcp_robot.controllers.rehearser import Rehearser
from tests.support.core import bodies_of, scene_objects, snapshot_of
from tests.support.streaming import constant, controller

DOWN = controller(constant([0.0, 0.0, -0.5]), "tool_twist")


def test_it_outlasts_a_refusal_a_cancel_and_a_crash():
    bodies, troubles = bodies_of(), []
    snapshot = snapshot_of(bodies, scene_objects(bodies))

    def checkpoint():
        if troubles:
            troubles.pop()()

    def cancel():
        raise refusal("unavailable", "It was cancelled.")

    with closing(Rehearser(bodies, lambda: snapshot, checkpoint)) as rehearser:
        with pytest.raises(Refusal, match="compile_error"):
            rehearser.of_controller(controller("(module"))
        troubles.append(lambda: os.kill(rehearser._worker.pid, signal.SIGKILL))
        with pytest.raises(Refusal, match="signal 9"):
            rehearser.of_controller(DOWN)
        troubles.append(cancel)
        with pytest.raises(Refusal, match="cancelled"):
            rehearser.of_controller(DOWN)
        assert rehearser.of_controller(DOWN) == rehearse(bodies, snapshot, admitted(bodies, snapshot, DOWN))


def test_the_verifiers_own_process_loads_no_webassembly_and_no_planner():
    script = "import sys, mcp_robot_nodes.verifier; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "mcp_robot.safety.verifier.verify" in loaded
    assert [name for name in loaded if name.startswith(("wasmtime", "mcp_robot.planning", "mcp_robot.learning"))] == []
