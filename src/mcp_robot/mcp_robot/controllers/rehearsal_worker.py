"""The process in which controllers are compiled and rehearsed, apart from the one that holds the certificates."""

from collections.abc import Callable, Sequence

from mcp_robot.contracts.control import Controller, Rehearsal, Tape
from mcp_robot.contracts.violations import Refusal, Violation
from mcp_robot.contracts.world import Snapshot
from mcp_robot.controllers.deployment import Deployment
from mcp_robot.controllers.rehearsal import admitted, rehearse
from mcp_robot.controllers.sandbox.instance import Parameters
from mcp_robot.model.collision_model import CollisionModel, LinkShape
from mcp_robot.model.robot import RobotModel
from mcp_robot.runtime.worker_process import serve


class _Worker:
    def answer(self, method: str, *arguments: object) -> tuple[object, tuple[Violation, ...]]:
        """Returns what one of the other methods returns, or else the violations that it has raised."""
        work: Callable[..., object] = getattr(self, method)
        try:
            return work(*arguments), ()
        except Refusal as refused:
            return None, refused.violations

    def load(
        self, robot: RobotModel, shapes: Sequence[LinkShape], digest: str, pairs: dict[str, list[tuple[int, int]]]
    ) -> None:
        self._bodies = CollisionModel.of_robot(robot, shapes, digest)
        for name, own in self._bodies.by_group.items():
            own.self_pairs = pairs[name]

    def rehearse(self, snapshot: Snapshot, controller: Controller) -> Rehearsal:
        return rehearse(self._bodies, snapshot, admitted(self._bodies, snapshot, controller))

    def begin_retuning(self, parameters: bytes) -> None:
        self._parameters = Parameters.parse(parameters)
        self._copy: Deployment | None = None

    def play_back(self, page: Tape) -> None:
        self._copy = Deployment.played_back(self._bodies, [page], self._copy)

    def rehearse_retuned(self, snapshot: Snapshot) -> Rehearsal:
        copy, self._copy = self._copy, None
        assert copy is not None
        copy.retune(self._parameters)
        return rehearse(self._bodies, snapshot, copy)


if __name__ == "__main__":
    serve(_Worker)
