"""Filters an arm controller's commands. The state is a position, a velocity, and a proven stop from there."""

from dataclasses import dataclass

from mcp_robot.contracts.control import PERIOD
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.safety.filters.arm.collision_constraint import CollisionConstraint
from mcp_robot.safety.filters.arm.joints import JointLimits
from mcp_robot.safety.filters.arm.loads import Loads
from mcp_robot.safety.filters.arm.stopping_trajectory import UNLIMITED, Allowance, StoppingTrajectory, tightest
from mcp_robot.safety.filters.arm.swept_segments import SweptSegmentCache
from mcp_robot.safety.filters.plugin_checks import StreamChecks


@dataclass(frozen=True)
class Filtered:
    """Why a command was changed, and the collision that it was heading for, if any."""

    causes: set[str]
    collision: Allowance | None = None


class SafetyFilter:
    """Passes a command only together with a proven stop after it, and otherwise follows the previous stop.

    It is valid for one grip. The stop from the `velocity` that it begins with is assumed, not proven.
    """

    def __init__(
        self, bodies: CollisionModel, constraint: CollisionConstraint, position: Array, velocity: Array
    ) -> None:
        snapshot = constraint.snapshot
        self.limits = JointLimits(bodies.group, carrying=snapshot.robot.held is not None)
        self._checks = StreamChecks(bodies)
        self.loads = Loads(bodies.kinematics, snapshot)
        self._segment_cache = SweptSegmentCache(bodies, snapshot.robot.gripper_width)
        self.velocity = velocity
        self._braking = StoppingTrajectory.braking_at(
            position - velocity * PERIOD, velocity, self.limits.acceleration
        ).remainder()
        self.see(constraint)

    @property
    def position(self) -> Array:
        return self._braking.start

    def see(self, constraint: CollisionConstraint) -> None:
        constraint.begin_at(self.position)
        self.constraint = constraint

    def brake(self) -> None:
        self._take(self._braking)

    def step(self, wanted: Array, together: bool, force: float) -> Filtered:
        """Advances one tick, as near to the `wanted` joint velocities as is safe.

        `force` is measured on the tool, in newtons. `together` keeps the joints in proportion. If a plug-in's check
        refuses the command, this raises a Refusal and stays where it is.
        """
        causes: set[str] = set()
        velocity = self.limits.clamp(self._braking, self.velocity, wanted, together, causes)
        stopping, limit = self._bearable(velocity, causes)
        if stopping is not None and stopping.ticks:
            swept = self._segment_cache.along(stopping)
            limit = tightest(
                self.limits.allowance(stopping),
                self._segment_cache.tool_allowance(swept),
                self.constraint.allowance(self._segment_cache, swept, force),
            )
            if limit is not UNLIMITED:
                stopping = self._if_reachable(stopping.slowed(limit.share))
        if limit is not UNLIMITED:
            causes.add(limit.cause)
        if stopping:
            self._checks.require_passed(self.constraint.snapshot, stopping)
        self._take(stopping or self._braking)
        return Filtered(causes, limit if limit.bodies else None)

    def _take(self, stopping: StoppingTrajectory) -> None:
        self.velocity, self._braking = stopping.velocity, stopping.remainder()

    def _change_allowance(self, velocity: Array) -> Allowance:
        return self.loads.allowance(self.position, self.velocity, (velocity - self.velocity) / PERIOD)

    def _bearable(self, velocity: Array, causes: set[str]) -> tuple[StoppingTrajectory | None, Allowance]:
        """Returns as much of the change of velocity as the loads allow, with a stop that they allow too, or None."""
        change = self._change_allowance(velocity)
        if not change.share > 0.0:
            return None, change
        if change is not UNLIMITED:
            causes.add(change.cause)
            velocity = self.velocity + (velocity - self.velocity) * change.share
        stopping, braking = self.loads.bearable(
            StoppingTrajectory.braking_at(self.position, velocity, self.limits.acceleration)
        )
        return stopping if braking is UNLIMITED else None, braking

    def _if_reachable(self, stopping: StoppingTrajectory) -> StoppingTrajectory | None:
        reachable = (
            self.limits.can_change(self.velocity, stopping.velocity)
            and self._change_allowance(stopping.velocity) is UNLIMITED
            and self.loads.braking_allowance(stopping) is UNLIMITED
        )
        return stopping if reachable else None
