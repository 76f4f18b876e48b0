"""Hardware mode against the free-running twin, all on loopback."""

import re
import subprocess
from collections.abc import Callable
from contextlib import contextmanager
from dataclasses import dataclass

from sensor_msgs.msg import JointState

from controller_manager_msgs.srv import SwitchController
from mcp_robot.contracts.calls import Control, GetSnapshot
from mcp_robot.stack import endpoints
from mcp_robot_ros.clients import call_service
from mcp_robot_ros.messages import nanoseconds
from tests.support.stack import RUN, environment, eventually, running

LOOPBACK = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
# Far above the hardware's own, so that a busy machine is not taken for a lost node.
PATIENT = ("--timeout", 1)


@contextmanager
def free_twin(home, *arguments):
    """Yields the options that join it."""
    command = [RUN, "twin", *map(str, arguments)]
    with subprocess.Popen(command, env=environment(home), stdout=subprocess.PIPE, text=True) as twin:
        try:
            greeting = twin.stdout.readline() + twin.stdout.readline()
            assert "The twin is running" in greeting, greeting
            yield "--mode", "hardware", "--domain", re.search(r"--domain (\d+)", greeting)[1]
        finally:
            twin.terminate()
        assert twin.wait(30) == 0


@dataclass(frozen=True)
class OnATwin:
    """A test module's OPTIONS. `robot` is given a folder for any files, and returns the options that name them."""

    robot: Callable = lambda _: ()
    twin: tuple = ()


@contextmanager
def on_a_twin(home, robot=(), twin=(), stack=()):
    """`robot` are the options for both, and the others for one each. The twin has a home of its own."""
    with (
        free_twin(home / "twin", *robot, *twin) as joining,
        running(home / "stack", *joining, *robot, *stack, **LOOPBACK) as started,
    ):
        started.options = (*joining, *map(str, robot))
        yield started


def restore(stack):
    """Armed, and back at the start."""
    stack.ros.call(endpoints.RESET, Control())
    stack.reset_twin()
    # The world node must have seen the reset, and the adapter a stop signal's release.
    stack.ros.call(endpoints.RESET_WORLD, GetSnapshot(not_before_ns=stack.twin().stamp_ns))
    stack.arm()


@contextmanager
def joint_states(stack):
    """Yields a list that fills with the stamp, positions and velocities of each of the arm's states."""
    samples, ros = [], stack.ros

    def record(message):
        # ros2_control has the Panda's finger before its arm.
        first = int("finger" in message.name[0])
        arm = slice(first, first + 7)
        samples.append((nanoseconds(message.header.stamp) / 1e9, message.position[arm], message.velocity[arm]))

    subscription = ros.create_subscription(JointState, f"{stack.prefix}joint_states", record, 1000)
    try:
        eventually(lambda: samples, "joint states")
        yield samples
    finally:
        ros.executor.create_task(ros.destroy_subscription, subscription)


def assert_healthy(stack):
    result = stack.operator("doctor", *stack.options[2:], *map(str, PATIENT))
    assert result.returncode == 0, result.stdout + result.stderr


def ask(stack, ros_type, name, request):
    """Once the server has answered a harmless request, as it can lose its first answer to a new client."""
    client = stack.ros.create_client(ros_type, name)
    try:
        eventually(client.service_is_ready, name)
        call_service(client, name, ros_type.Request(), 60.0, repeatable=True)
        return call_service(client, name, request, 30.0)
    finally:
        stack.ros.executor.create_task(stack.ros.destroy_client, client)


def switch(stack, on, off):
    request = SwitchController.Request(activate_controllers=on, deactivate_controllers=off, strictness=2)
    assert ask(stack, SwitchController, "/controller_manager/switch_controller", request).ok
