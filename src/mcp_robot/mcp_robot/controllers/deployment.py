"""Holds one controller's sandbox, record and inputs, from its first tick to its last."""

import math
from collections.abc import Iterable

import numpy as np

from mcp_robot.contracts.control import PERIOD, TAPE_PAGE_ROWS, Controller, ControllerStatus, StopReason, Tape, Tuning
from mcp_robot.contracts.violations import Violation
from mcp_robot.contracts.world import Snapshot
from mcp_robot.controllers.channels import state_channels, state_values
from mcp_robot.controllers.record import Record
from mcp_robot.controllers.sandbox.instance import Crash, Output, Parameters, Sandbox
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.reading import reading_of
from mcp_robot.model.robot import RobotModel
from mcp_robot.runtime.ids import controller_id


def first_state(robot: RobotModel, snapshot: Snapshot) -> Array:
    reading = reading_of(robot, snapshot)
    return state_values(
        reading, snapshot.robot.tool_pose.position, snapshot.robot.tool_pose.orientation, reading.wrench
    )


class Deployment:
    """A controller that has been started. `key` names it in a recording.

    The constructor compiles the controller and runs its start function, which sees `state`.
    """

    def __init__(self, bodies: CollisionModel, controller: Controller, state: Array, key: str = "") -> None:
        self.controller, self._id, self.key = controller, controller_id(controller), key
        self.sandbox = Sandbox(bodies.robot.group(controller.group), controller, state)
        self.record = Record()
        self.last_tick = math.ceil(controller.max_duration / PERIOD - 1e-9)
        self.stop_reason: StopReason | None = None
        self.crash: Crash | None = None
        self.violations: list[Violation] = []
        # The tape holds the state that the start function saw, and then that of each tick.
        self._tape = [state.tobytes()]
        self._tunings: list[Tuning] = []
        self.latest_commands = b""

    @property
    def latest_state(self) -> bytes:
        return self._tape[-1]

    @property
    def tick(self) -> int:
        return len(self._tape) - 1

    def run_tick(self, state: Array) -> Output:
        output = self.sandbox.tick(self.tick, state)
        self._tape.append(state.tobytes())
        self.latest_commands = output.commands.tobytes()
        return output

    def retune(self, parameters: Parameters) -> int:
        """Replaces the controller's parameters, and returns the first tick that will see them."""
        self.sandbox.tune(parameters)
        self._tunings.append(Tuning(first_tick=self.tick, parameters=parameters.text))
        return self.tick

    def end(self, reason: StopReason, violations: Iterable[Violation] = ()) -> None:
        """Ends the controller and adds the violations. If it has ended already, the first reason is kept."""
        self.stop_reason = self.stop_reason or reason
        self.violations += [violation for violation in violations if violation not in self.violations]

    def causes_of_ending(self) -> tuple[Violation, ...]:
        return (*([self.crash.violation()] if self.crash else []), *self.violations)

    def status(self) -> ControllerStatus:
        return self.record.status().but(controller_id=self._id, stop_reason=self.stop_reason)

    def tape(self, lease_id: str, first_row: int) -> Tape:
        rows = self._tape[first_row : first_row + TAPE_PAGE_ROWS]
        last = first_row + len(rows)
        return Tape(
            lease_id=lease_id,
            controller=self.controller if first_row == 0 else self.controller.but(code=""),
            tunings=tuple(tuning for tuning in self._tunings if first_row <= tuning.first_tick + 1 < last),
            states=b"".join(rows),
            is_last=len(rows) < TAPE_PAGE_ROWS,
        )

    @classmethod
    def played_back(
        cls, bodies: CollisionModel, pages: Iterable[Tape], copy: "Deployment | None" = None
    ) -> "Deployment":
        """Returns a copy of a running controller, down to its memory, by replaying its tape.

        Only a running controller has a tape, so no tick fails. `copy` has been played the pages before these.
        """
        for page in pages:
            size = len(state_channels(bodies.robot.group(page.controller.group)))
            for state in np.frombuffer(page.states).reshape(-1, size):
                if copy is None:
                    copy = cls(bodies, page.controller, state)
                    continue
                for tuning in page.tunings:
                    if tuning.first_tick == copy.tick:
                        copy.retune(Parameters.parse(tuning.parameters))
                copy.run_tick(state)
        assert copy is not None
        return copy
