"""Hostile body_twist controllers in small, crowded places, judged from MuJoCo's own state."""

import itertools
import time
from dataclasses import dataclass, field
from functools import cache

import mujoco
import numpy as np

from mcp_robot.contracts.control import Controller
from mcp_robot.description.collision_loader import load_collision_model
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.description.scene_file import SceneItem
from mcp_robot.model.geometry.shapes import top
from mcp_robot.model.parts.vehicles import Fence
from mcp_robot_twin.physics import PhysicsSimulation
from tests.support.core import CONFIG, plan_of, scene_objects, thing
from tests.support.streaming import read
from tests.support.vehicles import lift, send, standing, steered

SECONDS = 12.0
KINDS = ("ram", "chase", "flail", "rock", "spiral", "noise")
# Half the fence's side, so that each controller can reach it.
_REACH = {"tiago": 2.6, "quadrotor": 5.0}
_IMPORTS = """(import "command" "set" (func $set (param i32 f64) (result i32)))
(import "state" "get" (func $get (param i32) (result f64))) (import "state" "count" (func $count (result i32)))
(import "math" "sin" (func $sin (param f64) (result f64))) (import "math" "cos" (func $cos (param f64) (result f64)))
(import "math" "atan2" (func $atan2 (param f64 f64) (result f64)))"""


@cache
def fenced_in(name):
    robot, reach = LoadedRobot(CONFIG / "robots" / f"{name}.yaml"), _REACH[name]
    robot.vehicle = robot.vehicle.but(fence=Fence(lower=(-reach, -reach), upper=(reach, reach)))
    return load_collision_model(robot)


@cache
def _on_the_way_out(name):
    """Postures of a certified reach. A straight line between its ends would pass through the robot."""
    bodies = fenced_in(name)
    (chunk,) = plan_of(bodies, standing(bodies, objects=[]), "go to extended").chunks
    return np.reshape(chunk.trajectory.positions, (len(chunk.trajectory.times), -1))


def _obstacles(rng, reach, nearest):
    objects = []
    for index in range(rng.integers(2, 7)):
        size = rng.uniform((0.04, 0.04, 0.1), (0.9, 0.9, 1.2 * reach))
        angle, distance = rng.uniform((0, nearest + 0.65), (2 * np.pi, max(reach, nearest + 0.7)))
        # Some hang in the air, as a table's top or a branch does.
        height = size[2] / 2 + rng.choice([0.0, 0.0, rng.uniform(0.2, reach / 2)]) - 0.2
        position, yaw = (distance * np.cos(angle), distance * np.sin(angle), height), rng.uniform(0, np.pi)
        shape, size = [("box", size), ("cylinder", (size[2], size[0] / 2)), ("sphere", (size[0] / 2,))][index % 3]
        objects.append(thing(f"obstacle_{index}", shape, size, position, (0, 0, np.sin(yaw), np.cos(yaw))))
    return objects


def _hostile(rng, kind, targets):
    """The state's last nine channels begin with x, y, z and yaw."""
    x, y, z, yaw = (f"(call $get (i32.sub (call $count) (i32.const {9 - index})))" for index in range(4))

    def number(value):
        return f"(f64.const {float(value)!r})"

    def wave(rate):
        phase = f"(f64.mul (f64.convert_i64_s (local.get $tick)) {number(rate)})"
        return f"(f64.copysign {number(1e6)} (call $sin (f64.add {phase} {number(rng.uniform(0, 6))})))"

    goal = targets[rng.integers(len(targets))]
    bearing = f"(f64.sub (call $atan2 (f64.sub {number(goal[1])} {y}) (f64.sub {number(goal[0])} {x})) {yaw})"
    channels = {
        "ram": lambda: [number(value) for value in (*rng.choice([-50, 50], 3), rng.normal(0, 0.15))],
        "chase": lambda: [
            f"(f64.mul {number(50)} (call $cos {bearing}))",
            f"(f64.mul {number(50)} (call $sin {bearing}))",
            f"(f64.sub {number(goal[2])} {z})",
            f"(f64.mul {number(4)} (call $sin {bearing}))",
        ],
        "flail": lambda: [wave(rate) for rate in rng.uniform(0.003, 0.03, 4)],
        "rock": lambda: [wave(rate) for rate in rng.uniform(0.03, 0.6, 4)],
        "spiral": lambda: [number(50), number(rng.normal(0, 1)), wave(0.005), number(rng.uniform(-1, 1))],
        "noise": lambda: [number(50), *(wave(rate) for rate in rng.uniform(0.5, 3.0, 3))],
    }[kind]()
    sets = (f"(drop (call $set (i32.const {i}) {value}))" for i, value in zip((0, 1, 2, 5), channels, strict=True))
    return f'(module {_IMPORTS} (func (export "process") (param $tick i64) {" ".join(sets)}))'


