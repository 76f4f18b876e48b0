"""A drone in hardware mode, against the free-running twin, which reports its mode only once a second."""

import os
import signal

import pytest

from tests.support.failover import health_of
from tests.support.hardware import OnATwin, assert_healthy
from tests.support.stack import codes_of, eventually
from tests.support.vehicle_failover import go_indoors, has_come_to_rest, lose, set_off, speed_of
from tests.support.vehicles import place

pytestmark = [pytest.mark.long, pytest.mark.wall_clock]
OPTIONS = OnATwin(robot=lambda _: ("--robot", "quadrotor"), twin=("--lag", 0.01))


def test_it_flies_stops_and_lands(stack, agent):
    run = set_off(stack, agent, "quadrotor", "journey")
    assert agent("stop")["state"]["vehicle"]["mode"] == "AUTO.LOITER" and speed_of(stack) < 0.1
    assert agent("wait_for", id=run["id"])["status"] == "stopped"
    agent.do("go_to", x=1.0, y=1.0, z=1.5, speed=1.0)
    assert place(stack)[:3] == pytest.approx([1.0, 1.0, 1.5], abs=0.1)
    agent.do("land")
    assert not stack.twin().vehicle.motors_on and place(stack)[2] < 0.01


@pytest.mark.parametrize("during", ["journey", "controller"])
def test_a_pilots_mode_is_never_overridden_though_it_is_heard_of_late(stack, agent, during):
    run = set_off(stack, agent, "quadrotor", during)
    stack.inject("pilot")
    assert "disarmed" in codes_of(agent("wait_for", id=run["id"]))
    assert "POSCTL" in agent("get_status")["reason"]
    before = stack.twin()
    agent("emergency_stop")
    now = stack.twin()
    assert (now.vehicle.mode, now.vehicle.airborne, now.commands) == ("POSCTL", True, before.commands)
    assert stack.operator("reset").returncode == 0
    stack.arm()
    eventually(lambda: stack.twin().vehicle.mode == "AUTO.LOITER", "the hold")


def test_indoors_it_stays_down_if_a_lost_node_would_be_noticed_only_after_px4s_failsafe(stack, agent):
    go_indoors(stack)
    assert "--timeout of at most 0.3 s" in str(agent("takeoff", altitude=1.0)["violations"])
    assert not stack.twin().vehicle.motors_on


def test_an_emergency_stop_lands_it_even_without_odometry(stack, agent):
    agent.do("takeoff", altitude=1.0, speed=1.0)
    stack.inject("silence")
    eventually(lambda: "violations" in agent("get_pose"), "the odometry to be missed")
    agent("emergency_stop")
    eventually(lambda: has_come_to_rest(stack), "it to land")


def test_the_manager_flies_it_to_clear_ground_when_the_adapter_is_lost(stack, agent):
    agent.do("takeoff", altitude=1.5, speed=1.0)
    agent.do("add_object", name="tent", shape="box", size=[0.4, 0.4, 0.6], position=[0.0, 0.0, 0.1])
    os.kill(pid := health_of(stack)["adapter"].pid, signal.SIGKILL)
    eventually(lambda: has_come_to_rest(stack), "it to land")
    assert max(abs(place(stack)[:2])) > 0.9
    eventually(lambda: health_of(stack)["adapter"].pid != pid and stack.ros.health().ready, "its replacement")
    agent.do("remove_object", name="tent")


def test_doctor_finds_nothing_wrong(stack):
    assert_healthy(stack)


@pytest.mark.parametrize(
    ("node", "how", "during"),
    [("adapter", "freeze", "journey"), ("manager", "kill", "journey"), ("wasm_controller", "kill", "controller")],
)
def test_losing_a_node_lands_it(module_stack, node, how, during):
    """The vehicles' benchmark runs every node."""
    lose(module_stack, "quadrotor", node, how, during)


def test_the_rescuers_hold_is_not_taken_for_a_pilots_by_a_controller_that_still_brakes(module_stack):
    """From this speed, the braking outlasts a report of the mode."""
    lose(module_stack, "quadrotor", "adapter", "kill", "controller", speed=1.25)
