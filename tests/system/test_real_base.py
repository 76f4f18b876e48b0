"""A base in hardware mode, against the free-running twin."""

import time
from contextlib import contextmanager

import pytest
from geometry_msgs.msg import Twist, TwistStamped, Vector3

from mcp_robot.contracts.calls import Control
from mcp_robot.contracts.violations import Refusal
from mcp_robot.stack import endpoints
from mcp_robot_ros.messages import nanoseconds
from tests.support.hardware import OnATwin, assert_healthy
from tests.support.stack import codes_of, eventually
from tests.support.vehicle_failover import has_come_to_rest, lose, set_off, speed_of
from tests.support.vehicles import place

pytestmark = [pytest.mark.long, pytest.mark.wall_clock]
OPTIONS = OnATwin(robot=lambda _: ("--robot", "tiago"), twin=("--lag", 0.01))
REACH = {"target_name": "extended"}


@contextmanager
def publishing(stack, ros_type, topic, message):
    ros = stack.ros
    publisher = ros.create_publisher(ros_type, stack.prefix + topic, 1)
    timer = ros.create_timer(0.05, lambda: publisher.publish(message))
    try:
        yield publisher
    finally:
        ros.executor.create_task(lambda: (ros.destroy_timer(timer), ros.destroy_publisher(publisher)))


def test_push_while_sprinting_is_unstable_and_the_same_reach_at_rest_is_certified(stack, agent):
    assert agent("move_to_named_target", **REACH, dry_run=True)["status"] == "certified"
    run = agent("navigate_to", x=-3.7, y=0.0, yaw=3.14, speed=1.0, wait=0)
    eventually(lambda: speed_of(stack) > 0.4, "it to sprint")
    assert codes_of(agent("move_to_named_target", **REACH)) == {"unstable", "busy"}
    assert agent("wait_for", id=run["id"], timeout=60)["status"] == "succeeded"
    assert place(stack)[:2] == pytest.approx([-3.7, 0.0], abs=0.1)
    agent.do("move_to_named_target", **REACH)


def test_a_base_that_someone_else_drives_takes_no_arm_motion_and_forbids_arming(stack, agent):
    circling = TwistStamped(twist=Twist(linear=Vector3(x=0.5), angular=Vector3(z=1.2)))
    with publishing(stack, TwistStamped, "mobile_base_controller/cmd_vel", circling):
        eventually(lambda: speed_of(stack) > 0.45, "it to circle")
        assert codes_of(agent("move_to_named_target", **REACH)) == {"unstable", "not_at_rest"}
        assert stack.operator("disarm").returncode == 0
        with pytest.raises(Refusal, match="can move the robot unchecked"):
            stack.arm()
    eventually(lambda: has_come_to_rest(stack), "the base's own time-out")


def test_nav2s_output_reaches_the_base_only_during_a_certified_travel(stack):
    before = stack.twin()
    with publishing(stack, Twist, "cmd_vel", Twist(linear=Vector3(x=0.5))) as publisher:
        eventually(publisher.get_subscription_count, "the adapter to listen")
        since = stack.twin().stamp_ns
        eventually(lambda: stack.twin().stamp_ns > since + 10**9, "twenty twists")
    assert stack.twin().commands == before.commands and has_come_to_rest(stack)


def test_stop_brakes_it_and_silent_odometry_does_too(stack, agent):
    run = set_off(stack, agent, "tiago", "journey")
    agent("stop")
    assert has_come_to_rest(stack) and agent("wait_for", id=run["id"])["outcomes"][0]["stop_method"] == "braked"
    stack.inject("silence", after=1.5)
    assert codes_of(agent("navigate_to", x=-4.0, y=0.0)) == {"stale_state"}
    eventually(lambda: has_come_to_rest(stack), "it to stand")
    assert place(stack)[0] > -2.0


def test_the_braking_goes_on_being_obeyed_once_the_odometry_has_been_silent_for_the_bases_time_out(stack, agent):
    stamps, topic = [], "/mobile_base_controller/cmd_vel"

    def note(message):
        stamps.append(time.time_ns() - nanoseconds(message.header.stamp))

    subscription = stack.ros.create_subscription(TwistStamped, topic, note, 1000)
    stack.inject("silence", after=1.5)
    assert codes_of(agent("navigate_to", x=-3.7, y=0.0, yaw=3.14, speed=1.0)) == {"stale_state"}
    stack.ros.executor.create_task(stack.ros.destroy_subscription, subscription)
    assert min(stamps[-10:]) < 0.25e9


def test_another_listener_to_nav2_forbids_arming(stack):
    stack.ros.call(endpoints.DISARM, Control())
    listener = stack.ros.create_subscription(Twist, "/cmd_vel", lambda _: None, 1)
    eventually(lambda: stack.ros.count_subscribers("/cmd_vel") > 1, "discovery")
    result = stack.operator("doctor", *stack.options[2:], "--timeout", "1")
    with pytest.raises(Refusal, match="listens on /cmd_vel, so Nav2 may drive the base unchecked"):
        stack.arm()
    stack.ros.executor.create_task(stack.ros.destroy_subscription, listener)
    assert result.returncode == 1


def test_doctor_finds_nothing_wrong(stack):
    assert_healthy(stack)


@pytest.mark.parametrize(
    ("node", "how", "during"),
    [("adapter", "kill", "journey"), ("world", "freeze", "journey"), ("wasm_controller", "kill", "controller")],
)
def test_losing_a_node_leaves_it_at_rest(module_stack, node, how, during):
    """The vehicles' benchmark runs every node."""
    lose(module_stack, "tiago", node, how, during)
