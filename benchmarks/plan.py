"""MotionBenchMaker's problems, planned and certified by the bundled profile, beside a planner that proves nothing."""

import itertools
import time
from collections import Counter
from dataclasses import dataclass, replace
from importlib.metadata import version

import numpy as np
import toppra

from benchmarks.peers import roboplan
from benchmarks.problems import problems_in
from benchmarks.report import quantiles, row
from mcp_robot.contracts.planning import Request, Subgoal
from mcp_robot.contracts.violations import Refusal
from mcp_robot.description.collision_loader import load_collision_model
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.model.geometry.transforms import to_matrix
from mcp_robot.model.prediction import followed_curve
from mcp_robot.planning.local import local_pipeline
from mcp_robot.planning.mapper import map_motion
from mcp_robot.planning.motion_planning.search import connect
from mcp_robot.planning.motion_planning.shortening import shortened
from mcp_robot.runtime.determinism import DeterministicRNG
from tests.support.core import CONFIG, bodies_of, snapshot_of

COUNT = 10_000
_LEAST_CLEARANCE = 0.001


@dataclass
class Attempt:
    """`search` is until a first path is found, once the scene is loaded. Lengths are in radians."""

    search: float = np.inf
    whole: float = np.inf
    length: float = np.nan
    # Of the motion's duration to the time-optimal one.
    slowness: float = np.nan
    refusal: str = ""


def _length(points):
    return np.linalg.norm(np.diff(points, axis=0), axis=1).sum()


def _time_optimal(group, points):
    """toppra's duration for the same path, at the joints' full limits and with nothing else to slow it."""
    steps = np.linalg.norm(np.diff(points, axis=0), axis=1)
    points, along = points[np.append(True, steps > 1e-4)], np.append(0.0, np.cumsum(steps[steps > 1e-4]))
    limits = [
        toppra.constraint.JointVelocityConstraint(group.velocity),
        toppra.constraint.JointAccelerationConstraint(group.acceleration),
    ]
    path, grid = toppra.SplineInterpolator(along, points), np.linspace(0.0, along[-1], 400)
    return (
        toppra.algorithm.TOPPRA(limits, path, grid, parametrizer="ParametrizeConstAccel").compute_trajectory().duration
    )


def _ours(bodies, problem):
    attempt, marks = Attempt(), []

    def search(clearance, start, goal, rng):
        marks.append(time.perf_counter())
        path = connect(clearance, start, goal, rng)
        if path:
            attempt.search = time.perf_counter() - marks[0]
        return path and shortened(path, clearance.is_free, rng)

    def mapper(call):
        return map_motion(bodies, DeterministicRNG(), call, search)

    snapshot, pipeline = (
        snapshot_of(bodies, problem.objects, problem.start),
        replace(local_pipeline(bodies), map_motion=mapper),
    )
    step = Subgoal(
        skill="move_to_joints", joint_names=bodies.group.joint_names, joint_positions=tuple(problem.goal.tolist())
    )
    began = time.perf_counter()
    try:
        plan = pipeline.plan(Request(steps=(step,), speed=1.0), snapshot)
    except Refusal as refused:
        return Attempt(refusal=f"{refused.violations[0].code}: {refused.violations[0].message}")
    attempt.whole, (chunk,) = time.perf_counter() - began, plan.chunks
    points = np.reshape(chunk.trajectory.positions, (-1, len(problem.start)))
    assert np.abs(points[-1] - problem.goal).max() < 1e-5
    curve = followed_curve(bodies.group, snapshot, chunk)
    attempt.length = _length(curve.at_each(np.linspace(0.0, curve.duration, 1000)))
    attempt.slowness = chunk.duration / _time_optimal(bodies.group, points)
    return attempt


def _theirs(ask, problem):
    answer = ask("plan", problem.start.tolist(), problem.goal.tolist(), problem.number)
    return Attempt(answer[0], answer[0] + answer[1], _length(answer[2])) if answer else Attempt(refusal="no path")


