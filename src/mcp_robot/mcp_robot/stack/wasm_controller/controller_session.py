"""The state of one controller while it runs on the robot under its lease."""

import threading
import time
from typing import Literal

from mcp_robot.contracts.calls import HoldLease
from mcp_robot.contracts.control import ControllerStatus, Lease, StopReason
from mcp_robot.contracts.violations import Violation
from mcp_robot.contracts.world import Snapshot
from mcp_robot.controllers.deployment import Deployment
from mcp_robot.runtime.deadlines import is_over
from mcp_robot.stack.calling import ServiceCaller

_LAPSED = Violation(code="not_permitted", message="The verifier did not renew the lease in time.")


class ControllerSession:
    """A deployment and its lease.

    Other threads only ask for a stop. The loop ends the deployment itself, between two ticks.
    """

    def __init__(self, lease_id: str, deployment: Deployment, hold: ServiceCaller[HoldLease, Lease]) -> None:
        self.lease_id, self.deployment, self._hold = lease_id, deployment, hold
        self._renewed, self._term = 0.0, 0.0
        self._stop: tuple[StopReason, tuple[Violation, ...]] | None = None
        self.stop_method: Literal["braked", "held"] | None = None
        self.stamp_ns = 0
        self.ended = threading.Event()
        # Setting this wakes the thread that renews the lease.
        self.news = threading.Event()
        self.final_status: ControllerStatus | None = None

    def renew(self, timeout: float) -> Snapshot:
        asked = time.monotonic()
        lease = self._hold(HoldLease(lease_id=self.lease_id), timeout)
        self._renewed, self._term = asked, lease.seconds
        return lease.snapshot

    def ask_to_stop(self, reason: StopReason = "requested", violations: tuple[Violation, ...] = ()) -> None:
        self._stop = self._stop or (reason, violations)

    @property
    def must_stop(self) -> tuple[StopReason, tuple[Violation, ...]] | None:
        has_lapsed = is_over(time.monotonic() - self._renewed, self._term)
        return self._stop or (("lost_lease", (_LAPSED,)) if has_lapsed else None)

    def end(self, stamp_ns: int) -> None:
        self.stamp_ns = stamp_ns
        self.ended.set()
        self.news.set()

    def status(self) -> ControllerStatus:
        """Returns the status, which is `running` until the robot is at rest and all is known of how it ended."""
        return self.final_status or self.deployment.status().but(running=True, stop_reason=None)
