"""A lease is the only way for a controller to reach the streaming node, and to go on running there."""

import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from mcp_robot.contracts.control import Controller
from mcp_robot.contracts.violations import refusal
from mcp_robot.safety.authority.certificates import LIFETIME


@dataclass
class Grant:
    """`retunes` is the lease of the running controller, if this one only changes that one's parameters."""

    controller: Controller
    retunes: str | None
    expires: float
    claimed: bool = False


class Leases:
    """Keeps each leased controller, so that its code cannot change between the rehearsal and the robot."""

    def __init__(self, term: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._term, self._clock = term, clock
        self._grants: dict[str, Grant] = {}
        self._lock = threading.Lock()

    def issue(self, controller: Controller, retunes: str | None = None) -> str:
        lease_id, now = secrets.token_hex(16), self._clock()
        with self._lock:
            self._grants = {key: grant for key, grant in self._grants.items() if grant.expires >= now}
            self._grants[lease_id] = Grant(controller, retunes, now + LIFETIME)
        return lease_id

    def void_all(self) -> None:
        with self._lock:
            self._grants.clear()

    def hold(self, lease_id: str, claim: bool) -> Grant:
        """Claims or renews a lease, and refuses one that is unknown or has expired.

        A lease is claimed once, which leaves time to compile, and is then renewed before each term ends.
        """
        with self._lock:
            grant, now = self._grants.get(lease_id), self._clock()
            if grant is None or grant.expires < now or grant.claimed == claim:
                raise refusal("not_permitted", "That lease was never issued, or has been used or has expired.")
            grant.claimed, grant.expires = True, now + (LIFETIME if claim else self._term)
            return grant
