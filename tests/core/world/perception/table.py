"""The Panda at a table that nothing tracks, with its bundled depth camera, all in one process."""

import math

import mujoco
import numpy as np

from mcp_robot.contracts.execution import Outcome
from mcp_robot.contracts.violations import Refusal
from mcp_robot.model.reading import reading_of
from mcp_robot.safety.monitors.postconditions import as_confirmed, has_touched_down, report_of, shortfalls
from mcp_robot.safety.verifier.motion import Motion
from mcp_robot.world.perception.detecting import detect
from mcp_robot.world.perception.scan import Scan
from mcp_robot.world.perception.survey import survey
from mcp_robot.world.perception.view import View, camera_pose
from mcp_robot.world.robot_coordinates import robot_coordinates
from mcp_robot.world.world_model import WorldModel
from mcp_robot_twin.optics import Optics
from tests.support.physics import Table


class SeenTable(Table):
    """The robot is told of `known`, and not of `unknown`. It is also told of `believed`, which are not there.

    It looks when `look` is called, and as `do` begins and ends.
    """

    def __init__(self, known, unknown=(), is_complete=False, believed=(), robot="panda"):
        super().__init__([*known, *unknown], robot)
        self._world = self.model = WorldModel(self.bodies, [*known, *believed])
        self._loose, self._is_complete = [], is_complete

    def view(self):
        camera, x = self.bodies.robot.cameras[0], robot_coordinates(self.bodies.robot, self.snapshot())
        view = View(camera, camera.lens, *camera.resolution, camera_pose(self.bodies.robot, camera, x), x)
        rays, data = view.rays.reshape(-1, 3) @ view.pose[:3, :3].T, self.simulation.data
        depth, geoms = np.empty(len(rays)), np.empty(len(rays), np.int32)
        origin, count = view.pose[:3, 3].copy(), len(rays)
        mujoco.mj_multiRay(self.simulation.model, data, origin, rays.ravel(), None, 1, -1, geoms, depth, None, count, 9)
        ideal = np.where(depth > 0, depth, 9.0).reshape(view.height, -1).astype(np.float32)
        sensed = Optics(camera).millimetres(ideal, np.append(data.qpos, data.time)) / 1000
        return View(**vars(view) | {"raw_depth": np.where(sensed > 0, sensed, np.nan)})

    def look(self):
        if self.bodies.robot.cameras[0].depth_topic:
            self.scan = Scan(self.bodies, self.snapshot(), self.view())
            survey(self.scan, self.model, self._is_complete)
        return self.snapshot()

    def declare(self, name, near, as_one=False):
        """What is detected nearest to a point, as add_object would get it. `as_one` takes a whole cluster."""
        self.look()
        pixels = np.ones(self.scan.view.depth.shape, bool)
        found = detect(self.scan, np.zeros((*pixels.shape, 3), np.uint8), pixels if as_one else None)
        item = min((seen.object for seen, _ in found), key=lambda item: math.dist(item.pose.position[:2], near[:2]))
        self.model.add(item.but(name=name, graspable=True, shape="box" if item.mesh else item.shape, mesh=None))

    def send(self, chunk):
        before = self.snapshot()
        super().send(chunk)
        call = report_of(Motion(self.bodies, before, chunk), reading_of(self.bodies.robot, self.snapshot()), False)
        self.model.note(call)
        if failures := shortfalls(self.bodies.group, chunk.action, before, now := self.snapshot()):
            raise Refusal(failures)
        self._outcomes.append(Outcome(chunk_id=chunk.chunk_id, status="succeeded", state=now.robot))

    def do(self, task, speed=0.5):
        """The outcome of its last chunk. Raises a Refusal if a chunk is refused, or falls short before the look."""
        self.look()
        self._outcomes = []
        *actions, last = (chunk.action for chunk in super().do(task, speed).chunks)
        if last.placement is None:
            return self._outcomes[-1]
        return as_confirmed(self._outcomes[-1], last.placement, self.look(), has_touched_down(actions, self._outcomes))
