"""A busy machine does not disarm a simulated robot, with the default time-outs."""

import os

import pytest

from tests.support.stack import busy, running
from tests.support.streaming import constant

pytestmark = pytest.mark.long


def test_a_busy_machine_only_slows_a_simulation(tmp_path):
    with running(tmp_path) as stack, busy(4 * len(os.sched_getaffinity(0))):
        ended = stack.agent("deploy_controller", code=constant([0.1]), max_duration=1, rehearsal_duration=1, wait=200)
        assert ended["stop_reason"] == "max_duration", ended
        stack.agent.do("move_to_joints", positions={"panda_joint1": 0.0}, wait=200)
