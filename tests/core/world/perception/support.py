"""A world model that is shown depth frames, which MuJoCo's ray casting makes."""

import mujoco
import numpy as np

from mcp_robot.description.scene_file import SceneItem
from mcp_robot.model.reading import Reading
from mcp_robot.world.perception.scan import Scan
from mcp_robot.world.perception.view import View, camera_pose
from mcp_robot.world.world_model import WorldModel
from mcp_robot_twin.physics import PhysicsSimulation
from tests.support.core import READY, bodies_of, scene_objects

PANDA = bodies_of()
CAMERA = PANDA.robot.cameras[0].but(position=(1.0, -0.3, 0.6), look_at=(0.5, 0.0, 0.1), resolution=(240, 180))


class Watched:
    def __init__(self, scene="unprepared"):
        self.known, self._rng = scene_objects(PANDA, scene), np.random.default_rng(0)
        self.model = WorldModel(PANDA, self.known)

    def snapshot(self, positions=READY, width=0.08, force=0.0):
        return self.model.snapshot(
            Reading(0, np.array(positions), np.zeros(7), gripper_width=width, grip_force=force), {}
        )

    def scan(self, *things, covered=None):
        simulation = PhysicsSimulation(PANDA.robot, [SceneItem(item) for item in (*self.known, *things)])
        simulation.data.qpos[:9] = [*READY, 0.04, 0.04]
        mujoco.mj_forward(model := simulation.model, data := simulation.data)
        x = np.append(READY, 0.08)
        view = View(CAMERA, CAMERA.lens, *CAMERA.resolution, camera_pose(PANDA.robot, CAMERA, x), x)
        directions, geom = view.rays.reshape(-1, 3) @ view.pose[:3, :3].T, np.zeros(1, np.int32)
        origin = view.pose[:3, 3].copy()
        depth = np.array([mujoco.mj_ray(model, data, origin, ray, None, True, -1, geom) for ray in directions])
        depth = np.where(depth > 0, depth + self._rng.normal(0, CAMERA.depth_noise * depth**2), np.nan).reshape(
            view.height, -1
        )
        if covered:
            depth[covered] = np.nan
        scan = Scan(PANDA, self.snapshot(), View(**vars(view) | {"raw_depth": depth}))
        scan.update(self.model.occupancy, self.model.claims)
        return scan

    def covers(self, point):
        boxes = np.reshape([number for group in self.snapshot().clutter for number in group.boxes], (-1, 2, 3))
        return bool(((boxes[:, 0] <= point) & (point <= boxes[:, 1])).all(axis=1).any())
