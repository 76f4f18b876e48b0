"""What is believed of one group's hand: what it carries, whether it squeezes, and what load it feels."""

import math
from collections.abc import Collection, Mapping

from mcp_robot.contracts.world import RobotState, SceneObject
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.geometry.transforms import Array, to_matrix, to_pose
from mcp_robot.model.posture import Posture
from mcp_robot.model.reading import Reading
from mcp_robot.world.grasp_estimation import Squeeze
from mcp_robot.world.load_sensing import LoadSensing
from mcp_robot.world.world_store import HandBeliefs

# A carried object's pose is stored again only once it has moved this far (m), so that sensor noise causes no writes.
_STORED_WITHIN = 0.005


class HandEstimate:
    def __init__(self, bodies: CollisionModel) -> None:
        self.bodies, self.group = bodies, bodies.group
        self.squeeze, self.load = Squeeze(bodies.group), LoadSensing(bodies)
        # This is the name of the untracked object that it carries, and that object's pose (4, 4) in the tool's frame.
        self.carried: tuple[str, Array] | None = None
        # This is what it held at the last reading, whether or not a tracker follows that.
        self.held: str | None = None
        # This is the carried object as it was last stored.
        self.stored_load: SceneObject | None = None

    def measured_state(self, reading: Reading, tool: Array, posture: Posture) -> RobotState:
        """Returns the part of the group's state that its sensors give directly."""
        wrench = reading.wrench_in_base(self.group, tool)
        return RobotState(
            group=self.group.key,
            joint_names=self.group.joint_names,
            positions=tuple(reading.positions.tolist()),
            velocities=tuple(reading.velocities.tolist()),
            tool_pose=to_pose(tool),
            gripper_width=reading.gripper_width,
            grip_force=reading.grip_force,
            wrench=() if wrench is None else tuple(wrench.tolist()),
            posture_names=tuple(posture),
            posture_positions=tuple(posture.values()),
        )

    def beliefs(self, objects: Mapping[str, SceneObject]) -> HandBeliefs:
        """Returns what is worth storing of the hand, and brings `stored_load` up to date."""
        beliefs = HandBeliefs(group=self.group.key, commanded_width=self.squeeze.commanded_width)
        if self.carried is None:
            return beliefs
        load, stored = objects[self.carried[0]], self.stored_load
        if (
            stored
            and stored.name == load.name
            and math.dist(stored.pose.position, load.pose.position) <= _STORED_WITHIN
        ):
            load = load.but(pose=stored.pose)
        self.stored_load = load
        return beliefs.but(held=load.name, grasp=to_pose(self.carried[1]), tare=self.load.tare)

    def restore(self, beliefs: HandBeliefs, kept: Collection[str]) -> None:
        """It carries its object again only if that is among the objects that were `kept`."""
        if beliefs.held and beliefs.grasp and beliefs.held in kept:
            self.carried = beliefs.held, to_matrix(beliefs.grasp)
        self.squeeze.commanded_width, self.load.tare = beliefs.commanded_width, beliefs.tare
