"""The tiers and MuJoCo in one process, for judging by physics what the verifier lets through."""

import numpy as np

from mcp_robot.contracts.calls import MapMotion
from mcp_robot.contracts.violations import Refusal
from mcp_robot.description.scene_file import SceneItem
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.reading import Reading
from mcp_robot.planning.local import local_pipeline
from mcp_robot.planning.revised_grips import revised_grip
from mcp_robot.safety.verifier.verify import verify_chunk
from mcp_robot.world.world_model import WorldModel
from mcp_robot_control.gripper_controller import GripperGoal
from mcp_robot_control.trajectory_controller import ArmGoal, TrajectoryPoint
from mcp_robot_twin.physics import PhysicsSimulation
from tests.support.core import bodies_of, plan_of

_SETTLING_NS = 200_000_000


class Table:
    """A robot among objects. All that can move are tracked."""

    def __init__(self, objects, robot="panda"):
        self.bodies = robot if isinstance(robot, CollisionModel) else bodies_of(robot)
        self.simulation = PhysicsSimulation(self.bodies.robot, [SceneItem(item) for item in objects])
        self.simulation.reset()
        self._world, self._loose = WorldModel(self.bodies, objects), [item.name for item in objects if item.movable]

    def position(self, name):
        return np.array(self.simulation.object_pose(name).position)

    def snapshot(self):
        simulation, robot = self.simulation, self.bodies.robot
        finger, speed, effort = simulation.arm().finger_state()
        reading = Reading(
            simulation.time_ns,
            *simulation.arm().state(),
            gripper_width=robot.group().hand.stroke.width_at(finger),
            gripper_speed=speed * robot.group().hand.stroke.slope_at(finger),
            grip_force=abs(effort) / robot.group().hand.effort_per_newton,
            wrench=simulation.wrench(simulation.arm()) if robot.group().wrench_topic else None,
            wrench_frame=robot.group().tool_frame,
        )
        return self._world.snapshot(reading, {name: simulation.object_pose(name) for name in self._loose})

    def _follow(self, path):
        count, controller = len(path.joint_names), self.simulation.arm().trajectory_controller
        columns = (path.positions, path.velocities, path.accelerations)
        rows = (np.reshape(values, (len(path.times), -1)) for values in columns)
        points = [TrajectoryPoint(*point) for point in zip(path.times, *rows, strict=True)]
        goal = ArmGoal(list(path.joint_names), points, np.zeros(count), np.zeros(count))
        controller.start(goal, *self.simulation.arm().state())

    def send(self, chunk):
        """With no check at all."""
        simulation, robot, action = self.simulation, self.bodies.robot, chunk.action
        if chunk.trajectory:
            self._follow(chunk.trajectory)
        elif action.width is not None:
            goal = GripperGoal(
                robot.group().hand.stroke.position_for(action.width),
                action.force * robot.group().hand.effort_per_newton,
            )
            simulation.arm().gripper_controller.start(goal, simulation.arm().finger_state()[0])
        arm = simulation.arm()
        while arm.trajectory_controller.moving or (arm.group.gripper and arm.gripper_controller.moving):
            simulation.advance(_SETTLING_NS // 4)
        simulation.advance(_SETTLING_NS)

    def do(self, task, speed=0.5):
        """Judges each chunk from what is measured just before it, and maps a move again once if it must."""
        plan = plan_of(self.bodies, self.snapshot(), task, speed)
        for ordinal, chunk in enumerate(plan.chunks):
            snapshot = self.snapshot()
            if revised := revised_grip(local_pipeline(self.bodies), plan, ordinal, snapshot):
                chunk = chunk.but(action=revised)
            if (refused := verify_chunk(self.bodies, snapshot, chunk).violations) and chunk.trajectory:
                call = MapMotion(plan_id=plan.plan_id, chunks=(chunk.action,), snapshot=snapshot)
                (chunk,) = local_pipeline(self.bodies).map_motion(call).chunks or (chunk,)
                refused = verify_chunk(self.bodies, snapshot, chunk).violations
            if refused:
                raise Refusal(refused)
            self.send(chunk)
        return plan

    def move(self, x, y, z, **details):
        return self.do({"skill": "move_to_pose", "position": (x, y, z), **details})
