"""Has controllers rehearsed in a worker process, so that no agent's code is compiled or run in this one."""

import os
import sys
from collections.abc import Callable
from typing import Any

from mcp_robot.contracts.control import TAPE_PAGE_ROWS, Controller, Rehearsal, Tape
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.robot import RobotModel
from mcp_robot.runtime.worker_process import WorkerError, WorkerProcess
from mcp_robot.safety.verifier.motion import Checkpoint, no_checkpoint


class Rehearser:
    """The worker is started by the first rehearsal, and again after one that was given up or has killed it.

    `measure` gives the present state. It is asked as late as can be, as a running controller moves the robot meanwhile.
    """

    def __init__(
        self, bodies: CollisionModel, measure: Callable[[], Snapshot], checkpoint: Checkpoint = no_checkpoint
    ) -> None:
        self._bodies, self._measure, self._checkpoint = bodies, measure, checkpoint
        self._worker: WorkerProcess | None = None

    def _call(self, method: str, *arguments: object) -> Any:
        assert self._worker is not None
        try:
            result, violations = self._worker.call("answer", method, *arguments, checkpoint=self._checkpoint)
        except WorkerError as error:
            raise refusal("unavailable", f"The rehearsal has failed: {error}") from None
        if violations:
            raise Refusal(violations)
        return result

    def _start(self) -> None:
        if self._worker and self._worker.is_idle():
            return
        self.close()
        command = [sys.executable, "-P", "-m", "mcp_robot.controllers.rehearsal_worker"]
        self._worker, bodies = WorkerProcess("Its process", command, os.environ), self._bodies
        # It gets the model itself, as the files may have been edited since they were read.
        ours = bodies.robot
        robot = RobotModel(ours.profile, ours.urdf, ours.exact, ours.latency, ours.plugins)
        try:
            self._call(
                "load",
                robot,
                bodies.shapes,
                bodies.digest,
                {name: own.self_pairs for name, own in bodies.by_group.items()},
            )
        except Refusal:
            self.close()
            raise

    def of_controller(self, controller: Controller) -> Rehearsal:
        self._start()
        rehearsal: Rehearsal = self._call("rehearse", self._measure(), controller)
        return rehearsal

    def of_parameters(self, parameters: bytes, tape_from: Callable[[int], Tape]) -> tuple[Tape, Rehearsal]:
        """Rehearses them on a copy of the running controller. Returns the first page of its tape, and the rehearsal."""
        self._start()
        self._call("begin_retuning", parameters)
        first = page = tape_from(rows := 0)
        self._call("play_back", page)
        while not page.is_last:
            if (page := tape_from(rows := rows + TAPE_PAGE_ROWS)).lease_id != first.lease_id:
                raise refusal("stale_state", "The controller was replaced while its new parameters were rehearsed.")
            self._call("play_back", page)
        return first, self._call("rehearse_retuned", self._measure())

    def close(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker = None
