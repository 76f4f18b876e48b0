"""A landing that no tool asked for: after an emergency stop, a disarming, a lost node or a low battery.

The drone holds, flies the way to clear ground that its last motion had to keep, and lands there.
"""

import fcntl
import math
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np

from mavros_msgs.srv import SetMode
from mcp_robot.contracts.calls import GetSnapshot
from mcp_robot.contracts.planning import Travel
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.contracts.world import Pose, Snapshot, VehicleState
from mcp_robot.description.collision_loader import load_collision_model
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.description.scene_file import load_scene
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.geometry.deterministic_math import norm
from mcp_robot.model.geometry.transforms import Array, vector
from mcp_robot.model.reading import Reading, state_of
from mcp_robot.model.vehicles.landing import landing_spot, no_way_down, obstacle_below, seconds_aside
from mcp_robot.model.vehicles.map_frame import place_of, with_vehicle_at
from mcp_robot.model.vehicles.obstacle_map import ObstacleMap
from mcp_robot.runtime.deadlines import wait_until
from mcp_robot.safety.execution.drivers import TICK
from mcp_robot.safety.filters.vehicle.filter import VehicleFilter
from mcp_robot.safety.filters.vehicle.follower import RouteFollower
from mcp_robot.safety.monitors.navigation import NavigationMonitor
from mcp_robot.stack import endpoints
from mcp_robot.world.world_model import WorldModel
from mcp_robot_nodes.drivers.robot_sensors import RobotSensors
from mcp_robot_nodes.drivers.vehicles.mavros_driver import CONFIRMATION, HOLD, LAND, OFFBOARD, MavrosDriver
from mcp_robot_ros.clients import ServiceClient, call_service
from mcp_robot_ros.convert import from_message, message_type
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.qos import latched

# The manager tries this often to land the drone. An adapter that is back tries for as long as it takes.
_ATTEMPTS = 3


