"""The twin of a simulated stack. Its time advances only when it is asked to step."""

from mcp_robot.contracts.base import Floats
from mcp_robot.contracts.calls import StepTwin
from mcp_robot.contracts.stack import TwinTime
from mcp_robot.contracts.violations import refusal
from mcp_robot.stack import endpoints
from mcp_robot.stack.scheduling import BESIDE_THE_LOOP, LOOP, NORMAL, set_priority, set_priority_of_the_other_threads
from mcp_robot_control.controller_manager import ArmControllers
from mcp_robot_control.link import Link
from mcp_robot_ros.process import run
from mcp_robot_twin.twin import Twin

_REPUBLICATIONS_PER_TIMEOUT = 10


class SteppedTwin(Twin):
    def __init__(self) -> None:
        super().__init__()
        self.serve(endpoints.STEP_TWIN, self._step, inline=True)
        self.serve(endpoints.STEP_STREAM, self._advance, fast=True)
        self.create_timer(self.settings.timeout / _REPUBLICATIONS_PER_TIMEOUT, self._republish)

    def configure(self) -> None:
        self.build(Link(self), with_stop_signals=False)

    def activate(self) -> None:
        self.publish()

    def on_switch(self) -> None:
        super().on_switch()
        # Each tick waits for the twin, as it would for a real robot's own real-time loop.
        paced_stream = bool(self._streamed_to()) and self.settings.wants_realtime
        set_priority_of_the_other_threads(LOOP if paced_stream else NORMAL)
        set_priority(BESIDE_THE_LOOP if paced_stream else NORMAL)

    def _streamed_to(self) -> list[ArmControllers]:
        return [controllers for controllers in self.manager.arms if controllers.arm.stream_controller.active]

    def _republish(self) -> None:
        if self.active:
            self.publish()

    def _has_come(self, command: Floats) -> bool:
        """True if the streamed `command` has arrived.

        A step can overtake it, as a topic and a service keep no mutual order.
        """
        simulation = self.simulation
        if streaming := self._streamed_to():
            return any(arm.last_command == command for arm in streaming)
        if simulation.vehicle is None:
            raise refusal("unavailable", "The streaming controller is not active.")
        if has_come := simulation.vehicle.last_command == command:
            simulation.vehicle.renew()
        return has_come

    def _advance(self, call: StepTwin) -> TwinTime:
        with self.simulation.lock:
            if not call.streamed or self._has_come(call.streamed):
                self.simulation.advance(call.duration_ns)
                self.publish()
            return TwinTime(stamp_ns=self.simulation.time_ns, navigation=self.front.navigation if self.front else ())

    def _step(self, call: StepTwin) -> TwinTime:
        now = self._advance(call)
        self.actions.report()
        return now


def main() -> None:
    run(SteppedTwin)
