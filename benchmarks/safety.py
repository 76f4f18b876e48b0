"""The verifier against an oracle that shares no code with it, and its speed against dense sampling."""

import multiprocessing
import time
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


def run(count):
    fast_enough = _against_sampling()
    return _against_the_oracle(count) and fast_enough
