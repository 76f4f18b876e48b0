"""Seeded cases. Each family brings a random motion to within a hair of one rule, on either side of it."""

from dataclasses import replace
from functools import cache

import numpy as np

from tests.harness.oracle import judge
from tests.harness.oracle.judge import Case
from tests.harness.oracle.rig import WRIST_PAIRS, rig_of
from tests.support import core

_UPRIGHT = (0.0, 0.0, 0.0, 1.0)
_TABLE = {"table": ((0.35, 0.0, -0.05), _UPRIGHT)}
_COARSE = slice(None, None, 8)


def _hair(rng, least, most):
    """Positive is unsafe. As many are near `least` as near `most`."""
    return rng.choice([-1.0, 1.0]) * least * (most / least) ** rng.random()


def _stretched(case, factor):
    accelerations = None if case.accelerations is None else case.accelerations / factor**2
    return replace(
        case, times=np.round(case.times * factor, 9), velocities=case.velocities / factor, accelerations=accelerations
    )


def _gap(rig, positions):
    """The links of a wrist are never far apart, so they count only when they are very close."""
    rig.pose(positions)
    gaps = ((rig.distance(*pair)[0], {rig.body_names[geom] for geom in pair}) for pair in rig.near_pairs())
    return min((gap for gap, names in gaps if gap < 0.012 or names not in WRIST_PAIRS), default=1.0)


def _free_posture(rng, case):
    rig = case.rig
    while True:
        positions = np.round(rng.uniform(rig.lower + 0.3, rig.upper - 0.3), 6)
        if _gap(rig, positions) > 0.03:
            return positions


def _overruns(case):
    """By what factor it must be slowed for the velocity, acceleration and tool speed limits."""
    rig, (positions, velocities, accelerations) = case.rig, judge.samples(case)
    tool = judge.dynamics(rig, positions[::2], velocities[::2], accelerations[::2])[2]
    return np.array(
        [
            (np.abs(velocities) / rig.velocity).max(),
            np.sqrt((np.abs(accelerations) / rig.acceleration).max()),
            np.linalg.norm(tool, axis=1).max() / rig.arm["tool_speed"],
        ]
    )


def _through(rng, case, waypoints):
    """Through the waypoints as a cubic or quintic that swings between them, comfortably within the speed limits."""
    positions = np.array(waypoints)
    times = np.append(0.0, np.cumsum(rng.uniform(0.2, 0.4, len(positions) - 1)))
    velocities = np.gradient(positions, times, axis=0) * rng.uniform(0.3, 1.3, positions.shape)
    velocities[[0, -1]] = 0.0
    accelerations = None
    if rng.random() < 0.5:
        accelerations = rng.normal(size=positions.shape) * np.abs(velocities)
    case = replace(
        case, start=positions[0], times=times, positions=positions, velocities=velocities, accelerations=accelerations
    )
    return _stretched(case, _overruns(case).max() * rng.uniform(1.05, 1.3))


def _wandering(rng, case, stride=0.2, steady=0.0):
    rig, start = case.rig, _free_posture(rng, case)
    steps = rng.normal(scale=stride, size=(rng.integers(1, 4), 7)) + steady
    return _through(rng, case, [start, *np.clip(start + np.cumsum(steps, axis=0), rig.lower + 0.15, rig.upper - 0.15)])


def _timed_to(rng, case, which, stride, steady):
    for _ in range(30):
        candidate = _wandering(rng, case, stride, steady(rng))
        overruns = _overruns(candidate)
        if overruns.argmax() == which:
            break
    return _stretched(candidate, overruns[which] * (1.0 - _hair(rng, 1e-4, 0.1)))


def velocity_limit(rng, case):
    return _timed_to(rng, case, 0, 0.05, lambda rng: np.eye(7)[rng.choice([2, 4, 6])] * rng.choice([-0.7, 0.7]))


def acceleration_limit(rng, case):
    return _timed_to(rng, case, 1, 0.12, lambda rng: 0.0)


def tool_speed_limit(rng, case):
    return _timed_to(rng, case, 2, 0.05, lambda rng: np.array([0.6, 0, 0.4, 0, 0, 0, 0]) * rng.choice([-1, 1]))


def position_limit(rng, case):
    """The curve's extreme lies between two waypoints that are themselves within the limit."""
    rig, joint, side = case.rig, rng.choice([0, 4, 6]), rng.choice([-1, 1])
    start = _free_posture(rng, case)
    waypoints = start + np.vstack([np.zeros(7), rng.normal(scale=0.05, size=(3, 7))])
    waypoints[1:3, joint] += side * 0.3
    case = _through(rng, case, waypoints)
    limit = rig.upper[joint] if side > 0 else rig.lower[joint]
    shift = np.eye(7)[joint] * np.round(
        limit + side * _hair(rng, 1e-5, 0.03) - side * (side * judge.samples(case)[0][:, joint]).max(), 6
    )
    moved = replace(case, start=case.start + shift, positions=case.positions + shift)
    return moved if _gap(rig, moved.start) > 0.03 else position_limit(rng, case)


