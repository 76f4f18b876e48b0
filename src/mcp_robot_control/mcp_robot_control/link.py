"""Simulates the network between a robot and whoever commands it, with its lag and jitter."""

import queue
import random
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future

from mcp_robot.runtime.ending import or_exit
from mcp_robot_ros.lifecycle import ManagedNode


class Line:
    """One direction of the link. It delays each job by `lag` plus up to `jitter` seconds, and keeps their order."""

    def __init__(self, node: Node, lag: float, jitter: float, seed: int) -> None:
        self._node, self._lag, self._jitter, self._random = node, lag, jitter, random.Random(seed)
        self._jobs: queue.SimpleQueue[tuple[float, Callable[[], object]]] = queue.SimpleQueue()
        self._is_slow, self.closed = bool(lag or jitter), False
        self._delivering = threading.Lock()
        if self._is_slow:
            threading.Thread(target=or_exit(self._deliver), name="line", daemon=True).start()

    def carry(self, arrive: Callable[[], object]) -> None:
        if self._is_slow:
            self._jobs.put((time.monotonic() + self._lag + self._random.uniform(0.0, self._jitter), arrive))
        else:
            arrive()

    async def crossing(self) -> None:
        """Waits for as long as a message takes to cross. A callback on the executor awaits it."""
        if self._is_slow:
            crossed = Future()
            self.carry(lambda: self._node.executor.create_task(crossed.set_result, None))
            await crossed

    def close(self) -> None:
        with self._delivering:
            self.closed = True

    def _deliver(self) -> None:
        while not self.closed:
            due, arrive = self._jobs.get()
            time.sleep(max(due - time.monotonic(), 0.0))
            with self._delivering:
                if not self.closed:
                    arrive()


class Link:
    def __init__(self, node: ManagedNode, lag: float = 0.0, jitter: float = 0.0) -> None:
        self._node = node
        self.inward, self.outward = Line(node, lag, jitter, seed=0), Line(node, lag, jitter, seed=1)

    async def exchange[T](self, answer: Callable[[], T], late_by: float = 0.0) -> T:
        """Waits for a request to cross, calls `answer`, and waits for the reply to cross back.

        The request is held for another `late_by` seconds, during which others overtake it.
        """
        await self.inward.crossing()
        if late_by:
            due = Future()
            timer = threading.Timer(late_by, self._node.executor.create_task, (due.set_result, None))
            timer.daemon = True
            timer.start()
            await due
        result = answer()
        await self.outward.crossing()
        return result

    def serve(self, ros_type: Any, name: str, answer: Callable[[Any, Any], Any]) -> None:
        """Serves `answer` at the robot's end of the link, until clean-up."""

        async def callback(request: Any, response: Any) -> Any:
            return await self.exchange(partial(answer, request, response))

        node = self._node
        service = node.create_service(ros_type, node.of_driver(name), callback, callback_group=ReentrantCallbackGroup())
        node.until_cleanup(lambda: node.destroy_service(service))

    def close(self) -> None:
        self.inward.close()
        self.outward.close()
