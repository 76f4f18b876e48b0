"""What a pixel really shows, by MuJoCo's own ray casting and with none of the product's optics."""

import math
from pathlib import Path

import cv2
import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.description.scene_file import load_scene
from mcp_robot_bringup.description import StackDescription
from mcp_robot_bringup.home import Home
from mcp_robot_twin.physics import PhysicsSimulation


class Truth:
    """Of a scene whose objects are at their start."""

    def __init__(self, stack, camera, state):
        settings = StackDescription.read(Home(stack.home)).settings
        robot = LoadedRobot(Path(settings.robot))
        self.simulation = simulation = PhysicsSimulation(
            robot, load_scene(Path(settings.scene), robot, with_unknown=True)
        )
        simulation.reset()
        simulation.data.qpos[: len(state.positions)] = state.positions
        mujoco.mj_forward(simulation.model, simulation.data)
        self.camera = camera = robot.camera(camera)
        link = simulation.data.body(camera.link or "world")
        self.origin = link.xpos + link.xmat.reshape(3, 3) @ camera.position
        if camera.look_at:
            turn = Rotation.align_vectors(
                [np.subtract(camera.look_at, camera.position), (0, 0, -1)], [(0, 0, 1), (0, 1, 0)], [np.inf, 1]
            )[0]
        else:
            turn = Rotation.from_quat(camera.orientation)
        self.axes = link.xmat.reshape(3, 3) @ turn.as_matrix()

    def shown_at(self, u, v):
        """The point, and the name of its body. None if there is nothing."""
        lens, (model, data), geom = (
            self.camera.lens,
            (self.simulation.model, self.simulation.data),
            np.zeros(1, np.int32),
        )
        matrix = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])
        flat = cv2.undistortPointsIter(
            np.array([[[u, v]]], float), matrix, np.array(lens.distortion), None, None, (1, 100, 0)
        )
        ray = self.axes @ np.append(flat, 1.0)
        along = mujoco.mj_ray(model, data, self.origin, ray, None, True, -1, geom)
        return (self.origin + along * ray, model.body(model.geom_bodyid[geom[0]]).name) if along > 0 else None


def misses_of(stack, picture, state, count):
    """For pixels of objects, with depth and on the support plane: how far `locate` is out, and its uncertainty.

    A pixel at an edge is left out, as it shows two things.
    """
    truth, rng, by_depth, on_the_plane = Truth(stack, picture["camera"], state), np.random.default_rng(0), [], []
    while len(by_depth) < count:
        u, v = rng.uniform((2, 2), (picture["width"] - 3, picture["height"] - 3)).tolist()
        around = [truth.shown_at(u + du, v + dv) for du, dv in ((0, 0), (-3, -3), (-3, 3), (3, -3), (3, 3))]
        if not all(hit and hit[1] == around[0][1] and math.dist(hit[0], around[0][0]) < 0.04 for hit in around):
            continue
        (point, body), asked = around[0], {"u": u, "v": v, "frame": picture["frame"]}
        # The table is most of a picture, and the robot's hulls are not what is drawn.
        if not body.startswith("object:") or (body == "object:table" and rng.random() > 0.1):
            continue
        if "position" in (found := stack.agent("locate", **asked)):
            assert found["source"] == "depth"
            by_depth.append((math.dist(found["position"], point), found["uncertainty"]))
        # Its sides are no support.
        if body == "object:table" and abs(point[2]) < 1e-6:
            found = stack.agent("locate", **asked, height=0)
            assert (found["source"], found["support"]) == ("support_plane", "table")
            on_the_plane.append((math.dist(found["position"], point), found["uncertainty"]))
    return by_depth, on_the_plane
