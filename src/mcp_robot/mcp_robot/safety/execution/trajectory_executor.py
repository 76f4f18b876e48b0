"""Carries out a trajectory and any that join it, and brakes along its path if it must stop."""

from contextlib import suppress

import numpy as np

from mcp_robot.contracts.calls import Join
from mcp_robot.contracts.execution import Joined, Redemption
from mcp_robot.contracts.violations import Refusal, Violation, refusal
from mcp_robot.model.geometry.trajectories import beginning_at
from mcp_robot.safety.execution.drivers import ControllerGoal, Rejected, Takeover, Withheld
from mcp_robot.safety.execution.executor import Sample
from mcp_robot.safety.execution.joint_executor import JointExecutor
from mcp_robot.safety.execution.splice_window import SpliceWindow, too_late
from mcp_robot.safety.execution.trajectory_progress import Braking
from mcp_robot.safety.execution.trajectory_splice import shared_seconds
from mcp_robot.safety.verifier.motion import Motion

_ROUNDING = 1e-6
_LATE_JOIN = Violation(code="stale_state", message="The next chunk reached the controller too late to be followed.")


class TrajectoryExecutor(JointExecutor):
    _goal: ControllerGoal
    _window: SpliceWindow | None = None
    _invite_at: float | None = None
    # These say how the running goal took over from the one before it, and how the arm is being stopped.
    _takeover: Takeover | None = None
    _braking: Braking | None = None

    def invite_a_successor(self, window: SpliceWindow, at: float | None) -> None:
        """Has the window open `at` seconds into the trajectory, for a chunk that takes over from the moving arm."""
        self._window, self._invite_at = window, at

    def start(self) -> None:
        trajectory, state = self.chunk.trajectory, self._motion.snapshot.robot
        assert trajectory is not None
        if self._group.robot.on_hardware:
            trajectory = beginning_at(trajectory, np.array(state.positions), np.array(state.velocities))
        self._goal = self.context.controllers.follow(trajectory, on_feedback=self._progress.on_feedback)

    def step(self) -> Sample:
        if offer := self._window and self._window.take():
            try:
                elapsed = self._join(offer.redemption, offer.call) if offer.redemption else 0.0
                offer.answer.set_result(Joined(elapsed=elapsed))
            except Exception as error:
                offer.answer.set_exception(error)
                # After any other fault, nobody knows which goal the controller has.
                if not isinstance(error, Rejected):
                    raise
        return super().step()

    def _join(self, redemption: Redemption, call: Join) -> float:
        """Replaces the running chunk with the joining one, and returns how many seconds into that the arm is.

        If it raises Rejected, the running chunk goes on, and ends at rest.
        """
        running, joining = self.chunk.trajectory, redemption.chunk.trajectory
        assert running and joining
        try:
            if redemption.chunk.action.group != self.chunk.action.group:
                raise refusal("not_permitted", "That certificate is for another group.")
            handover = self._progress.handover(self._goal, joining, call.at, shared_seconds(running, call.at, joining))
            if handover is None:
                raise too_late()
        except Refusal as refused:
            raise Rejected(refused.violations) from None
        start, takeover = handover
        motion = Motion(self.context.bodies, redemption.snapshot, redemption.chunk)
        progress = self._progress_of(motion, start)
        self._goal, self._takeover = self.context.controllers.follow(joining, takeover, progress.on_feedback), takeover
        self.chunk, self._motion, self._progress, self._invite_at = redemption.chunk, motion, progress, call.invite_at
        self._tracking, self._scene = self.monitors = (
            self._tracking.continued_by(motion),
            self._scene.continued_by(motion),
        )
        return start.seconds

    def explain(self, violations: list[Violation], sample: Sample) -> list[Violation]:
        if self._group.robot.exact:
            return super().explain(violations, sample)
        if violations and violations[0].code == "tracking_error":
            return self._progress.overspeed(sample.reading) + violations
        return violations or self._progress.faults(self._goal)

    def has_arrived(self, sample: Sample) -> bool:
        if super().has_arrived(sample):
            return True
        if self._window and self._invite_at is not None and sample.time >= self._invite_at - _ROUNDING:
            self._invite_at = None
            self._window.open(sample.time, sample.reading.stamp_ns)
            if not self._group.robot.on_hardware:
                # The twin waits here, so the next chunk joins at the same tick however long it takes, up to the
                # time-out.
                self._window.wait(self.context.timeouts.response, self.stop)
        return False

    def come_to_rest(self, has_arrived: bool) -> None:
        if self._window:
            self._window.close()
        super().come_to_rest(has_arrived)
        if self._braking and self.stop_method is None:
            self.stop_method = "braked" if self._was_braked(self._braking) else "held"
            if self._group.robot.on_hardware:
                # A paused controller would go on once it is released, and a blocked joint be pushed on.
                self._goal.cancel_and_wait(self.context.timeouts.response)

    def _begin_stopping(self) -> float:
        controllers, goal, causes = self.context.controllers, self._goal, self.causes
        if causes.has("tracking_error") and self._takeover and not goal.came_in_time(self._takeover):
            causes.insert(0, _LATE_JOIN)
        try:
            # Braking would start an arm again that someone else has stopped, and be sped up like its trajectory.
            is_better_held = self.context.is_taken_over() or causes.has("velocity_limit")
            for braking in () if is_better_held else self._progress.brakings(self._reading, goal):
                with suppress(Withheld):
                    self._goal = controllers.follow(braking.trajectory, braking.takeover, on_overdue=goal.cancel)
                    self._braking = braking
                    return braking.seconds
        except Rejected as rejected:
            # On hardware it came too late, which a hold makes up for. In lockstep nothing is late.
            causes.add(() if self._group.robot.on_hardware else rejected.violations)
        except Exception as error:
            causes.note(error)
        self._hold()
        return 0.0

    def _was_braked(self, braking: Braking) -> bool:
        """Returns whether the controller took the braking in time and kept to it, and no harder stop was measured."""
        if braking.begins_with_a_step or not self._deceleration.within_limits:
            return False
        return self._goal.abandoned() is None and self._goal.came_in_time(braking.takeover)
