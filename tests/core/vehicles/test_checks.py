"""What the verifier certifies of a travel, and of an arm on a base. The chunks are made here, not planned."""

import numpy as np
import pytest

from mcp_robot.contracts.planning import ActionChunk, TrajectoryChunk, Travel
from mcp_robot.model.prediction import with_robot
from mcp_robot.model.vehicles.map_frame import in_map
from mcp_robot.safety.authority.state_staleness import changes
from mcp_robot.safety.verifier.verify import verify
from tests.support.core import bodies_of, codes, plan_of, scene_objects, thing
from tests.support.vehicles import hovering, standing

TIAGO, DRONE = bodies_of("tiago"), bodies_of("quadrotor")


def judged(bodies, snapshot, skill, goal, via=(), start=None, speed=1.0):
    start = start or snapshot.robot.vehicle.pose.position
    travel = Travel(skill=skill, start=start, goal=tuple(map(float, goal)), yaw=0.0, via=tuple(map(float, via)))
    action = ActionChunk(kind="travel", summary="travel", travel=travel, speed=speed)
    return verify(bodies, snapshot, [TrajectoryChunk(chunk_id="travel", action=action, duration=1.0)]).violations


@pytest.mark.parametrize(
    ("goal", "expected"),
    [
        ((4.59, 0, 0), set()),
        ((4.6, 0, 0), {"workspace"}),
        ((0, -4.6, 0), {"workspace"}),
        ((-2.3, -3.5, 0), set()),
        ((-2.4, -3.5, 0), {"workspace"}),
        ((0.85, 0, 0), set()),
        ((0.9, 0, 0), {"scene_collision"}),
    ],
)
def test_the_whole_base_keeps_its_clearance_at_the_goal(goal, expected):
    assert codes(judged(TIAGO, standing(TIAGO), "navigate_to", goal)) == expected


def test_a_refusal_gives_the_furthest_goal_that_passes():
    (violation,) = judged(DRONE, hovering(DRONE), "fly_to", (0, 0, 30))
    assert (violation.code, violation.value) == ("workspace", 30.0)
    assert judged(DRONE, hovering(DRONE), "fly_to", (0, 0, violation.limit - 1e-6)) == ()


def test_an_arm_that_is_held_out_or_a_heavy_payload_forbids_driving():
    assert codes(judged(TIAGO, standing(TIAGO, posture="extended"), "navigate_to", (-1, 0, 0))) == {"unstable"}
    tucked = standing(TIAGO)
    for mass, expected in ((1.0, set()), (60.0, {"unstable"})):
        load = thing("load", "box", (0.05, 0.05, 0.05), tucked.robot.tool_pose.position, graspable=True, mass=mass)
        carrying = with_robot(tucked.but(objects=(*tucked.objects, load)), held="load")
        assert codes(judged(TIAGO, carrying, "navigate_to", (-1, 0, 0))) == expected


@pytest.mark.parametrize(
    ("motion", "expected"),
    [
        ({}, set()),
        ({"velocity": (0.05, 0.0, 0.0, 0.0), "acceleration": (-0.8, 0.0, 0.0, 0.0)}, {"not_at_rest", "unstable"}),
        ({"velocity": (0.8, 0.0, 0.0, 0.0), "acceleration": (0.8, 0.0, 0.0, 0.0)}, {"not_at_rest", "unstable"}),
        ({"velocity": (-0.8, 0.0, 0.0, 1.5)}, {"not_at_rest", "unstable"}),
        ({"velocity": (-0.3, 0.0, 0.0, 0.0)}, {"not_at_rest"}),
    ],
    ids=["at rest", "braking", "sprinting", "turning hard", "reversing, whose stop leans it back"],
)
def test_a_reach_is_judged_with_the_bases_measured_motion(motion, expected):
    reach = plan_of(TIAGO, standing(TIAGO), "go to extended").chunks
    assert codes(verify(TIAGO, standing(TIAGO, **motion), reach).violations) == expected


def test_a_base_whose_arm_could_strike_something_by_turning_may_not_set_off():
    post = thing("post", "cylinder", (2.0, 0.05), (0.0, 0.7, 1.0))
    assert judged(TIAGO, standing(TIAGO, objects=[post]), "navigate_to", (-2, 0, 0)) == ()
    reaching = standing(TIAGO, objects=[post], posture="extended")
    assert "At the start" in judged(TIAGO, reaching, "navigate_to", (-2, 0, 0))[0].message


