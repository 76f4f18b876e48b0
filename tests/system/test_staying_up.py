"""Neither a client that comes and goes nor a busy machine disarms the robot, with the default time-outs."""

import os

import pytest

from tests.support.hardware import on_a_twin
from tests.support.stack import busy, connect, mcp_server, running
from tests.support.streaming import constant

pytestmark = [pytest.mark.long, pytest.mark.alone]


def test_clients_come_and_go_while_a_real_robot_moves(tmp_path):
    with on_a_twin(tmp_path) as stack:
        stack.arm()
        run = stack.agent("move_to_joints", positions={"panda_joint1": 2.8}, speed=0.01, wait=0)
        for _ in range(2):
            with connect(mcp_server(stack.home, "--attach")) as client:
                client("get_joint_state")
        assert stack.agent("wait_for", id=run["id"], timeout=0)["status"] == "running", stack.agent("get_status")


def test_a_busy_machine_only_slows_a_simulation(tmp_path):
    with running(tmp_path) as stack, busy(4 * len(os.sched_getaffinity(0))):
        ended = stack.agent("deploy_controller", code=constant([0.1]), max_duration=1, rehearsal_duration=1, wait=200)
        assert ended["stop_reason"] == "max_duration", ended
        stack.agent.do("move_to_joints", positions={"panda_joint1": 0.0}, wait=200)
