"""Tier 5: the safety chip. It judges chunks and controllers, and issues their certificates and leases."""

from collections.abc import Iterator

from mcp_robot.contracts.calls import Control, GetSnapshot, GetTape, HoldLease, Redeem, Rehearse, Verify
from mcp_robot.contracts.control import Lease, Rehearsal, Tape
from mcp_robot.contracts.execution import Redemption, Status, Verdict
from mcp_robot.contracts.violations import refusal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.controllers.deployment import TAPE_PAGE_ROWS, Deployment
from mcp_robot.controllers.rehearsal import admitted, rehearse
from mcp_robot.controllers.sandbox.instance import Parameters
from mcp_robot.description.collision_loader import load_collision_model
from mcp_robot.runtime.deadlines import patient_clock
from mcp_robot.safety.authority.certificates import Certificates
from mcp_robot.safety.authority.interlock import require_armed
from mcp_robot.safety.authority.leases import Leases
from mcp_robot.safety.verifier.verify import verify
from mcp_robot_ros import endpoints
from mcp_robot_ros.process import run
from mcp_robot_ros.tier import TierNode


class Verifier(TierNode[Verify, Verdict]):
    def __init__(self) -> None:
        super().__init__(endpoints.VERIFY)
        self._leases = Leases(self.settings.response_timeout, patient_clock())
        self._get_snapshot = self.needs(endpoints.GET_SNAPSHOT)
        self._get_interlock = self.needs(endpoints.GET_INTERLOCK)
        self._get_tape = self.needs(endpoints.GET_TAPE)
        self.serve_in_turn(endpoints.REHEARSE, self._rehearse)
        self.serve(endpoints.REDEEM, self._redeem)
        self.serve(endpoints.HOLD_LEASE, self._hold_lease)

    def configure(self) -> None:
        self._bodies = load_collision_model(self.settings.load_robot())
        self._certificates = Certificates(self._bodies, patient_clock())

    def deactivate(self) -> None:
        self._certificates.void_all()
        self._leases.void_all()

    def compute(self, call: Verify) -> Verdict:
        if not call.chunks or (call.certify and len(call.chunks) > 1):
            raise refusal("malformed", "A verdict takes at least one chunk, and a certificate exactly one.")
        verdict = verify(self._bodies, call.snapshot, call.chunks, self.checkpoint)
        if call.certify and not verdict.violations:
            return verdict.but(certificate_id=self._certificates.issue(call.chunks[0], call.snapshot))
        return verdict

    def _redeem(self, call: Redeem) -> Redemption:
        # Measured here, so that a snapshot that a caller made up or kept too long buys nothing.
        measured = self._get_snapshot(GetSnapshot(not_before_ns=call.not_before_ns))
        return self._certificates.redeem(call.certificate_id, measured, call.under_way)

    def _measure(self) -> tuple[Status, Snapshot]:
        status = self._get_interlock(Control(), self.settings.response_timeout)
        return status, self._get_snapshot(GetSnapshot(not_before_ns=status.stamp_ns))

    def _pages(self, first: Tape) -> Iterator[Tape]:
        page, rows = first, 0
        yield page
        while not page.is_last:
            self.checkpoint()
            rows += TAPE_PAGE_ROWS
            page = self._get_tape(GetTape(first_row=rows))
            if page.lease_id != first.lease_id:
                raise refusal("stale_state", "The controller was replaced while its new parameters were rehearsed.")
            yield page

    def _rehearse(self, call: Rehearse) -> Rehearsal:
        if call.controller:
            snapshot = self._measure()[1]
            controller, retunes, deployment = call.controller, None, admitted(self._bodies, snapshot, call.controller)
        else:
            parameters, first = Parameters.parse(call.parameters), self._get_tape(GetTape(first_row=0))
            controller, retunes = first.controller.but(parameters=call.parameters), first.lease_id
            deployment = Deployment.played_back(self._bodies, self._pages(first))
            deployment.retune(parameters)
            snapshot = self._measure()[1]
        rehearsal = rehearse(self._bodies, snapshot, deployment, self.checkpoint)
        if call.certify and not rehearsal.violations:
            return rehearsal.but(lease_id=self._leases.issue(controller, retunes))
        return rehearsal

    def _hold_lease(self, call: HoldLease) -> Lease:
        grant = self._leases.hold(call.lease_id, call.claim)
        status, snapshot = self._measure()
        require_armed(status, self.settings.command)
        if status.state != "controller":
            raise refusal("not_permitted", "The adapter has not lent the arm to a controller.")
        return Lease(
            controller=grant.controller if call.claim else None,
            retunes=grant.retunes,
            snapshot=snapshot,
            seconds=self.settings.response_timeout,
        )


def main() -> None:
    run(Verifier)