def test_a_flight_is_clear_all_along_even_of_a_wire():
    wire = thing("wire", "cylinder", (20.0, 0.001), (2.0, 0.0, 2.0), (0.7071068, 0, 0, 0.7071068))
    there = hovering(DRONE, objects=[wire])
    (violation,) = judged(DRONE, there, "fly_to", (4, 0, 2))
    assert violation.code == "scene_collision" and "On the way" in violation.message
    assert judged(DRONE, there, "fly_to", (4, 0, 2), via=(0, 0, 2.7, 4, 0, 2.7)) == ()
    assert codes(judged(DRONE, there, "fly_to", (4, 0, 2), via=(0, 0, 2.5, 4, 0, 2.5))) == {"scene_collision"}
    assert codes(judged(DRONE, there, "fly_to", (4, 0, 2), via=(0, 0, 9, 4, 0, 9))) == {"workspace"}


def test_it_lands_only_on_clear_ground_and_takes_off_only_under_a_clear_sky():
    assert codes(judged(DRONE, hovering(DRONE, (5, 4.5, 4, 0)), "land", (5, 4.5, 0))) == {"scene_collision"}
    assert judged(DRONE, hovering(DRONE), "land", (0, 0, 0)) == ()
    roof = thing("roof", "box", (2, 2, 0.02), (0, 0, 1.5))
    covered = standing(DRONE, objects=[roof], battery=1.0)
    assert codes(judged(DRONE, covered, "takeoff", (0, 0, 3))) == {"scene_collision"}
    assert judged(DRONE, covered, "takeoff", (0, 0, 1)) == ()


def test_the_battery_must_last_for_the_flight_a_landing_and_the_reserve():
    assert judged(DRONE, hovering(DRONE, battery=0.2), "fly_to", (0, 6, 2)) == ()
    assert judged(DRONE, hovering(DRONE, battery=0.2), "fly_to", (0, 6, 2), speed=0.1)[0].unit == "battery"
    assert codes(judged(DRONE, hovering(DRONE, battery=None), "fly_to", (0, 6, 2))) == {"stale_state"}
    assert judged(DRONE, hovering(DRONE, battery=0.01), "land", (0, 0, 0)) == ()


@pytest.mark.parametrize(
    ("snapshot", "skill", "goal", "details", "code"),
    [
        (standing(DRONE, battery=1.0), "fly_to", (0, 0, 2), {}, "not_permitted"),
        (hovering(DRONE), "takeoff", (0, 0, 3), {}, "not_permitted"),
        (hovering(DRONE), "fly_to", (0, 1, 2), {"start": (0.5, 0.0, 2.0)}, "discontinuity"),
        (hovering(DRONE), "fly_to", (0, 8, 2), {"speed": 0.001}, "too_large"),
        (hovering(DRONE), "fly_to", (0, 1, 2), {"via": (1, 1)}, "malformed"),
        (hovering(DRONE), "land", (1, 0, 0), {}, "malformed"),
        (hovering(DRONE), "navigate_to", (0, 1, 2), {}, "unavailable"),
    ],
)
def test_a_travel_that_does_not_fit_the_state_or_the_body(snapshot, skill, goal, details, code):
    assert code in codes(judged(DRONE, snapshot, skill, goal, **details))


def test_the_map_stands_still_while_the_robot_moves_through_it():
    here, there = standing(TIAGO), standing(TIAGO, (3.0, -2.0, 0.0, 2.0))
    declared = {item.name: item.pose.position for item in scene_objects(TIAGO, "room")}
    for item in in_map(there):
        assert item.pose.position == pytest.approx(declared[item.name], abs=2e-6)
    assert np.linalg.norm(there.find("crate").pose.position[:2]) == pytest.approx(2.5)
    (moved,) = changes(TIAGO.group, here, there)
    assert "tiago has moved" in moved.message
    assert changes(DRONE.group, hovering(DRONE), hovering(DRONE, (0.02, 0.02, 2.02, 0.03))) == []
