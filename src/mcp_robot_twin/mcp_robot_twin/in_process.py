"""The twin as a driver in this process. A command passes the same gate and the same loop as in a stack, with no ROS."""

import threading
from collections.abc import Callable, Sequence

import numpy as np

from mcp_robot.contracts.calls import GetSnapshot, InjectFault
from mcp_robot.contracts.execution import Outcome
from mcp_robot.contracts.planning import Trajectory, TrajectoryChunk
from mcp_robot.contracts.violations import Refusal, Violation, refusal
from mcp_robot.contracts.world import Pose, Snapshot
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.description.scene_file import SceneItem
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.end_effector import EndEffector
from mcp_robot.model.posture import idle_joints, measured_posture
from mcp_robot.model.reading import Reading
from mcp_robot.safety.authority.certificates import Certificates
from mcp_robot.safety.execution.clocks import Lockstep
from mcp_robot.safety.execution.context import ExecutionContext, Timeouts
from mcp_robot.safety.execution.drivers import AT_ONCE, ControllerFeedback, Rejected, Takeover, tolerances_for
from mcp_robot.safety.execution.executor import execute
from mcp_robot.safety.execution.executors import executor_for
from mcp_robot.safety.monitors.scene import with_moved_objects
from mcp_robot.safety.verifier.verify import verify_chunk
from mcp_robot.world.world_model import WorldModel
from mcp_robot_control.gripper_controller import GripperGoal
from mcp_robot_control.trajectory_controller import ArmGoal, GoalEnding, TrajectoryPoint
from mcp_robot_twin.arm import SimulatedArm
from mcp_robot_twin.kinematic import KinematicSimulation
from mcp_robot_twin.physics import PhysicsSimulation
from mcp_robot_twin.simulation import Simulation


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


class TwinDriver:
    """One arm's controllers and sensors, as safety/execution/drivers.py asks for them."""

    def __init__(self, simulation: Simulation, arm: SimulatedArm) -> None:
        self._simulation, self._arm = simulation, arm
        self._idle = [(name, simulation.joints.names.index(name)) for name in idle_joints(arm.group)]

    def step(self, duration_ns: int) -> int:
        self._simulation.advance(duration_ns)
        return self.stamp_ns

    @property
    def stamp_ns(self) -> int:
        return self._simulation.time_ns

    def read(self, not_before_ns: int = 0) -> Reading:
        simulation, arm, group = self._simulation, self._arm, self._arm.group
        if simulation.faults.hits(arm, "silence"):
            raise refusal("stale_state", "Nothing new has been heard of the joints.")
        width, speed, force = self._feel(group.end_effector) if group.end_effector else (0.0, 0.0, None)
        positions = simulation.positions.tolist()
        return Reading(
            self.stamp_ns,
            *arm.state(),
            gripper_width=width,
            gripper_speed=speed,
            grip_force=force,
            wrench=simulation.wrench(arm) if group.wrench_topic else None,
            wrench_frame=group.tool_frame,
            posture=measured_posture(group, {name: positions[index] for name, index in self._idle}),
        )

    def _feel(self, hand: EndEffector) -> tuple[float, float, float]:
        """Returns the hand's width, the rate of that, and the force on each pad."""
        finger, speed, effort = self._arm.finger_state()
        return hand.stroke.width_at(finger), speed * hand.stroke.slope_at(finger), abs(effort) / hand.effort_per_newton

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
        goal.starts_in = (takeover.stamp_ns - self.stamp_ns) / 1e9 if takeover.stamp_ns else 0.0
        if reason := arm.trajectory_controller.rejection(goal.joint_names, points, goal.starts_in):
            raise Rejected([Violation(code="unavailable", message=f"The controller rejected the goal: {reason}.")])
        arm.trajectory_controller.start(goal, *arm.state_near(points[0].positions))
        return _Goal(arm, goal)

    def grip(self, width: float, force: float, squeezes: bool = False) -> _Goal:
        arm, hand = self._arm, self._arm.group.hand
        goal = GripperGoal(hand.stroke.position_for(width), force * hand.effort_per_newton)
        arm.gripper_controller.start(goal, arm.finger_state()[0])
        return _Goal(arm, goal)


def _only_refusals(error: Exception) -> Refusal:
    """Any other error is a bug, which must not pass for a failed motion."""
    if not isinstance(error, Refusal):
        raise error
    return error


class InProcessTwin:
    """A robot among a scene's objects, with its world model and its certificates. It has no cameras or wheels."""

    def __init__(self, robot: LoadedRobot, bodies: CollisionModel, items: Sequence[SceneItem]) -> None:
        self.simulation = (KinematicSimulation if robot.exact else PhysicsSimulation)(robot, items)
        self.simulation.reset()
        self.bodies = bodies
        self._drivers = {arm.group.name: TwinDriver(self.simulation, arm) for arm in self.simulation.arms}
        self._world, self._certificates = WorldModel(bodies, [item.object for item in items]), Certificates(bodies)

    def _poses(self) -> dict[str, Pose]:
        """Returns where the tracked objects are."""
        names = (item.object.name for item in self.simulation.items if item.tracked)
        return {name: self.simulation.object_pose(name) for name in names}

    def _context(self, group: str) -> ExecutionContext:
        return ExecutionContext(
            bodies=self.bodies.of_group(group),
            # Nothing waits for the wall clock here.
            timeouts=Timeouts(silence=0.0, response=0.0),
            sensors=self._drivers[group],
            controllers=self._drivers[group],
            snapshot=self.snapshot,
            scene_change=lambda known, _: with_moved_objects(self.bodies.robot, known, self._poses()),
            require_armed=lambda: None,
            is_taken_over=lambda: False,
            report_failure=_only_refusals,
        )

    def snapshot(self, call: GetSnapshot | None = None) -> Snapshot:
        self._world.note(call or GetSnapshot())
        first, *others = (driver.read() for driver in self._drivers.values())
        return self._world.snapshot(first, self._poses(), others)

    def inject(self, fault: InjectFault) -> None:
        self.simulation.faults.arm(fault)

    def run(self, chunk: TrajectoryChunk, stop_at: float | None = None) -> Outcome:
        """Certifies the chunk and carries it out, or raises a Refusal. It is stopped `stop_at` seconds in."""
        snapshot, stop = self.snapshot(), threading.Event()
        if violations := verify_chunk(self.bodies, snapshot, chunk).violations:
            raise Refusal(violations)
        redemption = self._certificates.redeem(self._certificates.issue(chunk, snapshot), snapshot)

        def progress(seconds: float) -> None:
            if stop_at is not None and seconds >= stop_at:
                stop.set()

        group = self.bodies.robot.group(chunk.action.group).name
        driver = self._drivers[group]
        clock = Lockstep(driver.step, 0.0, driver.stamp_ns)
        return execute(executor_for(self._context(group), stop, redemption, clock, driver.read()), progress)