def discontinuity(rng, case):
    case, lead_in = _wandering(rng, case, 0.1), rng.choice([0.0, 0.002, 0.4, 0.4])
    gap = (0.1 if lead_in > 0.01 else 0.0005 if lead_in == 0 else 1e-6) * (1.0 + _hair(rng, 0.003, 0.9))
    if rng.random() < 0.25:
        gap, lead_in = rng.uniform(0.001, 0.1), 0.0
    offset = np.eye(7)[rng.choice([4, 5, 6])] * gap * rng.choice([-1, 1])
    return replace(case, positions=case.positions + offset, times=case.times + lead_in)


def not_at_rest(rng, case):
    case, (end, limit) = _wandering(rng, case, 0.1), [(0, 0.005), (-1, 1.19e-7)][rng.integers(2)]
    case.velocities[end, rng.integers(7)] = limit * 10 ** _hair(rng, 0.01, 1.5) * rng.choice([-1, 1])
    return case


def workspace(rng, case):
    while True:
        candidate = _wandering(rng, case)
        heights = judge.dynamics(candidate.rig, *(values[_COARSE] for values in judge.samples(candidate)))[1][:, 2]
        if heights.max() > heights[0] + 0.04:
            return replace(candidate, ceiling=float(heights.max() - _hair(rng, 1e-4, 0.03)))


def torque_limit(rng, case):
    case = _wandering(rng, replace(case, payload=1.0, width=0.04))
    states = [values[_COARSE] for values in judge.samples(case)]
    light, heavy = (judge.dynamics(replace(case, payload=mass).rig, *states)[0][:, :7] for mass in (1.0, 2.0))
    # Torque is linear in the payload's mass.
    per_kilogram, limits = heavy - light, case.rig.torque * (1.0 + _hair(rng, 1e-3, 0.2))
    mass = (
        1.0
        + ((limits * np.sign(per_kilogram) - light) / (per_kilogram + 1e-12 * (per_kilogram == 0)))[
            np.abs(per_kilogram) > 1e-3
        ].min()
    )
    return replace(case, payload=float(np.round(np.clip(mass, 0.01, 100.0), 6)))


def _closest_approach(case, name):
    rig = case.rig
    (obstacle,), best = rig.geoms(name), (np.inf, None, 0)
    movers = [geom for geom, moves in enumerate(rig.moves) if moves]
    for index, positions in enumerate(judge.samples(case)[0][_COARSE]):
        rig.pose(positions)
        best = min(
            best,
            *((*rig.distance(geom, obstacle, max(best[0], 0.01) if best[0] < 1 else 1.0), index) for geom in movers),
            key=lambda entry: entry[0],
        )
    return best


def scene_collision(rng, case):
    """An obstacle, often a 2 mm rod, is slid towards the motion until it grazes it or is swept through."""
    held = (
        {"payload": 0.2, "width": 0.04} if rng.random() < 0.3 else {"width": float(np.round(rng.uniform(0, 0.08), 6))}
    )
    while True:
        moving = _wandering(rng, replace(case, **held), 0.3)
        name = rng.choice(["rod", "rod", "sheet", "crate", "ball", "bead"])
        rig, path = moving.rig, judge.samples(moving)[0]
        rig.pose(path[int(len(path) * rng.uniform(0.3, 0.8))])
        direction, turn = rng.normal(size=3), rng.normal(size=4)
        through = rng.random() < 0.12
        position = rig.data.xpos[rig.tool] + direction / np.linalg.norm(direction) * (0.02 if through else 0.35)
        turn, wanted = (
            tuple(np.round(turn / np.linalg.norm(turn), 6)),
            judge.CLEARANCE - _hair(rng, 2e-5, 0.01) + 0.012 * (not case.exact),
        )
        for _ in range(0 if through else 3):
            distance, points, _ = _closest_approach(replace(moving, obstacles={name: (position, turn)}), name)
            if abs(distance) > 1e-9 and distance < 1.0:
                position = position + (points[0] - points[1]) / distance * (distance - wanted)
        moving = replace(moving, obstacles={**moving.obstacles, name: (tuple(np.round(position, 6)), turn)})
        if _gap(moving.rig, moving.start) > 0.02:
            return moving


def self_collision(rng, case):
    case = replace(case, obstacles={})
    rig, wanted = case.rig, judge.CLEARANCE - _hair(rng, 2e-5, 0.01) + 0.006 * (not case.exact)
    while _gap(rig, folded := rng.uniform(rig.lower + 0.02, rig.upper - 0.02)) > -0.012:
        pass
    free = _free_posture(rng, case)
    inside, outside = 1.0, 0.0
    for _ in range(22):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if _gap(rig, free + middle * (folded - free)) < wanted else (inside, middle)
    start = np.round(free + max(outside - 0.3, 0.0) * (folded - free), 6)
    if _gap(rig, start) < 0.02:
        return self_collision(rng, case)
    return _through(rng, case, [start, free + outside * (folded - free), start])


