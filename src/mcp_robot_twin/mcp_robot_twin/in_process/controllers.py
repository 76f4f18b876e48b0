"""One arm's controllers, as safety/execution/drivers.py and the stream ask for them."""

from collections.abc import Callable, Sequence

import numpy as np

from mcp_robot.contracts.base import Floats
from mcp_robot.contracts.control import PERIOD_NS
from mcp_robot.contracts.planning import Trajectory
from mcp_robot.contracts.recording import Command
from mcp_robot.contracts.violations import Violation
from mcp_robot.safety.execution.drivers import AT_ONCE, ControllerFeedback, Rejected, Takeover, tolerances_for
from mcp_robot.stack.wasm_controller.arm_stream import ArmStream
from mcp_robot_control.gripper_controller import GripperGoal
from mcp_robot_control.trajectory_controller import ArmGoal, GoalEnding, TrajectoryPoint
from mcp_robot_twin.arm import SimulatedArm
from mcp_robot_twin.in_process.sensors import TwinSensors


class _Goal:
    """In lockstep a goal arrives at once, so it is always in time."""

    accepted_at = round_trip = 0.0

    def __init__(self, arm: SimulatedArm, goal: ArmGoal | GripperGoal) -> None:
        self._arm, self._goal = arm, goal

    @property
    def has_ended(self) -> bool:
        return self._goal.ending is not None if isinstance(self._goal, ArmGoal) else self._goal.ended

    def abandoned(self) -> str | None:
        ending = self._goal.ending if isinstance(self._goal, ArmGoal) else None
        return None if ending is None or ending.status == "succeeded" else ending.text or ending.status

    def came_in_time(self, takeover: Takeover) -> bool:
        return True

    def cancel(self) -> None:
        arm = self._arm
        if self.has_ended:
            return
        if isinstance(self._goal, ArmGoal):
            arm.trajectory_controller.end(GoalEnding("canceled"), arm.state()[0])
        else:
            arm.gripper_controller.hold(arm.finger_state()[0])

    def cancel_and_wait(self, timeout: float) -> None:
        self.cancel()


class TwinControllers:
    """Only the thread that steps the simulation may give it goals."""

    def __init__(self, sensors: TwinSensors, arm: SimulatedArm) -> None:
        self._sensors, self._arm = sensors, arm

    def follow(
        self,
        trajectory: Trajectory,
        takeover: Takeover = AT_ONCE,
        on_feedback: Callable[[ControllerFeedback], None] | None = None,
        on_overdue: Callable[[], None] | None = None,
    ) -> _Goal:
        arm, columns = self._arm, (trajectory.positions, trajectory.velocities, trajectory.accelerations)
        # A message carries its times in whole nanoseconds.
        times = (round(time * 1e9) / 1e9 for time in trajectory.times)
        rows = (np.reshape(values, (len(trajectory.times), -1)) for values in columns)
        points = [TrajectoryPoint(*point) for point in zip(times, *rows, strict=True)]
        goal = ArmGoal(list(trajectory.joint_names), points, *tolerances_for(arm.group, takeover))
        goal.starts_in = (takeover.stamp_ns - self._sensors.stamp_ns) / 1e9 if takeover.stamp_ns else 0.0
        if reason := arm.trajectory_controller.rejection(goal.joint_names, points, goal.starts_in):
            raise Rejected([Violation(code="unavailable", message=f"The controller rejected the goal: {reason}.")])
        arm.trajectory_controller.start(goal, *arm.state_near(points[0].positions))
        return _Goal(arm, goal)

    def grip(self, width: float, force: float, squeezes: bool = False) -> _Goal:
        arm, hand = self._arm, self._arm.group.hand
        goal = GripperGoal(hand.stroke.position_for(width), hand.gripper.force_if_told(force) * hand.effort_per_newton)
        arm.gripper_controller.start(goal, arm.finger_state()[0])
        return _Goal(arm, goal)

    def switch_vacuum(self, on: bool) -> None:
        assert self._arm.vacuum
        self._arm.vacuum.switch(on)


class TwinStream(ArmStream):
    def __init__(self, sensors: TwinSensors, arm: SimulatedArm, record: Callable[[Command], None]) -> None:
        super().__init__(arm.group, sensors.groups[arm.group.name], record)
        self._step, self._arm = sensors.step, arm

    def open(self) -> None:
        self._arm.switch(trajectories=False, stream=True)

    def close(self) -> None:
        self._arm.switch(trajectories=True, stream=False)

    def break_off(self) -> None:
        """The twin in process never stops itself, so there is nothing to do."""

    def _command(self, values: Floats) -> None:
        self._arm.stream(np.array(values))
        self.stamp_ns = self._step(PERIOD_NS)


class TwinSwitches:
    def __init__(self, arms: Sequence[SimulatedArm]) -> None:
        self._arms = arms

    def back(self) -> bool:
        for arm in self._arms:
            if arm.stream_controller.active:
                arm.switch(trajectories=True, stream=False)
        return True
