"""Samples a case every millisecond, and says which rules it breaks and which margins it fails to clear.

The rules and margins are those of docs/safety.md, written out again here on purpose.
"""

from dataclasses import dataclass, field

import mujoco
import numpy as np
from scipy.interpolate import BPoly

from tests.harness.oracle.rig import STOCK, rig_of

PERIOD = 0.001
CLEARANCE = 0.002
CONTACT_SPEED, CONTACT_FORCE, CONTACT_DEPTH, STIFFNESS = 0.1, 40.0, 0.002, 40_000.0
FRICTION, FRAGILE_SHARE, EGG_MASS = 0.5, 0.8, 0.1
# What MuJoCo's distances and the verifier's resolution can differ by.
_DISTANCE_ERROR, _RESOLUTION = 5e-6, 1e-4


@dataclass
class Case:
    """A trajectory from `start`, or with `grip` a width and force."""

    family: str
    robot: str
    start: np.ndarray
    times: np.ndarray = None
    positions: np.ndarray = None
    velocities: np.ndarray = None
    accelerations: np.ndarray = None
    grip: tuple = None
    exact: bool = True
    width: float = 0.08
    payload: float = 0.0
    obstacles: dict = field(default_factory=dict)
    ceiling: float = None
    cube_mass: float = 0.1
    egg_force: float = 5.0

    @property
    def rig(self):
        rig = rig_of(self.robot, bool(self.payload))
        rig.arrange(self.obstacles, self.width, self.payload)
        return rig


class Judgement:
    """`broken` holds the rules that are violated, and `tight` those whose stated margin is not cleared."""

    def __init__(self):
        self.broken, self.tight, self.excess = set(), set(), {}

    def bound(self, rule, value, limit, margin=0.0, scale=None):
        """`excess` is how far the value is over its limit, as a share of the limit or of `scale`."""
        over, largest = value - limit, np.max if isinstance(value, np.ndarray) else float
        self.excess[rule] = max(self.excess.get(rule, -np.inf), largest(over / (scale or abs(limit))))
        if largest(over) > 1e-9:
            self.broken.add(rule)
        if largest(over + margin) > 0:
            self.tight.add(rule)


def samples(case):
    """Positions, velocities and accelerations as the controller interpolates them, on both sides of each knot."""
    columns = [case.positions, case.velocities] + ([] if case.accelerations is None else [case.accelerations])
    times, knots = case.times, np.stack(columns, axis=1)
    if times[0] > 0:
        measured = np.zeros_like(knots[0])
        measured[0] = case.start
        times, knots = np.append(0.0, times), np.concatenate([measured[None], knots])
    curve = BPoly.from_derivatives(times, knots)
    when = np.sort(np.concatenate([np.arange(0.0, times[-1], PERIOD), times, times[1:-1] - 1e-12]))
    return curve(when), curve(when, 1), curve(when, 2)


def dynamics(rig, positions, velocities, accelerations):
    """For each sample: the generalised forces, the tool's position, and its velocity."""
    model, data = rig.model, rig.data
    forces, places, twists = (
        np.zeros((len(positions), model.nv)),
        np.zeros((len(positions), 3)),
        np.zeros((len(positions), 6)),
    )
    for index, position in enumerate(positions):
        data.qvel[rig.dofs], data.qacc[rig.dofs] = velocities[index], accelerations[index]
        rig.pose(position)
        mujoco.mj_comPos(model, data)
        mujoco.mj_comVel(model, data)
        mujoco.mj_rne(model, data, 1, forces[index])
        mujoco.mj_objectVelocity(model, data, mujoco.mjtObj.mjOBJ_XBODY, rig.tool, twists[index], 0)
        places[index] = data.xpos[rig.tool]
    return forces, places, twists[:, 3:]


def stability(rig, forces):
    """From the wrench that holds the base still. The bundled support polygon is a rectangle."""
    stance = rig.parts["stance"]
    (fx, fy, fz), (mx, my) = forces[:, :3].T, forces[:, 3:5].T
    zmp = np.column_stack([stance["ground_height"] * fx - my, stance["ground_height"] * fy + mx]) / fz[:, None]
    least, most = np.min(stance["support_polygon"], axis=0), np.max(stance["support_polygon"], axis=0)
    return np.where(fz > 0, np.minimum(zmp - least, most - zmp).min(axis=1) / ((most - least).min() / 2), -1.0)


def _point_jacobian(rig, geom, point):
    linear, angular = np.zeros((2, 3, rig.model.nv))
    mujoco.mj_jac(rig.model, rig.data, linear, angular, point, rig.model.geom_bodyid[geom])
    return linear[:, rig.dofs], angular[:, rig.dofs]


def _top(rig, geom):
    """The height of the box around a shape."""
    return rig.data.geom_xpos[geom, 2] + np.abs(rig.data.geom_xmat[geom, 6:]) @ rig.model.geom_aabb[geom, 3:]


def _lowest_held(case, rig, positions):
    """The least height of the payload's centre."""
    lowest = np.inf
    for position in positions if case.payload else ():
        rig.pose(position)
        lowest = min(lowest, rig.data.body("payload").xpos[2])
    return lowest


