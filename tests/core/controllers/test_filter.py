"""Each rule of the filter, on commands alone: the robot is taken to be where it was sent."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcp_robot.contracts.control import PERIOD
from mcp_robot.controllers.interfaces import JointPosition, ToolTwist
from mcp_robot.description.collision_loader import load_collision_model
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.model.collision_scene import CollisionScene
from mcp_robot.safety.filters.arm.collision_constraint import CollisionConstraint
from mcp_robot.safety.filters.arm.safety_filter import SafetyFilter
from mcp_robot.safety.filters.arm.stopping_trajectory import StoppingTrajectory
from mcp_robot.safety.verifier.allowed_collisions import AllowedCollisions
from tests.core.safety.checks.support import turned
from tests.support.core import CONFIG, READY, bodies_of, scene_objects, snapshot_of, thing
from tests.support.streaming import above_table

PANDA = bodies_of()
STILL = np.zeros(7)


def filter_at(positions=READY, objects=(), bodies=PANDA, width=None):
    snapshot = snapshot_of(bodies, objects, positions, width)
    return SafetyFilter(bodies, CollisionConstraint(bodies, snapshot), np.array(positions), 0.0 * np.array(positions))


def drive(safety, ticks, command, converter=None, force=0.0):
    """The positions sent, and every cause."""
    path, causes = [safety.position], set()
    for _ in range(ticks):
        wanted = np.array(command, dtype=float)
        wanted = converter.wanted(wanted, safety, causes) if converter else wanted
        causes |= safety.step(wanted, bool(converter and converter.together), force).causes
        path.append(safety.position)
    return np.array(path), causes


def twist(safety, ticks, *command, **options):
    return drive(safety, ticks, [*command, 0, 0, 0][:6], ToolTwist(PANDA.kinematics), **options)


def tool_points(path, bodies=PANDA):
    return np.array([bodies.kinematics.tool_at(q)[:3, 3] for q in path])


def gap_to(name, safety):
    snapshot = safety.constraint.snapshot
    collision_scene = CollisionScene(PANDA, snapshot)
    pairs = np.array([pair for pair in collision_scene.everything if collision_scene.names(pair)[1] == name])
    frames = collision_scene.place(collision_scene.with_joints(safety.position))
    return collision_scene.distances(frames, pairs, np.inf).min()


@given(st.integers(1, 200), st.floats(0.0, 1.0))
def test_a_slowed_ray_stops_within_its_fraction_and_brakes_no_harder(ticks, fraction):
    ray = StoppingTrajectory(np.zeros(1), np.ones(1), ticks)
    slowed = rest = ray.slowed(ray.share_that_stops_within(fraction))
    while rest.ticks:
        rest = rest.remainder()
    assert rest.start == pytest.approx(slowed.travel) and not rest.velocity.any()
    assert rest.start[0] <= fraction * ray.travel[0] + 1e-12
    assert not slowed.ticks or abs(slowed.acceleration[0]) <= abs(ray.acceleration[0]) + 1e-9


def test_a_joint_keeps_its_limits_and_does_not_hold_up_the_others():
    path, causes = drive(filter_at(), 250, [9, 0, 0, 0, 0, 0, 0.1])
    assert causes == {"velocity", "acceleration", "position"}
    assert 2.89 < path[:, 0].max() < 2.8973
    assert (
        np.abs(np.diff(path[:, 0])).max() / PERIOD <= 2.175 and np.abs(np.diff(path[:, 0], 2)).max() / PERIOD**2 <= 15
    )
    assert np.diff(path[:, 6]) / PERIOD == pytest.approx(0.1)


def test_a_joint_on_its_limit_can_only_leave_it():
    safety = filter_at(turned(j1=2.8973))
    assert drive(safety, 5, [1, *STILL[1:]])[0][-1, 0] == 2.8973
    assert drive(safety, 10, [-0.1, *STILL[1:]])[0][-1, 0] == pytest.approx(2.8873)


def test_the_tool_keeps_its_speed_limit():
    stretched = [-2.5, 1.3, 0.0, -0.3, 0.0, 1.8, 0.785]
    path, causes = drive(filter_at(stretched), 80, [2, *STILL[1:]])
    assert "tool_speed" in causes
    assert 1.5 < np.linalg.norm(np.diff(tool_points(path), axis=0), axis=1).max() / PERIOD < 1.7


def test_the_tool_stays_in_the_workspace_and_can_leave_its_edge(tmp_path):
    profile = tmp_path / "boxed.yaml"
    profile.write_text((CONFIG / "robots" / "panda.yaml").read_text().replace("upper: [1.2,", "upper: [0.45,"))
    safety = filter_at(bodies=load_collision_model(LoadedRobot(profile)))
    path, causes = twist(safety, 80, 1.0, 0, 0)
    assert "workspace" in causes and 0.44 < tool_points(path)[:, 0].max() < 0.45
    assert twist(safety, 20, -0.02, 0, 0)[1] <= {"acceleration"}


def test_weak_motors_get_gentler_commands_and_stops(tmp_path):
    profile = tmp_path / "weak.yaml"
    text = (CONFIG / "robots" / "panda.yaml").read_text()
    profile.write_text(text.replace("joint1, acceleration: 15.0", "joint1, acceleration: 15.0, torque: 2.0"))
    safety = filter_at(bodies=load_collision_model(LoadedRobot(profile)))
    path, causes = drive(safety, 50, [1, *STILL[1:]])
    path = list(path)
    while safety.velocity.any():
        safety.brake()
        path.append(safety.position)
    velocities = np.diff(path, axis=0) / PERIOD
    states = zip(path[1:], velocities, np.diff(velocities, axis=0) / PERIOD, strict=False)
    assert "torque" in causes and 1.0 < max(abs(safety.loads.torques(*state)[0]) for state in states) < 2.0


def test_an_arm_is_not_raised_further_than_it_can_be_held():
    talos = bodies_of("talos")
    safety = filter_at(talos.robot.group().named_targets["ready"], bodies=talos)
    path, causes = drive(safety, 200, [0, 0, 0, 9, 0, 0, 0, 0, 0])
    holding = [abs(safety.loads.torques(q, 0 * q, 0 * q)[3]) / talos.robot.group().torque[3] for q in path]
    assert "torque" in causes and 0.7 < max(holding) <= 0.85


@pytest.mark.parametrize("speed", [0.02, 0.3, 1.6])
def test_it_stops_short_of_a_thin_rod_at_any_speed_and_can_back_away(speed):
    safety = filter_at(objects=[thing("rod", "cylinder", (0.6, 0.0005), (0.307, 0.16, 0.5))])
    _, causes = twist(safety, 330 if speed < 0.1 else 80, 0, speed, 0)
    assert "scene_collision" in causes and 0.004 < gap_to("rod", safety) < 0.009
    twist(safety, 40, 0, -0.1, 0)
    assert gap_to("rod", safety) > 0.035


def test_from_inside_a_margin_it_may_only_move_out():
    bead = thing("bead", "sphere", (0.01,), (0.307, 0.0, 0.5))
    safety = filter_at(objects=[bead])
    bead = thing("bead", "sphere", (0.01,), (0.307, 0.0, 0.5 + gap_to("bead", safety) - 0.001))
    safety = filter_at(objects=[bead])
    start = gap_to("bead", safety)
    twist(safety, 30, 0, 0, -0.1)
    assert start < 0.002 and gap_to("bead", safety) > start - 0.0001
    twist(safety, 60, 0, 0, 0.1)
    assert gap_to("bead", safety) > 0.012


def test_starting_again_and_again_does_not_creep_into_contact():
    floor = thing("floor", "box", (0.5, 0.5, 0.1), (0.35, 0, -0.05))
    safety = filter_at(above_table(z=0.016), [floor], width=0.0)
    for _ in range(160):
        twist(safety, 5, 0, 0, -0.001)
        safety.see(safety.constraint)
    assert 0.002 < gap_to("floor", safety) < 0.004


def test_bodies_that_overlap_get_no_way_out():
    path, _ = twist(filter_at(objects=[thing("ball", "sphere", (0.05,), (0.307, 0.0, 0.6))]), 10, 0.1, 0, 0)
    assert (path == READY).all()


@pytest.mark.parametrize("touchable", [True, False])
def test_only_a_touchable_surface_is_touched_slowly_and_within_its_force(touchable):
    table = thing("table", "box", (1.3, 1.3, 0.1), (0.35, 0, -0.05), touchable=touchable, max_force=20.0)
    safety = filter_at(above_table(z=0.1), [table], width=0.0)
    path, _ = twist(safety, 200, 0, 0, -1.0)
    if not touchable:
        assert gap_to("table", safety) > 0.004
        return
    heights = tool_points(path)[:, 2]
    assert 5.0 < -gap_to("table", safety) * 40_000 < 20.0
    assert -np.diff(heights)[heights[1:] < 0.0095 + 0.002].min() / PERIOD < 0.1
    twist(safety, 10, 0, 0, 0.002)
    sliding, causes = twist(safety, 30, 0, 0.5, 0)
    assert 0.002 < np.abs(np.diff(tool_points(sliding)[:, 1])).max() / PERIOD < 0.005 and "contact_force" in causes


def test_the_tool_slides_on_a_sturdy_surface_at_the_contact_speed():
    table = thing("table", "box", (1.3, 1.3, 0.1), (0.35, 0, -0.05), touchable=True)
    safety = filter_at(above_table(z=0.1), [table], width=0.0)
    twist(safety, 200, 0, 0, -1.0)
    twist(safety, 10, 0, 0, 0.002)
    sliding, causes = twist(safety, 30, 0, 0.5, 0)
    assert gap_to("table", safety) < 0.0
    assert 0.05 < np.abs(np.diff(tool_points(sliding)[:, 1])).max() / PERIOD < 0.1 and "contact_speed" in causes


def test_a_measured_force_ends_the_pressing_sooner_than_the_model_would():
    safety = filter_at(above_table(z=0.0095), scene_objects(PANDA), width=0.0)
    pressed, causes = twist(safety, 20, 0, 0, -0.002, force=30.0)
    assert "contact_force" in causes and np.ptp(tool_points(pressed)[:, 2]) < 1e-5
    assert twist(safety, 5, 0, 0, 0.002, force=30.0)[1] == set()


@pytest.mark.parametrize("seed", range(6))
def test_every_stop_that_it_relies_on_keeps_the_margins_when_sampled_densely(seed):
    rng = np.random.default_rng(seed)
    spots = rng.uniform([-0.2, -0.6, 0.1], [0.7, 0.6, 0.9], (40, 3))
    beads = [thing(f"bead{index}", "sphere", (0.002,), spot) for index, spot in enumerate(spots)]
    objects = [bead for bead in beads if gap_to(bead.name, filter_at(objects=[bead])) > 0.03]
    safety, collision_scene = filter_at(objects=objects), CollisionScene(PANDA, snapshot_of(PANDA, objects))
    margins, least = AllowedCollisions(collision_scene).full_margin, np.inf
    for _ in range(12):
        wanted = rng.normal(0, 2, 7)
        for _ in range(4):
            drive(safety, 5, wanted)
            stop = safety._braking
            for share in np.linspace(0, 1, 12):
                frames = collision_scene.place(np.append(stop.start + share * stop.travel, 0.08))
                least = min(
                    least, (collision_scene.distances(frames, collision_scene.everything, 0.02) - margins).min()
                )
    assert 0.0 <= least < 0.01


def test_a_twist_goes_straight_and_stops_before_full_stretch():
    safety = filter_at()
    path, causes = twist(safety, 300, 0.3, 0, 0)
    points = tool_points(path)
    assert np.abs(points[:100, 1:] - points[0, 1:]).max() < 5e-4 and points[100, 0] > 0.58
    assert "singularity" in causes and np.abs(safety.velocity).max() < 0.02
    assert np.abs(points[:, 1:] - points[0, 1:]).max() < 0.003 and points[-1, 0] > 0.65
    # No joint swings back and forth, as with an undamped inverse.
    assert (np.diff(np.sign(np.diff(path[150:, 3]).round(7))) != 0).sum() <= 2
    assert tool_points(twist(safety, 200, -0.3, 0, 0)[0])[-1, 0] < points[-1, 0] - 0.1


def test_a_distant_position_is_reached_without_overshoot_and_an_unset_joint_stands():
    target = [1.0, *[np.nan] * 6]
    path, _ = drive(filter_at(), 100, target, JointPosition(PANDA.kinematics))
    assert path[:, 0].max() == pytest.approx(1.0, abs=1e-9) and path[-1] == pytest.approx(turned(j1=1.0), abs=1e-9)
