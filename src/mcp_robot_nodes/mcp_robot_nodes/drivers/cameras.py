"""Gets single frames from the profile's cameras. It subscribes only while one is wanted, so a camera can idle."""

import itertools
import queue
import time
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from mcp_robot.contracts.violations import refusal
from mcp_robot.model.parts.cameras import Camera, is_compressed
from mcp_robot.runtime.deadlines import wait_until
from mcp_robot.stack.world.frames import Stream, stamp_of, topics_of, unavailable
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.qos import latched

DIAGNOSTICS_TOPIC = "camera_diagnostics"
DIAGNOSTICS_QOS = latched()
# A software renderer needs several seconds for its first frame.
_FRAME_TIMEOUT = 30.0
_FAULT_CHECK_PERIOD = 0.1
# Frames within 20 ms count as simultaneous. Two streams at 30 Hz always have a pair that close.
_TOGETHER_NS = 20_000_000
_RECENT_FRAMES = 5
_OLD_FRAMES_BORNE = 20


def image_type(topic: str) -> Any:
    return CompressedImage if is_compressed(topic) else Image


def _together(recent: Mapping[Stream, deque[Any]]) -> dict[Stream, Any] | None:
    """Returns the newest frames, one of each stream, that were taken at the same time, or None."""
    for messages in itertools.product(*map(reversed, recent.values())):
        frames = dict(zip(recent, messages, strict=True))
        stamps = [stamp_of(message) for stream, message in frames.items() if stream != "info"]
        if max(stamps) - min(stamps) <= _TOGETHER_NS:
            return frames
    return None


class Cameras:
    def __init__(self, node: ManagedNode) -> None:
        self._node = node
        self._faults: dict[str, str] = {}
        node.listen(DiagnosticArray, node.of_driver(DIAGNOSTICS_TOPIC), self._on_diagnostics, DIAGNOSTICS_QOS)

    def _on_diagnostics(self, message: Any) -> None:
        self._faults = {
            status.name: status.message for status in message.status if status.level == DiagnosticStatus.ERROR
        }

    def is_published(self, topic: str) -> bool:
        node = self._node
        return wait_until(lambda: node.count_publishers(node.of_driver(topic)) > 0, node.settings.response_timeout)

    def _qos(self, stream: Stream, topic: str) -> QoSProfile:
        """Returns the strongest QoS that the publishers offer.

        A large frame often loses a packet, and some cameras send their CameraInfo only once.
        """
        offers = [offer.qos_profile for offer in self._node.get_publishers_info_by_topic(topic)]
        qos = QoSProfile(depth=2)
        if any(offer.reliability == ReliabilityPolicy.BEST_EFFORT for offer in offers):
            qos.reliability = ReliabilityPolicy.BEST_EFFORT
        if stream == "info" and all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers):
            qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
        return qos

    @contextmanager
    def _listening(self, topics: Mapping[Stream, str]) -> Iterator[queue.SimpleQueue[tuple[Stream, Any]]]:
        heard: queue.SimpleQueue[tuple[Stream, Any]] = queue.SimpleQueue()
        node, subscriptions = self._node, []

        def subscribe() -> None:
            for stream, topic in topics.items():
                kind, name = CameraInfo if stream == "info" else image_type(topic), node.of_driver(topic)
                hear = partial(lambda stream, message: heard.put((stream, message)), stream)
                subscriptions.append(node.create_subscription(kind, name, hear, self._qos(stream, name)))

        # Subscribing and unsubscribing run on the executor, which must not be waiting on a subscription as it is
        # destroyed.
        node.executor.create_task(subscribe)
        try:
            yield heard
        finally:
            node.executor.create_task(lambda: [node.destroy_subscription(entry) for entry in subscriptions])

    def frames(self, camera: Camera, streams: tuple[Stream, ...], not_before_ns: int) -> dict[Stream, Any]:
        topics = {stream: topic for stream, topic in topics_of(camera).items() if stream in streams}
        for topic in topics.values():
            if not self.is_published(topic):
                raise unavailable(camera, f"nothing publishes on {self._node.of_driver(topic)}.")
        recent, old, began = {stream: deque[Any](maxlen=_RECENT_FRAMES) for stream in topics}, 0, time.monotonic()
        with self._listening(topics) as heard:
            while camera.name not in self._faults and (waited := time.monotonic() - began) < _FRAME_TIMEOUT:
                with suppress(queue.Empty):
                    stream, message = heard.get(timeout=_FAULT_CHECK_PERIOD)
                    if stream == "info" or (behind_ns := not_before_ns - stamp_of(message)) <= 0:
                        recent[stream].append(message)
                        if frames := _together(recent):
                            return frames
                    elif (old := old + 1) > _OLD_FRAMES_BORNE and waited > 2 * self._node.settings.response_timeout:
                        text = (
                            f"The frames of camera {camera.name} are stale: their stamps are {behind_ns / 1e9:.3g} s "
                            "before the joint states'. It has frozen, or has another clock."
                        )
                        raise refusal("stale_state", text)
        silent = " and ".join(topic for stream, topic in topics.items() if not recent[stream])
        cause = f"no frame came on {silent}" if silent else "no depth was stamped with a colour frame's time"
        raise unavailable(camera, self._faults.get(camera.name, f"{cause} within {_FRAME_TIMEOUT:g} s."))