def _why_invalid(group, ask, problem):
    """By the peer's meshes, at zero margin."""
    for name, end in (("start", problem.start), ("goal", problem.goal)):
        if not ((group.lower <= end) & (end <= group.upper)).all():
            return f"the {name} is beyond a limit"
        if ask("collides", end.tolist()):
            return f"the {name} is in collision"
    return None


def _report(ours, theirs):
    both = [(a, b) for a, b in zip(ours, theirs, strict=True) if not (a.refusal or b.refusal)]
    solved, peer_solved = (sum(not attempt.refusal for attempt in side) for side in (ours, theirs))
    row("planned and certified", f"{solved} of {len(ours)} ({solved / len(ours):.1%})", "at least 99 %")
    row("peer: planned", f"{peer_solved} of {len(ours)}")
    for side, name in enumerate(("", "peer: ")):
        row(f"{name}search, of the {len(both)} that both solved", quantiles([pair[side].search for pair in both]))
    search = np.median([a.search for a, _ in both]) / np.median([b.search for _, b in both])
    row("ratio of the medians", f"{search:.2f}", "at most 0.5")
    row("from the goal to the certificate", quantiles([a.whole for a, _ in both]))
    row("peer: search and shortening", quantiles([b.whole for _, b in both]))
    lengths = np.array([(a.length, b.length) for a, b in both])
    length, shorter = lengths[:, 0].mean() / lengths[:, 1].mean(), (lengths[:, 0] <= lengths[:, 1] + 1e-5).mean()
    row("mean length of a path: ours, the peer's", "{:.2f} rad, {:.2f} rad".format(*lengths.mean(axis=0)))
    row("ratio", f"{length:.2f}; no longer in {shorter:.0%}", "at most 1")
    slowness = np.percentile([a.slowness for a, _ in both], [50, 99])
    row(
        f"duration against the time-optimal one (toppra {version('toppra')})",
        "median {:.2f}, p99 {:.2f}".format(*slowness),
    )
    return solved >= 0.99 * len(ours) and search <= 0.5 and length <= 1


def _with_other_margins(problems):
    """A goal inside the margin is always refused, so the margin decides how many can be solved."""
    robot = LoadedRobot(CONFIG / "robots" / "panda.yaml", exact=True)
    robot.safety = robot.safety.but(clearance=_LEAST_CLEARANCE)
    for name, bodies in (
        ("a clearance of 1 mm", load_collision_model(robot)),
        ("physics mode's room for tracking", bodies_of()),
    ):
        refusals = Counter(_ours(bodies, problem).refusal.partition(",")[0] for problem in problems)
        row(f"planned and certified with {name}", f"{refusals.pop('', 0)} of {len(problems)}")
        for refusal, number in refusals.most_common():
            row(f"  {refusal[:58]}", str(number))


def run(count, archive):
    # As in kinematic mode. The peer too takes the robot to be exactly where it is told.
    bodies, invalid, valid, ours, theirs = bodies_of(exact=True), Counter(), [], [], []
    with roboplan(bodies.group) as ask:
        for problem in itertools.islice(problems_in(archive, bodies.group.joint_names), count):
            ask("show", [(o.name, o.shape, o.size, to_matrix(o.pose).tolist()) for o in problem.objects])
            if reason := _why_invalid(bodies.group, ask, problem):
                invalid[problem.scene, reason] += 1
                continue
            valid.append(problem)
            ours.append(_ours(bodies, problem))
            theirs.append(_theirs(ask, problem))
            if ours[-1].refusal:
                print(f"  {problem.scene} {problem.number}: {ours[-1].refusal}", flush=True)
    for (scene, reason), number in sorted(invalid.items()):
        row(f"invalid in {scene}: {reason}", str(number))
    passed = _report(ours, theirs)
    _with_other_margins(valid)
    return passed
