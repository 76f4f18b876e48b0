"""The verifier against an oracle that shares no code with it, and its speed against dense sampling."""

import multiprocessing
import time
import tracemalloc
from collections import Counter

import coal
import numpy as np
import pinocchio as pin

from benchmarks.report import row, spread
from mcp_robot.model.prediction import followed_curve
from mcp_robot.model.proximity import Proximity
from mcp_robot.safety.verifier import verify_chunk
from tests.oracle.trial import trial_of
from tests.support import core

COUNT = 10_000
_MOTIONS = 30
_SECONDS = 3.0


def _against_the_oracle(count):
    trials = []
    with multiprocessing.Pool() as pool:
        for trial in pool.imap_unordered(trial_of, range(count), chunksize=8):
            trials.append(trial)
            if trial.wrongly_certified or trial.wrongly_refused:
                print(f"  disagreement: {trial}", flush=True)
            if len(trials) % 1000 == 0:
                print(f"  {len(trials)} of {count} judged", flush=True)
    unsafe = [trial for trial in trials if trial.broken]
    clear = [trial for trial in trials if not (trial.broken or trial.tight)]
    certified, refused = sum(t.wrongly_certified for t in unsafe), sum(t.wrongly_refused for t in clear)
    row(
        "cases: unsafe, inside a stated margin, clear",
        f"{len(unsafe)}, {count - len(unsafe) - len(clear)}, {len(clear)}",
    )
    row("unsafe by under 1 % of a limit, or 0.1 mm", str(sum(trial.by_a_hair for trial in unsafe)))
    alone = Counter(rule for trial in unsafe if len(trial.broken) == 1 for rule in trial.broken)
    for rule, number in sorted(Counter(rule for trial in unsafe for rule in trial.broken).items()):
        row(f"  break {rule}", f"{number} ({alone[rule]} break nothing else)")
    row("unsafe and certified", str(certified), "must be 0")
    row("clear and refused", f"{refused} ({refused / max(len(clear), 1):.2%})", "at most 1 %")
    return certified == 0 and refused <= 0.01 * len(clear)


def _motions(bodies, snapshot):
    """Planned moves to poses over the table, each slowed to the same length."""
    rng = np.random.default_rng(0)
    for _ in range(_MOTIONS):
        position = tuple(rng.uniform([0.3, -0.4, 0.12], [0.6, 0.4, 0.4]).tolist())
        trajectory = (
            core.plan_of(bodies, snapshot, {"skill": "move_to_pose", "position": position}).chunks[0].trajectory
        )
        factor = _SECONDS / trajectory.times[-1]
        positions, velocities, accelerations = (
            np.array(values).reshape(-1, 7)
            for values in (trajectory.positions, trajectory.velocities, trajectory.accelerations)
        )
        yield core.move_chunk(
            bodies, np.array(trajectory.times) * factor, positions, velocities / factor, accelerations / factor**2
        )


def _sampler(bodies, snapshot):
    """The quickest way that we know to sample with coal: Pinocchio's loop in C++ over the same hulls and pairs.

    It is timed both pair by pair and with a broad phase, and the faster counts. Its set-up and the
    evaluation of the curve are not timed, and it checks nothing but collisions.
    """
    proximity, model = Proximity(bodies, snapshot), bodies.kinematics.model
    geometry = pin.GeometryModel()
    for index, body in enumerate(proximity.bodies):
        body.shape.computeLocalAABB()
        geometry.addGeometryObject(
            pin.GeometryObject(f"{body.name}{index}", body.joint, pin.SE3(body.placement), body.shape)
        )
    for first, second in zip(proximity.first.tolist(), proximity.second.tolist(), strict=True):
        geometry.addCollisionPair(pin.CollisionPair(first, second))
    data, geometry_data = model.createData(), geometry.createData()
    manager = pin.BroadPhaseManager_DynamicAABBTreeCollisionManager(model, geometry, geometry_data)

    def timed(configurations):
        seconds = []
        for arguments in ((model, data, geometry, geometry_data), (model, data, manager)):
            began = time.perf_counter()
            assert not any(pin.computeCollisions(*arguments, q, True) for q in configurations)
            seconds.append(time.perf_counter() - began)
        return min(seconds)

    return timed


def _against_sampling():
    bodies = core.bodies_of("panda")
    snapshot = core.snapshot_of(bodies, core.scene_objects(bodies))
    sample, ours, theirs = _sampler(bodies, snapshot), [], []
    for chunk in _motions(bodies, snapshot):
        curve = followed_curve(snapshot, chunk)
        configurations = list(
            bodies.kinematics.configuration(np.array([curve.at(t) for t in np.arange(0.0, _SECONDS, 0.001)]))
        )
        began = time.perf_counter()
        verdict = verify_chunk(bodies, snapshot, chunk)
        ours.append(time.perf_counter() - began)
        assert not verdict.violations, verdict
        theirs.append(sample(configurations))
    ratio = np.median(ours) / np.median(theirs)
    row(f"certifying a {_SECONDS:g} s motion with every check", spread(ours))
    row(f"peer: sampling its collisions at 1 ms with coal {coal.__version__}", spread(theirs))
    row("ratio of the medians", f"{ratio:.2f}", "at most 0.5")
    return ratio <= 0.5


def _cost_of(points, objects):
    """The seconds and the peak of Python's memory to certify a sway of the base joint among small spheres."""
    bodies, times = core.bodies_of("panda"), np.arange(points) * 0.05
    positions, velocities = np.tile(core.READY, (points, 1)), np.zeros((points, 7))
    phase = times / times[-1] * 2 * np.pi * (points // 100)
    positions[:, 0], velocities[1:-1, 0] = 1 - np.cos(phase), np.sin(phase[1:-1]) * phase[1] / times[1]
    spots = np.random.default_rng(0).uniform([-0.8, -0.8, 0.0], [0.8, 0.8, 0.3], (4 * objects, 3))
    spots = spots[np.linalg.norm(spots[:, :2], axis=1) > 0.35][:objects]
    snapshot = core.snapshot_of(bodies, [core.thing(f"s{i}", "sphere", (0.01,), spot) for i, spot in enumerate(spots)])
    chunk, began = core.move_chunk(bodies, times, positions, velocities), time.perf_counter()
    assert not verify_chunk(bodies, snapshot, chunk).violations
    seconds = time.perf_counter() - began
    tracemalloc.start()
    verify_chunk(bodies, snapshot, chunk)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return f"{seconds:.2f} s, {peak / 1e6:.0f} MB"


def run(count):
    fast_enough = _against_sampling()
    for points, objects in ((1000, 50), (10_000, 50), (1000, 500), (10_000, 500)):
        row(f"certifying {points} points among {objects} objects", _cost_of(points, objects))
    return _against_the_oracle(count) and fast_enough
