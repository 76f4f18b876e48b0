"""Publishes the cameras that LeRobot reads. Each is opened when it is first watched."""

import threading
from array import array
from collections.abc import Callable
from functools import partial
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from sensor_msgs.msg import CompressedImage

from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.errors import ConfigError
from mcp_robot.model.parts.cameras import Camera, is_compressed
from mcp_robot.runtime.ending import or_exit
from mcp_robot_driver.device import DeviceError, DeviceProcess
from mcp_robot_lerobot.environment import Environment
from mcp_robot_nodes.drivers.cameras import DIAGNOSTICS_QOS, DIAGNOSTICS_TOPIC
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.messages import header

_IDLE_SECONDS, _RETRY_SECONDS = 0.02, 1.0


def sources_of(robot: LoadedRobot) -> dict[Camera, int | str]:
    cameras, sources = {camera.name: camera for camera in robot.cameras}, robot.require_lerobot().cameras
    for name in sources:
        if name not in cameras or not is_compressed(cameras[name].topic):
            raise ConfigError(
                f"{robot.path}: lerobot.cameras has {name!r}, but no such camera has a /compressed topic."
            )
    return {cameras[name]: source for name, source in sources.items()}


class CameraPublishers:
    def __init__(
        self, node: ManagedNode, robot: LoadedRobot, environment: Environment, stamp_ns: Callable[[float], int]
    ) -> None:
        self._node, self._stamp_ns, self._closed = node, stamp_ns, threading.Event()
        self._diagnostics = node.broadcast(DiagnosticArray, node.of_driver(DIAGNOSTICS_TOPIC), DIAGNOSTICS_QOS)
        self._faults: dict[str, str] = {}
        self._running: list[tuple[DeviceProcess, threading.Thread]] = []
        for camera, source in sources_of(robot).items():
            device, publisher = (
                DeviceProcess(environment, "camera"),
                node.broadcast(CompressedImage, node.of_driver(camera.topic), 2),
            )
            thread = threading.Thread(
                target=or_exit(partial(self._film, camera, source, device, publisher)), daemon=True
            )
            self._running.append((device, thread))
            thread.start()

    def close(self) -> None:
        self._closed.set()
        for device, thread in self._running:
            device.close()
            thread.join()

    def _report(self, name: str, fault: str) -> None:
        if self._faults.get(name, "") != fault and not self._closed.is_set():
            self._faults[name] = fault
            faults = [(name, text) for name, text in self._faults.copy().items() if text]
            statuses = [
                DiagnosticStatus(level=DiagnosticStatus.ERROR, name=name, message=text) for name, text in faults
            ]
            self._diagnostics.publish(DiagnosticArray(status=statuses))

    def _film(self, camera: Camera, source: int | str, device: DeviceProcess, publisher: Any) -> None:
        is_open = False
        while not self._closed.wait(_RETRY_SECONDS if self._faults.get(camera.name) else _IDLE_SECONDS):
            if not (self._faults.get(camera.name) or (self._node.active and publisher.get_subscription_count())):
                continue
            try:
                if not is_open:
                    device.call("open", source, *camera.resolution)
                taken, picture = device.call("frame")
            except DeviceError as error:
                is_open = False
                self._report(camera.name, str(error))
                continue
            is_open, stamped = True, header(self._stamp_ns(taken), camera.name)
            self._report(camera.name, "")
            publisher.publish(CompressedImage(header=stamped, format="jpeg", data=array("B", picture)))
