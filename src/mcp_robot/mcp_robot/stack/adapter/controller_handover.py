"""Lends the robot to the wasm_controller node, and takes it back if that node cannot give it back.

That node moves the group that the verifier's lease names. The adapter takes every arm back, so it need not know which.
"""

import threading
from collections.abc import Callable
from contextlib import suppress

from mcp_robot.contracts.calls import Stream
from mcp_robot.contracts.control import ControllerStatus
from mcp_robot.contracts.violations import Refusal
from mcp_robot.model.robot import RobotModel
from mcp_robot.safety.authority.ownership import Stop
from mcp_robot.safety.execution.clocks import Clock
from mcp_robot.safety.monitors.rest import Settling
from mcp_robot.stack.adapter.connection import Connection
from mcp_robot.stack.calling import ActionCaller, Feedback, Goal, ServerLost
from mcp_robot.stack.endpoints import LONGEST_MOTION
from mcp_robot.stack.sensing import newest_stamp


class ControllerHandover:
    def __init__(
        self,
        robot: RobotModel,
        streamer: ActionCaller[Stream, ControllerStatus],
        connection: Connection,
        clock: Callable[[int], Clock],
    ) -> None:
        self._streamer, self._switches, self._sensors = streamer, connection.switches, connection.sensors
        self._robot, self._supervisor, self._clock = robot, connection.supervisor, clock
        self._taking_back = threading.Lock()

    def run(self, call: Stream, stop: Stop, progress: Callable[[float], None]) -> ControllerStatus:
        """Runs a controller until it ends. It raises a Refusal only if the controller did not start."""
        goal: Goal | None = None

        def hear(feedback: Feedback) -> None:
            if not (goal and goal.ended.done()):
                self._supervisor.let_stream()
            progress(feedback.elapsed)

        goal = self._streamer.begin(call, hear)
        stop.then(goal.cancel)
        try:
            status = self._streamer.result(goal, LONGEST_MOTION)
        except ServerLost as lost:
            status = ControllerStatus(stop_reason="unavailable", stop_method="held", violations=lost.violations)
        self._supervisor.heed(status.violations)
        if status.stop_reason != "replaced":
            with suppress(Refusal):
                self._supervisor.after_a_stream()
        if status.stop_method != "held":
            return status
        try:
            return status.but(stamp_ns=self._take_back())
        except Refusal as refused:
            return status.but(violations=(*status.violations, *refused.violations, Settling.UNCONFIRMED))

    def _take_back(self) -> int:
        """Takes the robot back from a stream, and returns the stamp of the reading at which it is at rest.

        An arm is at, or on its way to, the last position that was streamed.
        """
        with self._taking_back:
            self._switches.back()
            self._supervisor.take_back()
            readings = self._sensors.read()
            clock = self._clock(newest_stamp(readings))
            arms = {group.name: Settling(self._robot) for group in self._robot.arms if group.streaming}
            # Each arm must hear every reading, so this is a list, which `all` cannot cut short.
            while not all([arm.has_settled(readings[name], clock.elapsed) for name, arm in arms.items()]):  # noqa: C419
                clock.tick(threading.Event())
                readings = self._sensors.read(clock.now.now_ns)
            return newest_stamp(readings)