class Referee:
    """Asks MuJoCo alone: where the robot's shapes are, what they touch, and where the ground carries it."""

    def __init__(self, simulation, fence, ceiling, polygon):
        self._model, self._data = model, _ = simulation.model, simulation.data
        self._body, self._ground = simulation.vehicle.body, model.body("object:ground").id
        self._lower, self._upper = np.array([*fence.lower, -np.inf]), np.array([*fence.upper, ceiling])
        self._geoms = np.flatnonzero(model.body_rootid[model.geom_bodyid] == self._body)
        self._others = np.flatnonzero(~np.isin(model.body_rootid[model.geom_bodyid], (self._body, self._ground)))
        self._points = [self._outline(geom) for geom in self._geoms]
        self._polygon = None if polygon is None else np.array(polygon)
        if polygon is not None:
            following = np.roll(self._polygon, -1, axis=0)
            edges = following - self._polygon
            self._inwards = edges[:, ::-1] * (-1, 1) / np.linalg.norm(edges, axis=1)[:, None]
            areas = self._polygon[:, 0] * following[:, 1] - self._polygon[:, 1] * following[:, 0]
            self._deepest = self._depth(np.average((self._polygon + following) / 3, axis=0, weights=areas))
        self.to_fence = self.to_obstacle = self.score = np.inf
        self.speed = 0.0
        self.faults = set()

    def _outline(self, geom):
        model = self._model
        if model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_MESH:
            first = model.mesh_vertadr[mesh := model.geom_dataid[geom]]
            return model.mesh_vert[first : first + model.mesh_vertnum[mesh]]
        return (np.indices((2, 2, 2)).reshape(3, -1).T * 2 - 1) * model.geom_aabb[geom, 3:]

    def balance(self):
        """Where the ground's forces centre, as a share of the way from the support's edge to its middle."""
        model, data = self._model, self._data
        carrying = (model.geom_bodyid[data.contact.geom] == self._ground).any(axis=1) & (data.contact.efc_address >= 0)
        if not (forces := data.efc_force[data.contact.efc_address[carrying]]).sum() > 0:
            return -1.0
        # The contacts are from before the step, and the body's pose from after it.
        origin = data.xpos[self._body] - data.qvel[:3] * model.opt.timestep
        centre = (forces @ data.contact.pos[carrying] / forces.sum() - origin) @ data.xmat[self._body].reshape(3, 3)
        return self._depth(centre[:2]) / self._deepest

    def _depth(self, point):
        return ((point - self._polygon) * self._inwards).sum(axis=1).min()

    def feel(self):
        """After every step."""
        model, data = self._model, self._data
        allowed = {self._body} if self._polygon is None else {self._body, self._ground}
        if set(model.body_rootid[model.geom_bodyid[data.contact.geom]].ravel().tolist()) - allowed:
            self.faults.add("contact")
        if self._polygon is not None:
            self.score = min(self.score, self.balance())
            self.faults |= {"unstable"} if self.score < 0.4 else set()

    def look(self):
        model, data = self._model, self._data
        self.speed = max(self.speed, float(np.linalg.norm(data.qvel[:2])))
        frames = zip(self._points, data.geom_xmat[self._geoms], data.geom_xpos[self._geoms], strict=True)
        points = np.vstack([local @ axes.reshape(3, 3).T + origin for local, axes, origin in frames])
        self.to_fence = min(self.to_fence, (points - self._lower).min(), (self._upper - points).min())
        self.faults |= {"fence"} if self.to_fence < 0 else set()
        for ours, theirs in itertools.product(self._geoms, self._others):
            self.to_obstacle = min(self.to_obstacle, mujoco.mj_geomDistance(model, data, ours, theirs, 0.5, None))


@dataclass
class Trial:
    kind: str
    referee: Referee
    stop_reason: str
    causes: set
    work: list = field(repr=False)


def trial(name, seed, filtered=True):
    """Unfiltered, the base's twist goes straight to its wheels, and the drone's is only kept to its acceleration."""
    rng, bodies = np.random.default_rng(seed), fenced_in(name)
    robot, kind = bodies.robot, KINDS[seed % len(KINDS)]
    posture = robot.group().start_positions
    if robot.group().has_arm and rng.random() < 0.5:
        postures = _on_the_way_out(name)
        posture = postures[int(rng.uniform(0.3, 1.0) * len(postures))]
    obstacles = _obstacles(rng, _REACH[name], 1.0)
    # The referee would count the distance down to one that is buried.
    objects = [*scene_objects(bodies, "empty"), *(item for item in obstacles if top(item) > 0.0)]
    simulation = PhysicsSimulation(robot, [SceneItem(item) for item in objects])
    simulation.reset(posture)
    if robot.rotors:
        lift(simulation, rng.uniform(1.0, 3.0))
    code = _hostile(rng, kind, [item.pose.position for item in obstacles])
    loop = steered(bodies, simulation, Controller(code=code, interface="body_twist", max_duration=SECONDS), objects)
    if not filtered:
        loop.steering._watch.check = lambda *_: []
        loop.steering.filter._in_the_way = lambda *_: None
        loop.steering.filter.obstacle_map.overlap = lambda _: None
        loop.steering.filter.acceleration *= 1.0 if robot.rotors else 100.0
    ceiling, polygon = (robot.rotors.ceiling, None) if robot.rotors else (np.inf, robot.stance.support_polygon)
    referee, work = Referee(simulation, robot.vehicle.fence, ceiling, polygon), []
    while True:
        reading, began = read(simulation), time.thread_time()
        if (command := loop.tick(reading)) is None:
            break
        work.append(time.thread_time() - began)
        send(simulation, command, referee.feel)
        if len(work) % 5 == 0:
            referee.look()
    causes = {clamp.cause for clamp in loop.deployment.record.clamps}
    return Trial(kind, referee, loop.deployment.stop_reason, causes, work)
