"""Runs one node in this process, on a single-threaded executor."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NoReturn

import rclpy
from rclpy.executors import ExternalShutdownException, SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from mcp_robot.runtime.deadlines import notice_freezes
from mcp_robot.runtime.ending import Ending, or_exit
from mcp_robot_ros.dropped_answers import send_until_delivered
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.rclpy_internals import intercept_answers


@contextmanager
def spinning[N: Node](make_node: Callable[[], N], arguments: list[str] | None = None) -> Iterator[N]:
    """Makes a node and spins it on a thread of its own, so that it can still stop the robot while the process ends."""
    notice_freezes()
    intercept_answers(send_until_delivered)
    rclpy.init(args=arguments, signal_handler_options=SignalHandlerOptions.NO)
    executor, node = SingleThreadedExecutor(), make_node()
    executor.add_node(node)
    ended = threading.Event()

    def spin() -> None:
        with suppress(ExternalShutdownException):
            while not ended.is_set():
                executor.spin_once()

    thread = threading.Thread(target=or_exit(spin), name="executor", daemon=True)
    thread.start()
    try:
        yield node
    finally:
        if isinstance(node, ManagedNode):
            node.close()
        # This is sent as a task, because a bare wake-up does not make spin_once return.
        executor.create_task(ended.set)
        thread.join()
        if isinstance(node, ManagedNode):
            node.clean_up()
        # Destroying the node frees its shared memory and tells its peers that it is gone.
        node.destroy_node()
        rclpy.shutdown()


def activate_itself(node: ManagedNode) -> None:
    """Configures and activates a node that no manager looks after. The transitions run on the executor."""
    done = threading.Event()

    def bring_up() -> None:
        node.trigger_configure()
        if node.state == "inactive":
            node.trigger_activate()
        done.set()

    node.executor.create_task(bring_up)
    done.wait()


def run(make_node: Callable[[], ManagedNode], autostart: bool = False) -> NoReturn:
    """Serves as a node's `main`. It spins the node until SIGINT, SIGTERM or SIGHUP."""
    ending = Ending()
    with spinning(make_node) as node:
        if autostart:
            activate_itself(node)
        ending.wait()
    ending.exit()
