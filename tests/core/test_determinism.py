import hashlib
import os
import subprocess
import sys

import numpy as np
import pytest
from pydantic import Field

from mcp_robot.contracts.planning import Request, Subgoal
from mcp_robot.contracts.world import Pose, RobotState, SceneObject
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.model.parts.profile import Profile
from mcp_robot.planning.local import local_pipeline
from mcp_robot.runtime import ids
from mcp_robot.runtime.determinism import DeterminismConfig, DeterministicRNG, FrozenClock, StableHasher
from tests.core.safety.checks.support import turned
from tests.support.core import READY, ROOT, bodies_of, move_chunk, plan_of, scene_objects, snapshot_of, thing

HASH = StableHasher().hash
WALL = thing("wall", "box", (0.3, 0.02, 0.7), (0.45, 0.15, 0.35))
AROUND_THE_WALL = {"skill": "move_to_pose", "position": (0.3, 0.45, 0.3)}


def test_the_hash_ignores_key_order_negative_zero_and_the_seventh_place():
    assert HASH({"a": 1.0, "b": [0.0, "x"]}) == HASH({"b": (-1e-9, "x"), "a": np.float64(1.0000004)})
    assert HASH(1.0) != HASH(1.000001)
    assert HASH({"a": [1.0]}) == hashlib.sha256(b'{"a":[1.0]}').hexdigest()


def test_a_new_field_changes_no_hash_until_it_is_used():
    class Later(Subgoal):
        lift: float = 0.1
        grasp: Pose = Field(default_factory=lambda: Pose(position=(0.0, 0.0, 0.0)))

    def hash_of(kind, **fields):
        return HASH(Request(steps=(kind(skill="pick", object="egg", **fields),)))

    assert hash_of(Subgoal) == hash_of(Later) == hash_of(Later, lift=0.1 + 1e-9)
    used = [{}, {"lift": 0.0}, {"gently": True}, {"grasp": Pose(position=(0.0, 0.0, 0.1))}]
    assert len({hash_of(Later, **fields) for fields in used}) == len(used)


def test_a_new_key_of_a_profile_changes_no_digest_until_it_is_used():
    class Later(Profile):
        tools: tuple[str, ...] = ()

    def digest_with(**keys):
        robot = LoadedRobot(bodies_of().robot.path)
        robot.profile = Later(**dict(robot.profile), **keys)
        return robot.digest

    assert digest_with() == bodies_of().robot.digest != digest_with(tools=("mine",))


def test_the_ids_of_a_snapshot_and_a_request_are_fixed():
    """They fail if a field without a default is added, which would change every id that users have."""
    state = RobotState(
        joint_names=("a",), positions=(0.5,), velocities=(0.0,), tool_pose=Pose(position=(0.0, 0.0, 1.0))
    )
    ball = SceneObject(name="ball", shape="sphere", size=(0.1,), pose=Pose(position=(1.0, 0.0, 0.0)), graspable=True)
    snapshot = ids.take_snapshot(state, [ball], FrozenClock(7))
    assert (snapshot.robot, snapshot.objects) == (state, (ball,))
    text = (
        b'{"objects":[{"graspable":true,"name":"ball","pose":{"position":[1.0,0.0,0.0]},"shape":"sphere","size":[0.1]}],'
        b'"robot":{"joint_names":["a"],"positions":[0.5],"tool_pose":{"position":[0.0,0.0,1.0]},"velocities":[0.0]}}'
    )
    assert snapshot.id == hashlib.sha256(text).hexdigest()[:32]
    request = Request(steps=(Subgoal(skill="pick", object="ball"),))
    assert ids.on_grid(request) == request
    assert HASH(request) == hashlib.sha256(b'{"steps":[{"object":"ball","skill":"pick"}]}').hexdigest()


@pytest.mark.parametrize(("value", "error"), [(float("nan"), ValueError), ({1, 2}, TypeError)])
def test_what_has_no_stable_hash_is_refused(value, error):
    with pytest.raises(error):
        HASH(value)


def test_random_numbers_depend_on_seed_request_and_tier_but_not_on_history():
    def draw(seed=0, request="a", tier="mapper"):
        return DeterministicRNG(DeterminismConfig(seed=seed)).generator(request, tier).random()

    rng = DeterministicRNG()
    rng.generator("a", "mapper").random(100)
    assert rng.generator("a", "mapper").random() == draw()
    assert len({draw(), draw(seed=1), draw(request="b"), draw(tier="planner")}) == 4


def test_the_clock_stands_still_and_never_runs_backwards():
    clock = FrozenClock(1_500_000_000)
    assert (clock.advanced(500_000_000).now(), clock.now()) == (2.0, 1.5)
    with pytest.raises(ValueError, match="backwards"):
        clock.advanced(-1)


def test_a_snapshot_is_rounded_and_its_id_leaves_out_time_and_order():
    bodies = bodies_of()
    snapshot = snapshot_of(bodies, scene_objects(bodies), turned(j1=1e-8))
    assert snapshot == snapshot_of(bodies, scene_objects(bodies)[::-1], READY)
    later = ids.take_snapshot(snapshot.robot, snapshot.objects, FrozenClock(5))
    assert (later.id, later.stamp_ns) == (snapshot.id, 5)


def test_the_plan_id_covers_each_of_its_inputs():
    bodies = bodies_of()
    base = {
        "request": Request(instruction="go home"),
        "snapshot": snapshot_of(bodies),
        "robot_digest": bodies.robot.digest,
        "config": DeterminismConfig(),
        "back_ends": {"mapper": "a"},
    }
    changes = [
        {},
        {"request": Request(instruction="go home", speed=0.4)},
        {"snapshot": snapshot_of(bodies, positions=turned(j1=0.0001))},
        {"snapshot": snapshot_of(bodies, [WALL])},
        {"robot_digest": bodies_of(exact=True).robot.digest},
        {"config": DeterminismConfig(seed=1)},
        {"back_ends": {"mapper": "b"}},
    ]
    assert len({ids.plan_id(**base | change) for change in changes}) == len(changes)


def test_the_digest_covers_the_last_bit_and_the_chunk_id_its_place():
    chunk = move_chunk(bodies_of(), [0, 1], [READY, turned(j1=0.5)])
    nudged = move_chunk(bodies_of(), [0, 1], [READY, turned(j1=np.nextafter(0.5, 1))])
    assert ids.command_digest([chunk]) != ids.command_digest([nudged])
    places = [("p", 0, chunk), ("p", 1, chunk), ("q", 0, chunk), ("p", 0, nudged)]
    assert len({ids.chunk_id(plan, ordinal, entry.action, entry.trajectory) for plan, ordinal, entry in places}) == 4


def searched_plan():
    bodies = bodies_of()
    return plan_of(bodies, snapshot_of(bodies, [WALL]), AROUND_THE_WALL)


def test_a_searched_plan_is_the_same_in_another_process_and_after_other_plans():
    bodies = bodies_of()
    plan_of(bodies, snapshot_of(bodies, scene_objects(bodies)), "pick up the egg")
    plan = searched_plan()
    script = "from tests.core.test_determinism import searched_plan; print(searched_plan().model_dump_json())"
    other = subprocess.run(
        [sys.executable, "-c", script],
        cwd=ROOT,
        env={**os.environ, "PYTHONHASHSEED": "7"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert other.stdout.strip() == plan.model_dump_json()
    assert local_pipeline(bodies, seed=1).plan(plan.request, plan.snapshot).command_digest != plan.command_digest
