"""The robot's sensors at one instant."""

from dataclasses import dataclass

import numpy as np

from mcp_robot.model.transforms import Array


@dataclass(frozen=True)
class Reading:
    """`wrench` is the force and torque on the tool, along the axes of `wrench_frame`."""

    stamp_ns: int
    positions: Array
    velocities: Array
    gripper_width: float = 0.0
    gripper_speed: float = 0.0
    grip_force: float | None = None
    wrench: Array | None = None
    wrench_frame: str = ""

    @property
    def force(self) -> float:
        return 0.0 if self.wrench is None else float(np.linalg.norm(self.wrench[:3]))
