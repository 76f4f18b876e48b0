"""Passes as much of a velocity as leaves the vehicle room to stop, even if it should get no further command.

A velocity is (4,): x, y and z in m/s, then the yaw rate in rad/s. Its frame is that of the motion model.
"""

import numpy as np

from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.contracts.world import VehicleState
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.geometry.deterministic_math import dot, norm
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.vehicles import mobile_base_zmp
from mcp_robot.model.vehicles.landing import SPARE, landing_spot, obstacle_below
from mcp_robot.model.vehicles.obstacle_map import ObstacleMap
from mcp_robot.safety.filters.vehicle.motion_models import motion_model_of
from mcp_robot.safety.verifier.checks.vehicles.tip_over import tipping, tucking
from mcp_robot.safety.verifier.handling.load_under_way import gentle_share

# Commands keep to this share of the speed limits. The rest is for the overshoot of the vehicle's own controller.
SPEED_SHARE = 0.95
_HALVINGS = 5
_ROUNDING = 1e-9


class VehicleFilter:
    """Filters velocities for one posture and payload, within the share of the limits at which those stay stable.

    The stop from a vehicle that is `moving` at first is assumed, not proven. A drone is kept from stopping where no way
    leads to clear ground, unless it `is_on_its_way_down` already.
    """

    def __init__(
        self,
        bodies: CollisionModel,
        obstacle_map: ObstacleMap,
        state: VehicleState,
        period: float,
        speed: float = 1.0,
        moving: bool = False,
        is_on_its_way_down: bool = False,
    ) -> None:
        group, vehicle, self.obstacle_map, self._period = bodies.group, obstacle_map.vehicle, obstacle_map, period
        self._share = mobile_base_zmp.bearable_share(bodies.kinematics, obstacle_map.snapshot)
        if group.robot.stance and not self._share:
            score = mobile_base_zmp.score_at_the_limits(bodies.kinematics, obstacle_map.snapshot)
            limit = group.robot.stance.min_score + mobile_base_zmp.HEADROOM
            raise Refusal([tipping(group.robot, score, limit, "if the base moved", tucking(group))])
        self._share = min(self._share, gentle_share(bodies.kinematics, obstacle_map.snapshot))
        if not self._share:
            held = obstacle_map.snapshot.robot.held or ""
            message = f"{held} would slip or spill if the base moved. Hold it upright, nearer or more firmly."
            raise refusal("unsupported", message, bodies=(held,))
        self.speeds = min(speed, SPEED_SHARE * self._share) * np.array(vehicle.speeds)
        self.acceleration = self._share * vehicle.acceleration
        self.turn_acceleration = self._share * vehicle.turn_acceleration
        self._run_on = vehicle.delay + vehicle.command_timeout + group.robot.latency + period
        self._keeps_a_way_down = group.robot.rotors is not None and not is_on_its_way_down
        self.motion_model = motion_model_of(vehicle, state)
        if moving:
            self.motion_model.velocity = self.motion_model.from_twist(np.array(state.velocity) * (self.speeds > 0.0))
        # This is the index of the barrier that held back the latest command, if any.
        self.held_by: int | None = None

    def _seconds_to_stop(self, velocity: Array) -> float:
        return max(norm(velocity[:3]) / self.acceleration, abs(float(velocity[3])) / self.turn_acceleration)

    def _braked(self) -> Array:
        velocity = self.motion_model.velocity
        seconds = self._seconds_to_stop(velocity)
        return velocity * (1.0 - self._period / seconds) if seconds > self._period else np.zeros(4)

    def brake(self) -> None:
        self.motion_model.advance(self._braked(), self._period)

    def _within_limits(self, wanted: Array, causes: set[str]) -> Array:
        limits, now = self.speeds, self.motion_model.velocity
        wanted = np.where(limits > 0.0, wanted, 0.0)
        parts = ((norm(wanted[:2]), limits[0]), (abs(wanted[2]), limits[2]), (abs(wanted[3]), limits[3]))
        # All parts are scaled alike, which keeps the direction of a line and the radius of a turn.
        if (excess := max(value / limit for value, limit in parts if limit)) > 1.0 + _ROUNDING:
            wanted = wanted / excess
            causes.add("velocity" if self._share == 1.0 else "stability")
        change = wanted - now
        for part, limit in ((slice(0, 3), self.acceleration), (slice(3, 4), self.turn_acceleration)):
            if (excess := norm(change[part]) / (limit * self._period)) > 1.0 + _ROUNDING:
                wanted[part] = now[part] + change[part] / excess
                causes.add("acceleration" if self._share == 1.0 else "stability")
        return wanted

    def _in_the_way(self, velocity: Array, normals: Array, room: Array) -> int | None:
        """Returns the index of a barrier that forbids this velocity, or None if the vehicle could still stop.

        The stopping distance covers the delays, the driver's time-out and the braking. `normals` point towards the
        barriers, and `room` is the distance in metres to each one's margin.
        """
        seconds = self._run_on + self._seconds_to_stop(velocity) / 2
        if norm(velocity[:3]) * seconds > room.min():
            beyond = dot(self.motion_model.path(velocity, seconds), normals.T).max(axis=0) - room
            if beyond.max() > _ROUNDING:
                return int(beyond.argmax())
        return self._stranded_over(velocity, seconds) if self._keeps_a_way_down else None

    def _stranded_over(self, velocity: Array, seconds: float) -> int | None:
        """Returns the barrier over which a drone would stop with no way to a landing spot, if there is one.

        It tries both stops: with our braking, and with no further command. A drone whose way down has lost its spare
        room must keep the rest, and one that has no way down may fly anywhere.
        """
        obstacle_map, here = self.obstacle_map, self.motion_model.place[:3]
        stops = [here + velocity[:3] * time for time in (seconds, seconds - self._run_on + self._period)]
        for spare in (SPARE, 0.0):
            stranded = next((stop for stop in stops if landing_spot(obstacle_map, stop, spare) is None), None)
            if stranded is None:
                break
            if landing_spot(obstacle_map, here, spare) is not None:
                return obstacle_below(obstacle_map, stranded)
        return None

    def step(self, wanted: Array, causes: set[str]) -> None:
        """Advances one tick, as near to the `wanted` velocity as is safe. Adds to `causes` whatever limited it."""
        velocity = self._within_limits(wanted, causes)
        normals, room = self.obstacle_map.planes(self.motion_model.place)
        self.held_by = self.obstacle_map.overlap(room)
        if self.held_by is not None:
            velocity = self._braked()
        else:
            # From inside a margin it may leave, but go no deeper.
            room = np.maximum(room, 0.0)
            self.held_by = self._in_the_way(velocity, normals, room)
            if self.held_by is not None:
                velocity = self._nearest_safe(velocity, normals, room)
        if self.held_by is not None:
            causes.add(self.obstacle_map.barriers[self.held_by].code)
        self.motion_model.advance(velocity, self._period)

    def _nearest_safe(self, velocity: Array, normals: Array, room: Array) -> Array:
        """Bisects between braking and `velocity` for the nearest velocity that is safe.

        The turn is kept if it can be, or a base that faces a wall could never leave it.
        """
        safe = self._braked()
        if self._in_the_way(turning := np.append(safe[:3], velocity[3]), normals, room) is not None:
            return safe
        safe = turning
        for _ in range(_HALVINGS):
            if self._in_the_way(middle := (safe + velocity) / 2, normals, room) is None:
                safe = middle
            else:
                velocity = middle
        return safe