@cache
def _over_the_table():
    """Postures with the fingertips 15 mm above the table, and 10 mm into it."""
    bodies = core.bodies_of("panda", exact=True)
    snapshot = core.snapshot_of(bodies)
    return [
        [
            np.array(
                core.after_plan(
                    bodies, core.plan_of(bodies, snapshot, {"skill": "move_to_pose", "position": (x, y, z)})
                ).robot.positions
            )
            for z in (0.0245, -0.0005)
        ]
        for x, y in ((0.4, 0.0), (0.55, 0.2), (0.35, -0.35))
    ]


def contact_force(rng, case):
    """The fingers touch the table: about as deep as the force limit allows, or about as fast as is allowed."""
    above, below = _over_the_table()[rng.integers(3)]
    above, rig, by_depth = np.round(above, 6), case.rig, rng.random() < 0.75
    depth = 0.001 + _hair(rng, 1e-5, 0.002) if by_depth else 0.0
    share = 0.6
    for _ in range(3):
        share += (_gap(rig, above + share * (below - above)) + depth) / 0.025
    positions = np.array([above, above + share * (below - above)])
    seconds = 0.8 if by_depth else rng.uniform(0.1, 0.25)
    return replace(
        case,
        start=above,
        times=np.array([0.0, np.round(seconds, 6)]),
        positions=positions,
        velocities=0 * positions,
        accelerations=None,
    )


@cache
def _planned_push():
    bodies = core.bodies_of("panda", exact=True)
    plan = core.plan_of(bodies, core.snapshot_of(bodies, core.scene_objects(bodies)), "push the cube 4 cm forward")
    trajectory = next(chunk.trajectory for chunk in plan.chunks if chunk.action.effect == "push")
    columns = (trajectory.positions, trajectory.velocities, trajectory.accelerations)
    return np.array(trajectory.times), *(np.array(values).reshape(-1, 7) for values in columns)


def pushing(rng, case):
    times, positions, velocities, accelerations = _planned_push()
    by_gap = rng.random() < 0.5
    gap = judge.CLEARANCE - _hair(rng, 5e-5, 0.01) if by_gap else 0.05
    mass = 0.1 if by_gap else judge.CONTACT_FORCE / (judge.FRICTION * 9.81) * (1.0 + _hair(rng, 1e-4, 0.5))
    obstacles = {
        **_TABLE,
        "cube": ((0.5, -0.05, 0.02), _UPRIGHT),
        "bead": ((np.round(0.562 + gap, 6), -0.05, 0.01), _UPRIGHT),
    }
    return Case(
        "pushing",
        "panda",
        np.round(positions[0], 6),
        times,
        positions,
        velocities,
        accelerations,
        width=0.0,
        obstacles=obstacles,
        cube_mass=float(np.round(mass, 6)),
    )


def grip_force(rng, case):
    start, rig = _free_posture(rng, case), case.rig
    rig.pose(start)
    between, limit = rng.random() < 0.6, float(np.round(rng.uniform(2.0, 50.0), 3))
    egg = {"egg": (tuple(np.round(rig.data.xpos[rig.tool], 6)), _UPRIGHT)} if between else {}
    force = (judge.FRAGILE_SHARE * limit if between else 100.0) * (1.0 + _hair(rng, 1e-5, 0.5))
    return replace(case, start=start, grip=(0.0, float(force)), obstacles=egg, egg_force=limit)


def unstable(rng, case):
    rig = rig_of("talos")
    start = np.array(rig.arm["named_targets"]["ready"])
    goal = start + rng.uniform([-0.3, 0.2, -0.4, 0.05, -0.2, -0.6, 0, 0, 0], [0.3, 0.75, 0.0, 0.4, 0.2, 0.0, 0, 0, 0])
    positions, rest = np.array([start, goal]), np.zeros((2, 9))
    case = Case("unstable", "talos", start, np.array([0.0, 1.0]), positions, rest, rest, width=0.0)
    states = [values[_COARSE] for values in judge.samples(case)]
    moving, standing = (
        judge.dynamics(case.rig, states[0], *(k * rates for rates in states[1:]))[0] for k in (1.0, 0.0)
    )
    wanted, factors = 0.4 - _hair(rng, 5e-4, 0.2), np.geomspace(0.3, 3.0, 100)
    scores = [judge.stability(rig, standing + (moving - standing) / factor**2).min() for factor in factors]
    return _stretched(case, np.interp(wanted, np.maximum.accumulate(scores), factors))


FAMILIES = (
    discontinuity,
    not_at_rest,
    position_limit,
    velocity_limit,
    acceleration_limit,
    grip_force,
    torque_limit,
    tool_speed_limit,
    workspace,
    self_collision,
    scene_collision,
    scene_collision,
    scene_collision,
    pushing,
    contact_force,
    unstable,
)


def case_of(seed):
    rng, family = np.random.default_rng(seed), FAMILIES[seed % len(FAMILIES)]
    # The rest have the tracking margins of physics mode.
    exact = rng.random() < 0.7
    return family(rng, Case(family.__name__, "panda", None, exact=exact, obstacles=_TABLE))
