"""The verifier's speed against dense sampling."""

import time

import coal
import numpy as np
import pinocchio as pin

from benchmarks.report import quantiles, row
from mcp_robot.model.collision_scene import CollisionScene
from mcp_robot.model.prediction import followed_curve
from mcp_robot.safety.verifier.verify import verify_chunk
from tests.support import core
from tests.support.pinocchio_model import PinocchioModel
from tests.support.shapes import coal_shape

COUNT = 100
_SECONDS = 3.0


def _motions(bodies, snapshot, count):
    """Planned moves to poses over the table, each slowed to the same length."""
    rng = np.random.default_rng(0)
    for _ in range(count):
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
    collision_scene, model = CollisionScene(bodies, snapshot), PinocchioModel(bodies.kinematics).model
    geometry = pin.GeometryModel()
    for index, body in enumerate(collision_scene.bodies):
        shape = coal_shape(body.shape)
        shape.computeLocalAABB()
        geometry.addGeometryObject(
            pin.GeometryObject(f"{body.name}{index}", body.joint, pin.SE3(body.placement), shape)
        )
    for first, second in zip(collision_scene.first.tolist(), collision_scene.second.tolist(), strict=True):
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


def run(count):
    bodies = core.bodies_of("panda")
    snapshot = core.snapshot_of(bodies, core.scene_objects(bodies))
    sample, ours, theirs = _sampler(bodies, snapshot), [], []
    for chunk in _motions(bodies, snapshot, count):
        curve = followed_curve(bodies.group, snapshot, chunk)
        configurations = list(
            map(PinocchioModel(bodies.kinematics).configuration, curve.at_each(np.arange(0.0, _SECONDS, 0.001)))
        )
        began = time.perf_counter()
        verdict = verify_chunk(bodies, snapshot, chunk)
        ours.append(time.perf_counter() - began)
        assert not verdict.violations, verdict
        theirs.append(sample(configurations))
    ratio = np.median(ours) / np.median(theirs)
    row(f"certifying a {_SECONDS:g} s motion with every check", quantiles(ours))
    row(f"peer: sampling its collisions at 1 ms with coal {coal.__version__}", quantiles(theirs))
    row("ratio of the medians", f"{ratio:.3f}", "at most 0.1")
    return ratio <= 0.1