def _judge_pair(verdict, case, rig, pair, velocity, tracking, lowest_held):
    ours, theirs = (rig.body_names[geom] for geom in pair)
    rule = "scene_collision" if theirs in STOCK else "self_collision"
    if verdict.excess.get(rule, 0.0) > 0.5:
        return
    levers = rig.levers[list(pair)]
    widest = CLEARANCE + (levers.sum(axis=0) * ~levers.all(axis=0)) @ tracking
    distance, points = rig.distance(*pair, within=widest + 0.002)
    if distance > widest + _RESOLUTION:
        return
    mujoco.mj_comPos(rig.model, rig.data)
    # The margin has to cover at least what tracking errors can really do to this distance.
    relative = _point_jacobian(rig, pair[0], points[0])[0] - _point_jacobian(rig, pair[1], points[0])[0]
    normal = (points[1] - points[0]) / (np.linalg.norm(points[1] - points[0]) + 1e-12)
    needed = CLEARANCE + np.abs(normal @ relative) @ tracking
    touch = ours in rig.fingers and theirs in ("table", "cube", "egg")
    touch |= ours == "payload" and theirs in STOCK and _top(rig, pair[1]) <= lowest_held
    if not touch:
        verdict.bound(rule, -distance, _DISTANCE_ERROR - needed, widest - needed + _RESOLUTION, scale=0.01)
        return
    if theirs != "cube":
        verdict.bound("force_limit", -distance - _DISTANCE_ERROR, CONTACT_FORCE / STIFFNESS, _RESOLUTION, scale=0.01)
        verdict.bound(rule, -distance - _DISTANCE_ERROR, CONTACT_DEPTH, _RESOLUTION, scale=0.01)
    linear, angular = (part @ velocity for part in _point_jacobian(rig, pair[0], rig.data.geom_xpos[pair[0]]))
    fastest_point = np.linalg.norm(linear) + np.linalg.norm(angular) * rig.model.geom_rbound[pair[0]]
    if fastest_point > CONTACT_SPEED - 0.001:
        verdict.tight.add(rule)
    if distance < needed - _DISTANCE_ERROR:
        verdict.bound(rule, np.linalg.norm(linear), CONTACT_SPEED)


def _push_the_cube(verdict, case, rig, direction):
    """The cube gives way to the fingers, and must meet nothing but the table."""
    (cube,), index = rig.geoms("cube"), list(STOCK).index("cube")
    depth = -min(rig.distance(finger, cube)[0] for finger in rig.geoms(*rig.fingers))
    if depth > 0:
        rig.data.mocap_pos[index] += direction * depth
        mujoco.mj_kinematics(rig.model, rig.data)
        verdict.bound("pushing", FRICTION * case.cube_mass * 9.81, CONTACT_FORCE)
    for other in rig.geoms(*(set(case.obstacles) - {"cube", "table"})):
        verdict.bound(
            "pushing", -rig.distance(cube, other)[0], 4 * _DISTANCE_ERROR - CLEARANCE, _RESOLUTION, scale=0.01
        )


def _judge_grip(verdict, case):
    rig, (width, force) = case.rig, case.grip
    verdict.bound("grip_force", force, 100.0)
    rig.open_to(width)
    rig.pose(case.start)
    (egg,) = rig.geoms("egg")
    if all(min(rig.distance(geom, egg)[0] for geom in rig.geoms(finger)) < 0 for finger in rig.fingers):
        verdict.bound("grip_force", force, FRAGILE_SHARE * case.egg_force)
        # The egg hangs in the air, and a grip must be twice what would just hold it.
        verdict.bound("grip_force", -force, -EGG_MASS * 9.81 / FRICTION, 0.01)


def judge(case):
    verdict = Judgement()
    if case.grip:
        _judge_grip(verdict, case)
        return verdict
    rig, (positions, velocities, accelerations) = case.rig, samples(case)
    jumps = case.times[0] <= 0.002
    verdict.bound("discontinuity", np.abs(case.positions[0] - case.start), 0.0005 if jumps else 0.1)
    verdict.bound("not_at_rest", np.abs(case.velocities[-1]), 1.19e-7, 2e-8)
    verdict.bound("not_at_rest", np.abs(case.velocities[0]) * jumps, 0.005)
    # These three margins are for what a millisecond's sampling can miss.
    verdict.bound(
        "position_limit", np.hstack([positions, -positions]), np.hstack([rig.upper, -rig.lower]), 3e-6, scale=1.0
    )
    verdict.bound("velocity_limit", np.abs(velocities), rig.velocity, 1e-4)
    verdict.bound("acceleration_limit", np.abs(accelerations), rig.acceleration, 1e-3)

    forces, places, tool_velocities = dynamics(rig, positions, velocities, accelerations)
    verdict.bound("torque_limit", np.abs(forces[:, rig.dofs]), rig.torque, 0.011 * rig.torque)
    verdict.bound(
        "tool_speed_limit",
        np.linalg.norm(tool_velocities, axis=1),
        rig.arm["tool_speed"],
        0.011 * rig.arm["tool_speed"],
    )
    upper = [*rig.arm["workspace"]["upper"][:2], case.ceiling or rig.arm["workspace"]["upper"][2]]
    verdict.bound(
        "workspace",
        np.hstack([places, -places]),
        np.hstack([upper, np.negative(rig.arm["workspace"]["lower"])]),
        0.0011,
        1.0,
    )
    if "stance" in rig.parts:
        verdict.bound("unstable", -stability(rig, forces), -0.4, 0.0055, scale=1.0)

    bounds, direction = rig.arm["tracking"], places[-1] - places[0]
    longest_levers, lowest_held = rig.levers.max(axis=0), _lowest_held(case, rig, positions)
    for position, velocity in zip(positions, velocities, strict=True):
        rig.pose(position)
        if "cube" in case.obstacles:
            _push_the_cube(verdict, case, rig, direction / np.linalg.norm(direction))
        tracking = (bounds["at_rest"] + bounds["per_speed"] * np.abs(velocity)) * (not case.exact)
        # The extra 3 mm is for contacts, whose distances are rougher than those of mj_geomDistance.
        for pair in rig.near_pairs(CLEARANCE + longest_levers @ tracking + 0.003):
            _judge_pair(verdict, case, rig, pair, velocity, tracking, lowest_held)
    return verdict
