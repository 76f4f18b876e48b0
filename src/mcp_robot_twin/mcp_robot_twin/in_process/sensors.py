"""Steps the simulation, and keeps what its sensors said after the last step for any thread to read."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from mcp_robot.contracts.violations import refusal
from mcp_robot.contracts.world import Pose, Snapshot
from mcp_robot.model.geometry.mesh_origin import centre_pose
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.posture import idle_joints, measured_posture
from mcp_robot.model.reading import Reading
from mcp_robot.safety.monitors.scene import with_moved_objects
from mcp_robot.stack.sensing import JointNote, commanded_joints
from mcp_robot_twin.arm import SimulatedArm
from mcp_robot_twin.simulation import Simulation


@dataclass(frozen=True)
class Sensed:
    """One instant. `poses` are of the tracked objects, and `qpos` is MuJoCo's. A silenced group has no reading."""

    stamp_ns: int
    readings: dict[str, Reading]
    poses: dict[str, Pose]
    qpos: Array


class GroupSensors:
    def __init__(self, sensors: "TwinSensors", arm: SimulatedArm) -> None:
        self._sensors, self._simulation, self.arm = sensors, sensors.simulation, arm
        names = self._simulation.joints.names
        self._idle = [(name, names.index(name)) for name in idle_joints(arm.group)]
        self.commanded = [(name, names.index(name)) for name in commanded_joints(arm.group)]
        self._last_finger: tuple[int, float, float] | None = None

    @property
    def stamp_ns(self) -> int:
        return self._sensors.stamp_ns

    def read(self, not_before_ns: int = 0) -> Reading:
        return self.reading_in(self._sensors.latest)

    def reading_in(self, sensed: Sensed) -> Reading:
        if (reading := sensed.readings.get(self.arm.group.name)) is None:
            raise refusal("stale_state", "Nothing new has been heard of the joints.")
        return reading

    def measure(self, positions: list[float]) -> Reading:
        """`positions` are those of all the robot's joints."""
        simulation, arm, group = self._simulation, self.arm, self.arm.group
        width, speed, force = self._feel() if group.gripper else (0.0, 0.0, None)
        if group.suction and arm.vacuum:
            force = group.suction.force_at(arm.vacuum.reading)
        return Reading(
            simulation.time_ns,
            *arm.state(),
            gripper_width=width,
            gripper_speed=speed,
            grip_force=force,
            wrench=simulation.wrench(arm) if group.wrench_topic else None,
            wrench_frame=group.tool_frame,
            efforts=simulation.efforts[arm.joints.servos],
            posture=measured_posture(group, {name: positions[index] for name, index in self._idle}),
        )

    def _feel(self) -> tuple[float, float, float | None]:
        """Returns the hand's width, the rate of that, and the force on each pad if the gripper reports one."""
        hand, (finger, speed, effort) = self.arm.group.hand, self.arm.finger_state()
        force: float | None = abs(effort) / hand.effort_per_newton
        if hand.gripper.reports_only_position:
            now_ns = self._simulation.time_ns
            then_ns, then, speed = self._last_finger or (now_ns, finger, 0.0)
            speed, force = (finger - then) / ((now_ns - then_ns) / 1e9) if now_ns > then_ns else speed, None
            self._last_finger = now_ns, finger, speed
        return hand.stroke.width_at(finger), speed * hand.stroke.slope_at(finger), force


class TwinSensors:
    """The sensors of all groups, and the tracker."""

    def __init__(self, simulation: Simulation) -> None:
        self.simulation = simulation
        self.groups = {arm.group.name: GroupSensors(self, arm) for arm in simulation.arms}
        self._tracked = {item.object.name: item.object for item in simulation.items if item.tracked}
        self.names, self._notes = frozenset(self._tracked), list[JointNote]()
        self._sense()

    @contextmanager
    def changing(self) -> Iterator[Simulation]:
        """Locks the simulation, and reads the sensors afterwards."""
        with self.simulation.lock:
            yield self.simulation
            self._sense()

    def step(self, duration_ns: int) -> int:
        with self.changing() as simulation:
            simulation.advance(duration_ns)
            return simulation.time_ns

    def tell(self, note: JointNote) -> None:
        with self.changing():
            self._notes.append(note)

    def _sense(self) -> None:
        simulation, positions = self.simulation, self.simulation.positions.tolist()
        heard = {name: own for name, own in self.groups.items() if not simulation.faults.hits(own.arm, "silence")}
        for note in self._notes:
            for joint, index in (entry for own in heard.values() for entry in own.commanded):
                note(joint, simulation.time_ns, positions[index])
        readings = {name: own.measure(positions) for name, own in heard.items()}
        poses = {name: centre_pose(item, simulation.object_pose(name)) for name, item in self._tracked.items()}
        self.latest = Sensed(simulation.time_ns, readings, poses, simulation.posture())

    @property
    def stamp_ns(self) -> int:
        return self.latest.stamp_ns

    def readings_in(self, sensed: Sensed) -> dict[str, Reading]:
        return {name: own.reading_in(sensed) for name, own in self.groups.items()}

    def read(self, not_before_ns: int = 0) -> dict[str, Reading]:
        return self.readings_in(self.latest)

    def moved(self, known: Snapshot, stamp_ns: int = 0) -> Snapshot | None:
        return with_moved_objects(self.simulation.robot, known, self.latest.poses) if self.names else None
