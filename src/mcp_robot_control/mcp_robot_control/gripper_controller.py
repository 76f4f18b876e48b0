"""A gripper's controller: it closes at a fixed speed, and squeezes with at most the goal's force."""

from dataclasses import dataclass

from mcp_robot.model.end_effector import EndEffector

_GOAL_TOLERANCE = 0.0002
_STALL_SPEED = 0.001


def _between(value: float, one_end: float, other_end: float) -> float:
    return sorted((value, one_end, other_end))[1]


@dataclass
class GripperGoal:
    """`position` and `force` are those of the driven finger's joint.

    Fingers that stop outside a `window` of widths, in metres, have failed and stop squeezing, as Franka's hand does.
    """

    position: float
    force: float
    window: tuple[float, float] | None = None
    ended: bool = False
    reached: bool = False
    stalled: bool = False


class GripperController:
    def __init__(self, hand: EndEffector, stall_seconds: float) -> None:
        gripper, self._stroke, self._stall_seconds = hand.gripper, hand.stroke, stall_seconds
        self._closed, self._open = map(hand.stroke.position_for, (hand.min_width, hand.max_width))
        self._speed, self._enforces = gripper.speed, gripper.enforces_force
        self._full_force = gripper.max_force * hand.effort_per_newton
        # A pad moves this many metres for each metre or radian of the joint.
        self._lever = abs(hand.stroke.width_per_unit) / hand.stroke.pads
        self.goal: GripperGoal | None = None
        self.goals_accepted = 0
        self.reset()

    def reset(self) -> None:
        self.hold(self._open)
        self.force = self._full_force

    def hold(self, position: float) -> None:
        if self.goal is not None:
            self.goal.ended, self.goal = True, None
        self.target = self._setpoint = position
        self._still_for = 0.0

    def start(self, goal: GripperGoal, position: float) -> None:
        # Fingers that press on something keep pressing if they are only asked for another force.
        closing = (goal.position - position) * self._stroke.width_per_unit < 0.0
        self.hold(_between(self._setpoint, position, goal.position) if closing else position)
        self.goal, self.target = goal, _between(goal.position, self._closed, self._open)
        self.force = goal.force if goal.force > 0.0 and self._enforces else self._full_force
        self.goals_accepted += 1

    @property
    def moving(self) -> bool:
        return self.goal is not None

    def finish(self, position: float) -> None:
        """Ends the goal where the fingers have stopped. They go on squeezing."""
        if (goal := self.goal) is None:
            return
        goal.reached = abs(position - self.target) * self._lever <= _GOAL_TOLERANCE
        goal.stalled, goal.ended, self.goal = not goal.reached, True, None
        if goal.window:
            goal.reached = goal.window[0] <= self._stroke.width_at(position) <= goal.window[1]
            if not goal.reached:
                self.hold(position)

    def update(self, period: float, position: float, velocity: float) -> tuple[float, float, float]:
        """Advances by `period` seconds. Returns the setpoint's position and velocity, and the force limit."""
        most = self._speed / self._stroke.slope_at(self._setpoint) * period
        step = _between(self.target - self._setpoint, -most, most)
        self._setpoint += step
        self._still_for = self._still_for + period if abs(velocity) * self._lever < _STALL_SPEED else 0.0
        if self._still_for >= self._stall_seconds:
            self.finish(position)
        return self._setpoint, step / period, self.force
