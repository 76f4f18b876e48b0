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
from mcp_robot_twin.kinematic import KinematicSimulation
from mcp_robot_twin.physics import PhysicsSimulation
from mcp_robot_twin.simulation import Simulation


class _Goal:
    """In lockstep a goal arrives at once, so it is always in time."""

    accepted_at = round_trip = 0.0

    def __init__(self, simulation: Simulation, goal: ArmGoal | GripperGoal) -> None:
        self._simulation, self._goal = simulation, goal

    @property
    def has_ended(self) -> bool:
        return self._goal.ending is not None if isinstance(self._goal, ArmGoal) else self._goal.ended

    def abandoned(self) -> str | None:
        ending = self._goal.ending if isinstance(self._goal, ArmGoal) else None
        return None if ending is None or ending.status == "succeeded" else ending.text or ending.status

    def came_in_time(self, takeover: Takeover) -> bool:
        return True

    def cancel(self) -> None:
        simulation = self._simulation
        if self.has_ended:
            return
        if isinstance(self._goal, ArmGoal):
            simulation.arm_controller.end(GoalEnding("canceled"), simulation.arm_state()[0])
        else:
            simulation.gripper_controller.hold(simulation.finger_state()[0])

    def cancel_and_wait(self, timeout: float) -> None:
        self.cancel()


class TwinDriver:
    """The simulation's controllers and sensors, as safety/execution/drivers.py asks for them."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation, self._robot = simulation, simulation.robot
        self._idle = [(name, simulation.joint_names.index(name)) for name in idle_joints(self._robot)]

    def step(self, duration_ns: int) -> int:
        self._simulation.advance(duration_ns)
        return self.stamp_ns

    @property
    def stamp_ns(self) -> int:
        return self._simulation.time_ns

    def read(self, not_before_ns: int = 0) -> Reading:
        simulation, robot = self._simulation, self._robot
        if simulation.faults.is_active("silence"):
            raise refusal("stale_state", "Nothing new has been heard of the joints.")
        finger, speed, effort = simulation.finger_state() if robot.group().gripper else (0.0, 0.0, None)
        positions = simulation.positions.tolist()
        return Reading(
            self.stamp_ns,
            *simulation.arm_state(),
            gripper_width=robot.group().hand.stroke.width_at(finger),
            gripper_speed=speed * robot.group().hand.stroke.slope_at(finger),
            grip_force=None if effort is None else abs(effort) / robot.group().hand.effort_per_newton,
            wrench=simulation.wrench() if robot.group().wrench_topic else None,
            wrench_frame=robot.group().tool_frame,
            posture=measured_posture(robot.group(), {name: positions[index] for name, index in self._idle}),
        )

    def poses(self) -> dict[str, Pose]:
        """Where the tracked objects are."""
        names = (item.object.name for item in self._simulation.items if item.tracked)
        return {name: self._simulation.object_pose(name) for name in names}

    def follow(
        self,
        trajectory: Trajectory,
        takeover: Takeover = AT_ONCE,
        on_feedback: Callable[[ControllerFeedback], None] | None = None,
        on_overdue: Callable[[], None] | None = None,
    ) -> _Goal:
        simulation, columns = self._simulation, (trajectory.positions, trajectory.velocities, trajectory.accelerations)
        # A message carries its times in whole nanoseconds.
        times = (round(time * 1e9) / 1e9 for time in trajectory.times)
        rows = (np.reshape(values, (len(trajectory.times), -1)) for values in columns)
        points = [TrajectoryPoint(*point) for point in zip(times, *rows, strict=True)]
        goal = ArmGoal(list(trajectory.joint_names), points, *tolerances_for(self._robot.group(), takeover))
        goal.starts_in = (takeover.stamp_ns - self.stamp_ns) / 1e9 if takeover.stamp_ns else 0.0
        if reason := simulation.arm_controller.rejection(goal.joint_names, points, goal.starts_in):
            raise Rejected([Violation(code="unavailable", message=f"The controller rejected the goal: {reason}.")])
        simulation.arm_controller.start(goal, *simulation.arm_state_near(points[0].positions))
        return _Goal(simulation, goal)

    def grip(self, width: float, force: float, squeezes: bool = False) -> _Goal:
        goal = GripperGoal(
            self._robot.group().hand.stroke.position_for(width), force * self._robot.group().hand.effort_per_newton
        )
        self._simulation.gripper_controller.start(goal, self._simulation.finger_state()[0])
        return _Goal(self._simulation, goal)


def _only_refusals(error: Exception) -> Refusal:
    """Any other error is a bug, which must not pass for a failed motion."""
    if not isinstance(error, Refusal):
        raise error
    return error


class InProcessTwin:
    """An arm among a scene's objects, with its world model and its certificates. It has no cameras or wheels."""

    def __init__(self, robot: LoadedRobot, bodies: CollisionModel, items: Sequence[SceneItem]) -> None:
        self.simulation = (KinematicSimulation if robot.exact else PhysicsSimulation)(robot, items)
        self.simulation.reset()
        self.bodies, self._driver = bodies, TwinDriver(self.simulation)
        self._world, self._certificates = WorldModel(bodies, [item.object for item in items]), Certificates(bodies)
        self._context = ExecutionContext(
            bodies=bodies,
            # Nothing waits for the wall clock here.
            timeouts=Timeouts(silence=0.0, response=0.0),
            sensors=self._driver,
            controllers=self._driver,
            snapshot=self.snapshot,
            scene_change=lambda known, _: with_moved_objects(robot, known, self._driver.poses()),
            require_armed=lambda: None,
            is_taken_over=lambda: False,
            report_failure=_only_refusals,
        )

    def snapshot(self, call: GetSnapshot | None = None) -> Snapshot:
        self._world.note(call or GetSnapshot())
        return self._world.snapshot(self._driver.read(), self._driver.poses())

    def inject(self, fault: InjectFault) -> None:
        self.simulation.faults.arm(fault, self.simulation.motions_begun)

    def run(self, chunk: TrajectoryChunk, stop_at: float | None = None) -> Outcome:
        """Certifies the chunk and carries it out, or raises a Refusal. It is stopped `stop_at` seconds in."""
        snapshot, stop = self.snapshot(), threading.Event()
        if violations := verify_chunk(self.bodies, snapshot, chunk).violations:
            raise Refusal(violations)
        redemption = self._certificates.redeem(self._certificates.issue(chunk, snapshot), snapshot)

        def progress(seconds: float) -> None:
            if stop_at is not None and seconds >= stop_at:
                stop.set()

        clock = Lockstep(self._driver.step, 0.0, self._driver.stamp_ns)
        return execute(executor_for(self._context, stop, redemption, clock, self._driver.read()), progress)
