"""An arm that starts beyond a limit, or parked on itself, leaves slowly. Nothing else becomes possible by that."""

import itertools
from functools import cache

import coal
import numpy as np
import pytest

from mcp_robot.contracts.violations import Refusal
from mcp_robot.description.collision_loader import load_collision_model
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.safety.verifier.verify import verify_chunk
from tests.support.core import CONFIG, bodies_of, codes, move_chunk, plan_of, scene_objects, snapshot_of, thing
from tests.support.small_arms import arm, small

READY = {"skill": "go_to", "target": "ready"}
PARKED = [0.0, -1.79, 1.64, 1.2, 0.0]
SO101 = bodies_of("so101")
ON_THE_BUS = load_collision_model(
    LoadedRobot(CONFIG / "robots" / "so101.yaml", latency=0.05, driver=CONFIG / "drivers" / "lerobot.yaml")
)


def parked(bodies, positions=PARKED):
    return snapshot_of(bodies, scene_objects(bodies, "desktop"), positions, width=0.0)


def rows(chunk, values="positions"):
    return np.reshape(getattr(chunk.trajectory, values), (len(chunk.trajectory.times), -1))


def test_a_joint_beyond_its_limit_comes_back_slowly_and_goes_no_further_out(tmp_path):
    bodies = small(tmp_path, arm("left"))
    out, onwards = plan_of(bodies, snapshot_of(bodies, positions=[2.045, 0.3]), READY, speed=1.0).chunks
    assert out.action.summary == "ease out, as left_yaw is beyond its limit"
    assert rows(out)[0].tolist() == [2.045, 0.3] and rows(out)[-1].tolist() == pytest.approx([1.99, 0.3])
    assert (np.diff(rows(out)[:, 0]) <= 0.0).all() and 0.55 * np.abs(rows(out, "velocities")).max() < 0.1
    assert rows(onwards)[-1].tolist() == [0.7, 0.0]


def test_a_way_out_that_is_blocked_is_refused_with_its_cause(tmp_path):
    bodies = small(tmp_path, arm("left"))
    inside = [0.15 * np.cos(2.3 - 0.35), 0.15 * np.sin(2.3 - 0.35), 0.2]
    with pytest.raises(Refusal, match="left_yaw is beyond its limit, and no straight way out is free"):
        plan_of(bodies, snapshot_of(bodies, [thing("post", "cylinder", [0.3, 0.01], inside)], [2.3, 0.0]), READY)


@cache
def mesh_of(path):
    return coal.MeshLoader().load(str(path))


def true_gaps(bodies, positions):
    """Between the vendor's meshes themselves, by coal, for the links that lie on each other."""
    x = np.append(positions, 0.0)
    shoulder, others = (
        [
            (mesh_of(entry.mesh), bodies.kinematics.link_pose(entry.link, x) @ entry.origin)
            for entry in bodies.robot.urdf.collisions()
            if entry.link in links
        ]
        for links in (("shoulder_link",), ("lower_arm_link", "wrist_link"))
    )
    return min(
        coal.distance(
            a,
            coal.Transform3s(f[:3, :3], f[:3, 3]),
            b,
            coal.Transform3s(g[:3, :3], g[:3, 3]),
            coal.DistanceRequest(),
            coal.DistanceResult(),
        )
        for (a, f), (b, g) in itertools.product(shoulder, others)
    )


@pytest.mark.parametrize("bodies", [SO101, ON_THE_BUS], ids=["twin", "bus"])
@pytest.mark.parametrize("positions", [PARKED, [0.0, -1.74, 1.69, 1.0, 0.0], [0.3, -1.8, 1.66, 0.6, -1.5]])
def test_a_parked_so101_leaves_its_rest_pose(bodies, positions):
    out, onwards = plan_of(bodies, parked(bodies, positions), READY).chunks
    assert "lower_arm_link rests on shoulder_link" in out.action.summary
    assert rows(out)[0].tolist() == positions and rows(onwards)[-1] == pytest.approx(bodies.group.start_positions)


@pytest.mark.long
def test_on_the_way_out_its_true_shapes_only_part():
    out, _ = plan_of(SO101, parked(SO101), READY).chunks
    gaps = [true_gaps(SO101, row) for row in rows(out)[:: len(rows(out)) // 3]]
    assert gaps == sorted(gaps) and gaps[-1] > 0.002


def test_from_its_rest_pose_it_does_the_main_job():
    plan = plan_of(SO101, parked(SO101), "put the cube in the bin")
    assert [chunk.action.summary.startswith("ease out") for chunk in plan.chunks].count(True) == 1


def test_the_verifier_lets_parked_links_only_part_slowly_and_all_the_way():
    snapshot = parked(SO101)
    start, end = rows(plan_of(SO101, snapshot, READY).chunks[0])[[0, -1]]

    def verdict(seconds, goal):
        return verify_chunk(SO101, snapshot, move_chunk(SO101, [0.1, seconds], [start, goal])).violations

    assert not verdict(8.0, end)
    hurried = [violation for violation in verdict(1.0, end) if "may leave at only 0.1 m/s" in violation.message]
    assert len(hurried) == 1 and hurried[0].slow_by > 1.0
    assert "the next move must part them" in verdict(8.0, start + 0.02 * (end - start))[0].message
    assert any("overlap by" in one.message for one in verdict(8.0, start + np.array([0, 0, 0.04, 0, 0])))


def test_links_that_overlap_by_centimetres_are_not_taken_to_be_parked():
    with pytest.raises(Refusal) as refused:
        plan_of(SO101, snapshot_of(SO101, positions=[0.0, -0.9, 1.69, 1.65, 0.0]), READY)
    assert codes(refused.value.violations) == {"self_collision"}


def test_a_link_may_rise_from_a_surface_that_may_be_touched_but_not_from_any_other(tmp_path):
    bodies = small(tmp_path, arm("left"))
    rail = thing("rail", "box", [0.05, 0.02, 0.1], [0.15, -0.029, 0.2], touchable=True)
    out, _ = plan_of(bodies, snapshot_of(bodies, [rail], [0.0, 0.0]), READY).chunks
    assert "left_upper rests on rail" in out.action.summary
    for other in (rail.but(touchable=False), rail.but(max_force=10.0)):
        with pytest.raises(Refusal, match="At the start already"):
            plan_of(bodies, snapshot_of(bodies, [other], [0.0, 0.0]), READY)
