"""A drone with no global position, and so no hold mode, at the default time-out."""

import os
import signal

import pytest

from tests.support.failover import health_of
from tests.support.hardware import on_a_twin
from tests.support.stack import eventually
from tests.support.streaming import constant
from tests.support.vehicle_failover import go_indoors, has_come_to_rest
from tests.support.vehicles import place

pytestmark = [pytest.mark.long, pytest.mark.wall_clock]


def test_it_waits_in_offboard_mode_and_is_flown_to_clear_ground_without_the_adapter(tmp_path):
    with on_a_twin(tmp_path, ("--robot", "quadrotor")) as stack:
        stack.arm()
        go_indoors(stack)
        (agent := stack.agent).do("takeoff", altitude=1.0, speed=1.0)
        ended = agent("deploy_controller", code=constant([0.3]), interface="body_twist", max_duration=1, wait=60)
        assert ended["stop_reason"] == "max_duration", ended
        since, there = stack.twin().stamp_ns, place(stack)
        eventually(lambda: stack.twin().stamp_ns > since + 2 * 10**9, "four times its time-out")
        assert stack.twin().vehicle.mode == "OFFBOARD" and place(stack) == pytest.approx(there, abs=0.1)
        agent("emergency_stop")
        eventually(lambda: has_come_to_rest(stack), "it to land")

        stack.operator("reset")
        eventually(lambda: stack.operator("arm").returncode == 0, "the landing to have ended")
        agent.do("takeoff", altitude=1.5, speed=1.0)
        agent.do("go_to", x=0.0, y=0.0, z=1.5, speed=1.0)
        agent.do("add_object", name="tent", shape="box", size=[0.4, 0.4, 0.6], position=[0.0, 0.0, 0.1])
        os.kill(health_of(stack)["adapter"].pid, signal.SIGKILL)
        eventually(lambda: has_come_to_rest(stack), "it to land")
        assert max(abs(place(stack)[:2])) > 0.9
