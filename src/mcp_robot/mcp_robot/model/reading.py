"""The robot's sensors at one instant."""

from dataclasses import dataclass, field

import numpy as np

from mcp_robot.contracts.violations import refusal
from mcp_robot.contracts.world import Snapshot, VehicleState
from mcp_robot.kernels.algebra import turn_each
from mcp_robot.model.geometry.deterministic_math import norm
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.group import Group
from mcp_robot.model.posture import posture_of
from mcp_robot.model.robot import RobotModel


@dataclass(frozen=True)
class Reading:
    """One reading of the sensors. `wrench` is the force and torque on the tool, along the axes of `wrench_frame`."""

    stamp_ns: int
    positions: Array
    velocities: Array
    gripper_width: float = 0.0
    gripper_speed: float = 0.0
    grip_force: float | None = None
    wrench: Array | None = None
    wrench_frame: str = ""
    efforts: Array | None = None
    vehicle: VehicleState | None = None
    # These are the uncommanded joints that are not where the profile has them.
    posture: dict[str, float] = field(default_factory=dict)

    @property
    def force(self) -> float:
        return 0.0 if self.wrench is None else norm(self.wrench[:3])

    def wrench_in_base(self, group: Group, tool: Array) -> Array | None:
        if self.wrench is None or self.wrench_frame == group.robot.profile.base_frame:
            return self.wrench
        if self.wrench_frame != group.tool_frame:
            message = f"The wrench comes in frame {self.wrench_frame!r}, which is neither the tool's nor the base's."
            raise refusal("stale_state", message)
        turn_each(tool, self.wrench, turned := np.empty(len(self.wrench)))
        return turned


def reading_of(robot: RobotModel, snapshot: Snapshot) -> Reading:
    state = snapshot.robot
    return Reading(
        stamp_ns=snapshot.stamp_ns,
        positions=np.array(state.positions),
        velocities=np.array(state.velocities),
        gripper_width=state.gripper_width,
        grip_force=state.grip_force,
        wrench=np.array(state.wrench) if state.wrench else None,
        wrench_frame=robot.profile.base_frame,
        vehicle=state.vehicle,
        posture=posture_of(state),
    )


def state_of(reading: Reading) -> VehicleState:
    assert reading.vehicle is not None
    return reading.vehicle
