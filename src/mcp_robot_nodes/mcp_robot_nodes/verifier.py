"""Tier 5: the safety chip. It judges chunks, and issues and redeems certificates."""

from mcp_robot.contracts.calls import GetSnapshot, Redeem, Verify
from mcp_robot.contracts.execution import Redemption, Verdict
from mcp_robot.contracts.violations import refusal
from mcp_robot.model.bodies import Bodies
from mcp_robot.safety.certificates import Certificates
from mcp_robot.safety.verifier import verify
from mcp_robot_nodes.common import endpoints
from mcp_robot_nodes.common.process import run
from mcp_robot_nodes.common.tier import TierNode


class Verifier(TierNode[Verify, Verdict]):
    def __init__(self) -> None:
        super().__init__(endpoints.VERIFY)
        self._get_snapshot = self.needs(endpoints.GET_SNAPSHOT)
        self.serve(endpoints.REDEEM, self._redeem)

    def configure(self) -> None:
        self._bodies = Bodies(self.settings.load_robot())
        self._certificates = Certificates(self._bodies.robot)

    def deactivate(self) -> None:
        self._certificates.void_all()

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
        return self._certificates.redeem(call.certificate_id, measured)


def main() -> None:
    run(Verifier)
