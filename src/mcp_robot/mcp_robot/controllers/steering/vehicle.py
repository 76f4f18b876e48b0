"""Drives a mobile base or a drone by a twist along its own level axes."""

from dataclasses import replace

import numpy as np

from mcp_robot.contracts.control import PERIOD, Interface
from mcp_robot.contracts.violations import Refusal, Violation
from mcp_robot.contracts.world import Snapshot
from mcp_robot.controllers.steering.base import Steering
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.geometry.transforms import Array, to_matrix, to_pose
from mcp_robot.model.reading import Reading
from mcp_robot.model.vehicles.map_frame import frame_at
from mcp_robot.model.vehicles.obstacle_map import ObstacleMap
from mcp_robot.safety.filters.plugin_checks import require_no_check_of_travels
from mcp_robot.safety.filters.vehicle.filter import VehicleFilter
from mcp_robot.safety.monitors.navigation import NavigationMonitor

# These are linear x, y and z and angular z among a twist's six channels. Roll and pitch are never commanded.
_CHANNELS = [0, 1, 2, 5]


class VehicleSteering(Steering[ObstacleMap]):
    part = "vehicle"

    @staticmethod
    def scenery_of(bodies: CollisionModel, snapshot: Snapshot) -> ObstacleMap:
        return ObstacleMap(bodies, snapshot)

    def __init__(self, bodies: CollisionModel, scenery: ObstacleMap, first: Reading, moving: bool) -> None:
        assert first.vehicle is not None
        require_no_check_of_travels(bodies.robot)
        position = np.array(first.vehicle.pose.position)
        violations = scenery.vehicle.objections(first.vehicle, None)
        if (cut := scenery.overlap(scenery.planes(position)[1])) is not None:
            violations.append(scenery.breach(cut, position, "At the start already"))
        if violations:
            raise Refusal(violations)
        self.filter = VehicleFilter(bodies, scenery, first.vehicle, PERIOD, moving=moving)
        self._watch = NavigationMonitor(
            bodies.group, self.filter.motion_model, first, scenery.snapshot.robot.held, PERIOD
        )

    @property
    def scenery(self) -> ObstacleMap:
        return self.filter.obstacle_map

    def see(self, scenery: ObstacleMap) -> None:
        self.filter.obstacle_map = scenery

    def begin(self, interface: Interface) -> None:
        """Does nothing, since twists need no state that a new controller would reset."""

    def pose_of(self, reading: Reading, tool: Array) -> Array:
        assert reading.vehicle is not None
        return to_matrix(reading.vehicle.pose)

    def check(self, time: float, reading: Reading, tool: Array, wrench: Array | None) -> list[Violation]:
        assert reading.vehicle is not None
        self.filter.motion_model.hear(reading.vehicle)
        return self._watch.check(time, reading)

    def steer(self, commands: Array, causes: set[str]) -> None:
        self.filter.step(self.filter.motion_model.from_twist(np.nan_to_num(commands[_CHANNELS])), causes)

    def brake(self) -> None:
        self.filter.brake()

    @property
    def command(self) -> Array:
        return self.filter.motion_model.command

    @property
    def is_still(self) -> bool:
        return not self.filter.motion_model.velocity.any()

    def has_arrived(self, reading: Reading) -> bool:
        return bool(reading.vehicle and not self.scenery.vehicle.is_moving(reading.vehicle))

    def modelled(self, before: Reading, delay: float) -> Reading:
        assert before.vehicle is not None
        motion_model = self.filter.motion_model
        twist = tuple(motion_model.to_twist(motion_model.velocity).tolist())
        return replace(before, vehicle=before.vehicle.but(pose=to_pose(frame_at(motion_model.place)), velocity=twist))