class AutomaticLanding(MavrosDriver):
    """Lands a drone on clear ground. It keeps its own copy of the scene, as the node that knows it may be lost."""

    def __init__(self, node: ManagedNode, bodies: CollisionModel, *others: Any) -> None:
        super().__init__(node, bodies.robot, *others)
        items = load_scene(Path(node.settings.scene), bodies.robot)
        at_the_origin = Reading(0, np.zeros(0), np.zeros(0), vehicle=VehicleState(pose=Pose(position=(0.0, 0.0, 0.0))))
        self._bodies, self.may_hover = bodies, True
        self._scene = WorldModel(bodies, [item.object for item in items]).snapshot(at_the_origin, {})
        self._rescue_lock = self.claim.with_name("rescue.lock")
        # The file is made now, as a full disk must not keep a drone from being landed.
        self._rescue_lock.parent.mkdir(parents=True, exist_ok=True)
        self._rescue_lock.touch()
        topic = endpoints.SCENE_CHANGES
        node.listen(message_type(Snapshot), topic.name, lambda m: self.see(from_message(m, Snapshot)), latched(1))
        self._get_snapshot = ServiceClient(node, endpoints.GET_SNAPSHOT)

    def see(self, scene: Snapshot) -> None:
        self._scene = scene

    def _obstacle_map(self, state: VehicleState) -> ObstacleMap:
        return ObstacleMap(self._bodies, with_vehicle_at(self._scene, place_of(state), airborne=True))

    def battery_to_land(self, state: VehicleState) -> float:
        """Returns the share of the battery needed for the flight to clear ground, the landing and the reserve."""
        position = place_of(state)[:3]
        return self._rotors.battery_needed(seconds_aside(self._obstacle_map(state), position), position[2])

    def rescue(self) -> None:
        """Lands the drone from the manager, in place of a lost adapter. It goes ahead even if the lock file is gone."""
        with ExitStack() as held:
            with suppress(OSError):
                fcntl.flock(held.enter_context(self._rescue_lock.open()), fcntl.LOCK_EX)
            held.callback(self.end_hover)
            for _ in range(_ATTEMPTS):
                try:
                    if self.claim.exists():
                        with suppress(Refusal):
                            self.hover_after_a_stream()
                        self.secure()
                except Refusal as refused:
                    self._node.get_logger().error(f"The drone could not be landed: {refused}")

    @property
    def is_being_rescued(self) -> bool:
        """Whether the manager is still landing the drone. An adapter that is back must not command it meanwhile."""
        with suppress(FileNotFoundError), self._rescue_lock.open() as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False

    def secure(self) -> None:
        """Holds, flies to clear ground and lands. It goes on to land even if the hold fails."""
        try:
            self.catch_up()
            with suppress(Refusal):
                self._await_the_streams_end()
                self.hold()
            if self.claim.exists():
                self._get_over_clear_ground()
                self.land()
        except Refusal as refused:
            if refused.violations[0].code == "stale_state":
                self._land_blind()
            raise

    def _await_the_streams_end(self) -> None:
        """Waits until another node's stream of setpoints has ended.

        A node that is still braking would take our hold for a pilot's. A dead stream ends in PX4's failsafe.
        """
        if not self._step and not self.is_hovering and self._present_state().mode == OFFBOARD:
            self.wait(None, self._seconds_to_stop + 2 * CONFIRMATION, lambda now: state_of(now).mode != OFFBOARD)

    def _get_over_clear_ground(self) -> None:
        """Flies to a point above clear ground. If it cannot, it goes on holding until its battery leaves no choice."""
        with suppress(Refusal):
            if self._get_snapshot.is_ready():
                self.see(self._get_snapshot(GetSnapshot(), self._node.settings.timeout))
        state = state_of(reading := self.catch_up())
        obstacle_map, position = self._obstacle_map(state), place_of(state)[:3]
        # The margin has room for the tracking error, which a measured position includes.
        if (
            not state.airborne
            or state.mode == LAND
            or obstacle_below(obstacle_map, position, self._rotors.tracking) is None
        ):
            return
        try:
            if state.mode == OFFBOARD and not self.is_hovering:
                raise refusal("unavailable", "It has not changed to its hold mode.")
            if (spot := landing_spot(obstacle_map, position)) is None:
                raise Refusal([no_way_down(obstacle_map, position, "Where it holds")])
            self._fly_to(spot, obstacle_map, reading)
        except Refusal:
            if not (self.claim.exists() and self._is_spent(state)):
                raise

    def _is_spent(self, state: VehicleState) -> bool:
        return state.battery is not None and state.battery <= self._rotors.reserve

    def _fly_to(self, spot: Array, obstacle_map: ObstacleMap, reading: Reading) -> None:
        place, scene = place_of(state_of(reading)), self._scene
        travel = Travel(skill="fly_to", start=vector(place[:3]), goal=vector(spot), yaw=float(place[3]))
        safety = VehicleFilter(self._bodies, obstacle_map, state_of(reading), TICK, is_on_its_way_down=True)
        follower, watch = (
            RouteFollower(travel, safety, TICK),
            NavigationMonitor(self._robot.group(), safety.motion_model, reading, None, TICK),
        )
        try:
            self.begin(safety.motion_model.command, lambda: False)
            for tick in range(round(2 * seconds_aside(obstacle_map, place) / TICK)):
                if failures := watch.check(tick * TICK, reading := self.read()):
                    raise Refusal(failures)
                if scene is not self._scene:
                    scene, safety.obstacle_map = self._scene, self._obstacle_map(state_of(reading))
                if (wanted := follower.wanted()) is None:
                    break
                safety.step(wanted, set())
                self.send(safety.motion_model.command, TICK)
                self.keep_pace()
        finally:
            self._come_to_rest(safety)
        position = place_of(state_of(self.read()))[:3]
        if obstacle_below(safety.obstacle_map, position, self._rotors.tracking) is not None:
            raise Refusal([no_way_down(safety.obstacle_map, position, "Where it was held back")])

    def _come_to_rest(self, safety: VehicleFilter) -> None:
        if not self.claim.exists():
            return
        while safety.motion_model.velocity.any() or safety.motion_model.command[8:].any():
            safety.brake()
            self.send(safety.motion_model.command, TICK)
            self.keep_pace()
        try:
            self.await_rest(safety.motion_model.command, self._rotors.delay)
        finally:
            self.close()

    def _land_blind(self) -> None:
        """Lands without odometry, as PX4 may still know where it is.

        It keeps holding if it may be above an obstacle.
        """
        state = self._new_report() if wait_until(self._new_report, CONFIRMATION) else None
        if state and state.mode in (OFFBOARD, HOLD) and self.claim.exists() and self._was_over_clear_ground():
            self.is_landing, name = True, self._set_mode.srv_name
            call_service(self._set_mode, name, SetMode.Request(custom_mode=LAND), self._node.settings.response_timeout)

    def _was_over_clear_ground(self) -> bool:
        """Returns whether the ground below the drone's last odometry is clear.

        It allows for how far the drone can have flown until the loss was noticed and it had braked.
        """
        rotors, sensors = self._rotors, self._sensors
        state = state_of(sensors.latest.wait(0, lambda fresh: sensors.reading_from(fresh.but(max_age=math.inf)), 0.0))
        gone = norm(state.velocity[:3]) * (self._node.settings.timeout + self._seconds_to_stop)
        return obstacle_below(self._obstacle_map(state), place_of(state)[:3], rotors.tracking - gone) is None


def drone_rescuer(node: ManagedNode, robot: LoadedRobot) -> Callable[[], None]:
    (sensors,) = RobotSensors(node, robot).groups.values()
    link = AutomaticLanding(node, load_collision_model(robot), sensors, None, None)
    return lambda: threading.Thread(target=link.rescue, name="rescue", daemon=True).start()
