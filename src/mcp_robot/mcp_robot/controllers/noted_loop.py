"""A control loop that records all its inputs, so that it can be replayed."""

import zlib
from functools import partial

import numpy as np

from mcp_robot.contracts.control import StopReason
from mcp_robot.controllers.deployment import Deployment
from mcp_robot.controllers.entries import Began, Deployed, Note, ParametersSet, Seen, Sensed, Ticked
from mcp_robot.controllers.loop import ControlLoop
from mcp_robot.controllers.sandbox.instance import Parameters
from mcp_robot.controllers.steering.base import Scenery
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.reading import Reading


def _deployed(key: str, state: bytes) -> Deployed:
    return Deployed(key=key, state=tuple(np.frombuffer(state).tolist()))


def _ticked(
    reading: Reading | None, ended: StopReason | None, state: bytes, commands: bytes, sent: Array | None
) -> Ticked:
    checksums = zlib.crc32(state), zlib.crc32(commands), zlib.crc32(b"" if sent is None else sent.tobytes())
    return Ticked(reading=Sensed.of(reading) if reading else None, ended=ended, checksums=checksums)


class NotedLoop(ControlLoop):
    def __init__(
        self, bodies: CollisionModel, scenery: Scenery, first: Reading, deployment: Deployment, note: Note
    ) -> None:
        super().__init__(bodies, scenery, first, deployment)
        self._note, deployed = note, _deployed(deployment.key, deployment.latest_state)
        note(lambda: Began(deployed=deployed, snapshot=scenery.snapshot, reading=Sensed.of(first)))

    def replace(self, deployment: Deployment) -> None:
        super().replace(deployment)
        self._note(partial(_deployed, deployment.key, deployment.latest_state))

    def see(self, scenery: Scenery) -> None:
        self.steering.see(scenery)
        self._note(partial(Seen, snapshot=scenery.snapshot))

    def retune(self, parameters: Parameters) -> int:
        """Replaces the controller's parameters, and returns the first tick that will see them."""
        first_tick = self.deployment.retune(parameters)
        self._note(partial(ParametersSet, parameters=parameters.text))
        return first_tick

    def tick(self, reading: Reading | None) -> Array | None:
        deployment, ended = self.deployment, self.deployment.stop_reason
        position = super().tick(reading)
        self._note(partial(_ticked, reading, ended, deployment.latest_state, deployment.latest_commands, position))
        return position
