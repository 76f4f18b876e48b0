"""Drives an arm by streamed positions. In rehearsals, touchable surfaces push back as frictionless springs."""

from dataclasses import replace

import numpy as np

from mcp_robot.contracts.control import PERIOD, Interface
from mcp_robot.contracts.violations import Refusal, Violation
from mcp_robot.contracts.world import Snapshot
from mcp_robot.controllers.interfaces import CONVERTERS
from mcp_robot.controllers.steering.base import Steering
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.implausible_positions import far_beyond_limits
from mcp_robot.model.posture import displaced_frames
from mcp_robot.model.reading import Reading
from mcp_robot.model.vehicles.standstill import still_travelling
from mcp_robot.safety.filters.arm.collision_constraint import CollisionConstraint
from mcp_robot.safety.filters.arm.loads import weight_of_payload
from mcp_robot.safety.filters.arm.safety_filter import SafetyFilter
from mcp_robot.safety.monitors.streaming import StreamMonitor
from mcp_robot.safety.verifier.handling.hold import must_be_weighed, not_weighed, reasons_to_stay


class ArmSteering(Steering[CollisionConstraint]):
    part = "arm"

    @staticmethod
    def scenery_of(bodies: CollisionModel, snapshot: Snapshot) -> CollisionConstraint:
        return CollisionConstraint(bodies, snapshot)

    def __init__(self, bodies: CollisionModel, scenery: CollisionConstraint, first: Reading, moving: bool) -> None:
        self._group, self._kinematics = bodies.group, bodies.kinematics
        reasons = still_travelling(bodies.robot, first.vehicle) + reasons_to_stay(bodies.robot.safety, scenery.snapshot)
        reasons += displaced_frames(bodies.group, first.posture) + far_beyond_limits(bodies.group, first.positions)
        if (held := scenery.snapshot.held_object) and must_be_weighed(bodies.group, held):
            reasons.append(not_weighed(held))
        if reasons:
            raise Refusal(reasons)
        self.filter = SafetyFilter(bodies, scenery, first.positions, first.velocities * float(moving))
        self._watch = StreamMonitor(bodies.group, scenery, first.positions, first)
        self._weight, self._force = weight_of_payload(scenery.snapshot), 0.0

    @property
    def scenery(self) -> CollisionConstraint:
        return self.filter.constraint

    def see(self, scenery: CollisionConstraint) -> None:
        self.filter.see(scenery)

    def begin(self, interface: Interface) -> None:
        self._converter = CONVERTERS[interface](self._kinematics)

    def pose_of(self, reading: Reading, tool: Array) -> Array:
        return tool

    def check(self, time: float, reading: Reading, tool: Array, wrench: Array | None) -> list[Violation]:
        self._force = self._watch.outside_force(wrench)
        return self._watch.check(time, reading, tool, self._force, self.filter.constraint)

    def steer(self, commands: Array, causes: set[str]) -> None:
        wanted = self._converter.wanted(commands, self.filter, causes)
        filtered = self.filter.step(wanted, self._converter.together, self._force)
        causes |= filtered.causes
        self.collision = filtered.collision

    def brake(self) -> None:
        self.filter.brake()

    @property
    def command(self) -> Array:
        return self.filter.position

    def send(self) -> Array:
        self._watch.sent(position := super().send())
        return position

    @property
    def is_still(self) -> bool:
        return not self.filter.velocity.any()

    def has_arrived(self, reading: Reading) -> bool:
        group, goal = self._group, self.filter.position
        return bool((np.abs(group.nearest(reading.positions, goal) - goal) <= group.tracking_at_rest).all())

    def modelled(self, before: Reading, delay: float) -> Reading:
        safety = self.filter
        positions = safety.position - safety.velocity * delay
        wrench = np.concatenate([safety.constraint.spring_force(positions) + self._weight, np.zeros(3)])
        return replace(
            before,
            positions=positions,
            velocities=safety.velocity,
            wrench=None if before.wrench is None else wrench,
            efforts=safety.loads.torques(positions, safety.velocity, (safety.velocity - before.velocities) / PERIOD),
        )
