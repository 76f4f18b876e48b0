"""Tier 5: the safety chip. It judges chunks and controllers, and issues their certificates and leases."""

from mcp_robot.contracts.calls import Control, GetSnapshot, GetTape, HoldLease, Redeem, Rehearse, Verify
from mcp_robot.contracts.control import Lease, Rehearsal
from mcp_robot.contracts.execution import Redemption, Status, Verdict
from mcp_robot.contracts.violations import refusal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.controllers.rehearser import Rehearser
from mcp_robot.description.collision_loader import load_collision_model
from mcp_robot.runtime.deadlines import patient_clock
from mcp_robot.safety.authority.certificates import Certificates
from mcp_robot.safety.authority.interlock import require_armed
from mcp_robot.safety.authority.leases import Leases
from mcp_robot.safety.verifier.plugin_checks import plugin_checks
from mcp_robot.safety.verifier.verify import verify
from mcp_robot.stack import endpoints
from mcp_robot.stack.component import Host
from mcp_robot.stack.tier import Tier


class Verifier(Tier[Verify, Verdict]):
    name, action = "verifier", endpoints.VERIFY

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._leases = Leases(self.settings.response_timeout, patient_clock())
        self._get_snapshot = self.host.needs(endpoints.GET_SNAPSHOT)
        self._get_interlock = self.host.needs(endpoints.GET_INTERLOCK)
        self._get_tape = self.host.needs(endpoints.GET_TAPE)
        self.serve_in_turn(endpoints.REHEARSE, self._rehearse)
        self.host.serve(endpoints.REDEEM, self._redeem)
        self.host.serve(endpoints.HOLD_LEASE, self._hold_lease)

    def configure(self) -> None:
        self._bodies = load_collision_model(self.settings.load_robot())
        # A plug-in that cannot be loaded keeps the stack from starting.
        plugin_checks(self._bodies.robot)
        self._certificates = Certificates(self._bodies, patient_clock())
        self._rehearser = Rehearser(self._bodies, lambda: self._measure()[1], self.checkpoint)
        self.host.until_cleanup(self._rehearser.close)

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

    def _rehearse(self, call: Rehearse) -> Rehearsal:
        if call.controller:
            controller, retunes, rehearsal = call.controller, None, self._rehearser.of_controller(call.controller)
        else:
            tape, rehearsal = self._rehearser.of_parameters(
                call.parameters, lambda row: self._get_tape(GetTape(first_row=row))
            )
            controller, retunes = tape.controller.but(parameters=call.parameters), tape.lease_id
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
