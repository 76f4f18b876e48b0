"""The filter's state is a position, a velocity, and a stop from there that has been proven."""

from dataclasses import dataclass

from mcp_robot.contracts.control import PERIOD
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.safety.filters.arm.collision_constraint import CollisionConstraint
from mcp_robot.safety.filters.arm.joints import JointLimits
from mcp_robot.safety.filters.arm.loads import Loads
from mcp_robot.safety.filters.arm.stopping_trajectory import UNLIMITED, Allowance, StoppingTrajectory, tightest
from mcp_robot.safety.filters.arm.swept_segments import SweptSegmentCache


@dataclass(frozen=True)
class Filtered:
    """Why a command was changed, and the collision that it was heading for, if any."""

    causes: set[str]
    collision: Allowance | None = None


class SafetyFilter:
    """It holds for one grip. The stop from a `velocity` that it begins with is assumed, not proven."""

    def __init__(
        self, bodies: CollisionModel, surroundings: CollisionConstraint, position: Array, velocity: Array
    ) -> None:
        snapshot = surroundings.snapshot
        self.limits = JointLimits(bodies.robot, carrying=snapshot.robot.held is not None)
        self.loads = Loads(bodies.kinematics, snapshot)
        self._passages = SweptSegmentCache(bodies, snapshot.robot.gripper_width)
        self.velocity = velocity
        self._braking = StoppingTrajectory.braking_at(
            position - velocity * PERIOD, velocity, self.limits.acceleration
        ).remainder()
        self.see(surroundings)

    @property
    def position(self) -> Array:
        return self._braking.start

    def see(self, surroundings: CollisionConstraint) -> None:
        surroundings.begin_at(self.position)
        self.surroundings = surroundings

    def brake(self) -> None:
        self._take(self._braking)

    def step(self, wanted: Array, together: bool, force: float) -> Filtered:
        """Advances one tick, as near to the wanted velocity as is safe. `force` is that measured on the tool."""
        causes: set[str] = set()
        velocity = self.limits.clamp(self._braking, self.velocity, wanted, together, causes)
        ray, limit = self._bearable(velocity, causes)
        if ray is not None and ray.ticks:
            passage = self._passages.along(ray)
            limit = tightest(
                self.limits.allowance(ray),
                self._passages.tool_allowance(passage),
                self.surroundings.allowance(self._passages, passage, force),
            )
            if limit is not UNLIMITED:
                ray = self._if_reachable(ray.slowed(limit.share))
        if limit is not UNLIMITED:
            causes.add(limit.cause)
        self._take(ray or self._braking)
        return Filtered(causes, limit if limit.bodies else None)

    def _take(self, ray: StoppingTrajectory) -> None:
        self.velocity, self._braking = ray.velocity, ray.remainder()

    def _change_allowance(self, velocity: Array) -> Allowance:
        return self.loads.allowance(self.position, self.velocity, (velocity - self.velocity) / PERIOD)

    def _bearable(self, velocity: Array, causes: set[str]) -> tuple[StoppingTrajectory | None, Allowance]:
        """As much of the change of velocity as the loads allow, with a stop that they allow too."""
        change = self._change_allowance(velocity)
        if not change.share > 0.0:
            return None, change
        if change is not UNLIMITED:
            causes.add(change.cause)
            velocity = self.velocity + (velocity - self.velocity) * change.share
        ray, braking = self.loads.bearable(
            StoppingTrajectory.braking_at(self.position, velocity, self.limits.acceleration)
        )
        return ray if braking is UNLIMITED else None, braking

    def _if_reachable(self, ray: StoppingTrajectory) -> StoppingTrajectory | None:
        reachable = (
            self.limits.can_change(self.velocity, ray.velocity)
            and self._change_allowance(ray.velocity) is UNLIMITED
            and self.loads.braking_allowance(ray) is UNLIMITED
        )
        return ray if reachable else None
