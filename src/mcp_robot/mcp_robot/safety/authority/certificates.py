"""One-use certificates are the only way for a command to reach the adapter."""

import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from mcp_robot.contracts.execution import Redemption
from mcp_robot.contracts.planning import TrajectoryChunk
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.duration import chunk_duration
from mcp_robot.model.group_view import seen_by
from mcp_robot.safety.authority.state_staleness import changes

# A certificate must be redeemed within this many seconds.
LIFETIME = 5.0


@dataclass(frozen=True)
class _Certificate:
    chunk: TrajectoryChunk
    snapshot: Snapshot
    expires: float


class Certificates:
    """Keeps each certified command, so that its bytes cannot change between the verdict and the motors.

    Certificates live in memory beside one loaded profile, and do not outlive it.
    """

    def __init__(self, bodies: CollisionModel, clock: Callable[[], float] = time.monotonic) -> None:
        self._bodies, self._clock = bodies, clock
        self._issued: dict[str, _Certificate] = {}
        self._lock = threading.Lock()

    def issue(self, chunk: TrajectoryChunk, snapshot: Snapshot) -> str:
        """Returns the id of a new certificate for a chunk that was verified in `snapshot`.

        The adapter watches a chunk for its duration, so that is derived from the command and never taken on trust.
        """
        chunk = chunk.but(duration=chunk_duration(self._bodies, snapshot, chunk.action, chunk.trajectory))
        certificate_id, now = secrets.token_hex(16), self._clock()
        with self._lock:
            self._issued = {key: entry for key, entry in self._issued.items() if entry.expires >= now}
            self._issued[certificate_id] = _Certificate(chunk, snapshot, now + LIFETIME)
        return certificate_id

    def void_all(self) -> None:
        with self._lock:
            self._issued.clear()

    def redeem(self, certificate_id: str, measured: Snapshot, under_way: bool = False) -> Redemption:
        """Returns the certified command, unless it has expired or the `measured` world has changed since.

        Any attempt spends the certificate. `under_way` says that the chunk is to join a moving arm.
        """
        with self._lock:
            certificate = self._issued.pop(certificate_id, None)
        if certificate is None:
            raise refusal("not_permitted", "That certificate was never issued, or has been used or has expired.")
        if (late := self._clock() - certificate.expires) > 0.0:
            raise refusal(
                "not_permitted", "That certificate has expired.", value=LIFETIME + late, limit=LIFETIME, unit="s"
            )
        if certificate.chunk.joins != under_way:
            raise refusal("not_permitted", f"That certificate is for an arm {'at rest' if under_way else 'in motion'}.")
        bodies, certified = seen_by(self._bodies, certificate.snapshot, certificate.chunk.action.group)
        measured = seen_by(bodies, measured, bodies.group.name)[1]
        if violations := changes(bodies.group, certified, measured, under_way):
            raise Refusal(violations)
        if self._bodies.robot.on_hardware and not under_way:
            # The curve begins just where it was certified to, and not where the sensors' noise has the arm now.
            was = certified.robot
            start = measured.robot.but(positions=was.positions, velocities=was.velocities, commanded=was.commanded)
            measured = measured.but(robot=start)
        return Redemption(chunk=certificate.chunk, snapshot=measured)
