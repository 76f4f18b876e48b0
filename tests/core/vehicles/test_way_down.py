"""A drone always has a way to clear ground, and takes off only from where its map has the ground."""

import itertools

import numpy as np
import pytest

from mcp_robot.contracts.violations import Refusal
from mcp_robot.contracts.world import Pose
from mcp_robot.model.vehicles.landing import is_stranded, landing_spot
from mcp_robot.model.vehicles.obstacle_map import ObstacleMap
from mcp_robot.model.vehicles.route import corners_of
from mcp_robot.safety.filters.vehicle.filter import VehicleFilter
from tests.core.vehicles.test_checks import DRONE, judged
from tests.support.core import codes, plan_of, thing
from tests.support.vehicles import hovering, standing

# Ground that is forbidden, with walls around it that are 3 m high.
COURT = [
    thing("pond", "box", (4, 4, 0.2), (5, 0, -0.2), keep_out=True),
    *(thing(f"wall_x{x}", "box", (0.2, 4.2, 3.2), (x, 0, 1.4)) for x in (3, 7)),
    *(thing(f"wall_y{y}", "box", (4.2, 0.2, 3.2), (5, y, 1.4)) for y in (-2, 2)),
]


def test_the_way_from_the_sheds_edge_leads_off_it_and_is_short():
    obstacle_map = ObstacleMap(DRONE, hovering(DRONE))
    assert landing_spot(obstacle_map, np.array([0.0, 0.0, 4.0])).tolist() == [0.0, 0.0, 4.0]
    assert landing_spot(obstacle_map, np.array([3.95, 4.5, 4.0])) == pytest.approx([3.0, 4.5, 4.0], abs=0.15)


def test_every_way_passes_the_verifiers_own_proof_of_a_route():
    rng, aside = np.random.default_rng(0), 0
    for _ in range(10):
        objects = [
            thing(f"o{n}", "box", rng.uniform(0.3, 4, 3), rng.uniform((-4, -4, 0), (4, 4, 2)), turn, keep_out=n < 2)
            for n, turn in enumerate((0, 0, np.sin(a), np.cos(a)) for a in rng.uniform(0, 3, 8))
        ]
        obstacle_map = ObstacleMap(DRONE, hovering(DRONE, objects=objects))
        for position in rng.uniform((-4, -4, 1), (4, 4, 5), (30, 3)):
            if (
                obstacle_map.room_at(position).min() > 0.0
                and (spot := landing_spot(obstacle_map, position)) is not None
            ):
                aside += bool((spot != position).any())
                assert obstacle_map.first_breach(position, spot, spare=-0.01) is None
                assert obstacle_map.first_breach(spot, np.append(spot[:2], 0.0), landing=True, spare=-0.01) is None
    assert aside > 50


def test_a_flight_may_cross_a_walled_court_but_not_go_down_into_it():
    above = hovering(DRONE, (0, 0, 4.5, 0), COURT)
    assert judged(DRONE, above, "fly_to", (5, 0, 4.5)) == ()
    (at_the_goal,) = judged(DRONE, above, "fly_to", (5, 0, 2), via=(5, 0, 4.5))
    assert (at_the_goal.code, at_the_goal.bodies) == ("workspace", ("pond",))
    (on_the_way,) = judged(DRONE, above, "fly_to", (5, 0, 4.5), via=(5, 0, 4.5, 5, 0, 2))
    assert on_the_way.message.startswith("On the way") and "could not land" in on_the_way.message
    with pytest.raises(Refusal, match="could not land"):
        plan_of(DRONE, above, "go to 5, 0, 2")


def test_a_drone_that_is_stranded_may_fly_out():
    inside = hovering(DRONE, (5, 0, 2, 0), COURT)
    (chunk,) = plan_of(DRONE, inside, "go to 0, 0, 2").chunks
    assert corners_of(chunk.action.travel)[:, 2].max() > 3.0


def test_the_filter_keeps_a_controller_from_sinking_into_the_court_and_lets_it_leave():
    snapshot, causes = hovering(DRONE, (5, 0, 5, 0), COURT), set()
    safety = VehicleFilter(DRONE, obstacle_map := ObstacleMap(DRONE, snapshot), snapshot.robot.vehicle, 0.02)
    for wanted in itertools.repeat((0.0, 0.0, -9.0, 0.0), 300):
        safety.step(np.array(wanted), causes)
    assert (
        "workspace" in causes
        and safety.motion_model.place[2] < 3.8
        and not is_stranded(obstacle_map, safety.motion_model.place[:3])
    )
    for wanted in itertools.repeat((0.0, 0.0, 1.0, 0.0), 50):
        safety.step(np.array(wanted), causes)
    assert safety.motion_model.velocity[2] > 0.5


def test_the_battery_must_last_for_the_way_too():
    def needed(x):
        (violation,) = judged(DRONE, hovering(DRONE, (x, 4.5, 4, 0), battery=0.1), "fly_to", (x, 4.6, 4))
        return violation.limit

    assert needed(5.0) > needed(0.0) + 10 / 900


@pytest.mark.parametrize(("z", "expected"), [(1.2, {"not_permitted"}), (-2.0, {"not_permitted"}), (0.1, set())])
def test_a_drone_whose_height_has_drifted_does_not_take_off(z, expected):
    violations = judged(DRONE, standing(DRONE, (0, 0, z, 0), battery=1.0), "takeoff", (0, 0, 1.5))
    assert codes(violations) == expected and all(f"reports z = {z:.2f} m" in v.message for v in violations)


def test_it_may_take_off_from_the_top_of_an_object():
    assert judged(DRONE, standing(DRONE, (5, 4.5, 2.382, 0), battery=1.0), "takeoff", (5, 4.5, 4)) == ()


@pytest.mark.parametrize(("roll", "expected"), [(0.15, set()), (0.3, {"unstable"}), (np.pi, {"unstable"})])
def test_a_tilted_drone_does_not_take_off(roll, expected):
    level = standing(DRONE, battery=1.0)
    pose = Pose(position=(0.0, 0.0, 0.0), orientation=(float(np.sin(roll / 2)), 0.0, 0.0, float(np.cos(roll / 2))))
    tilted = level.but(robot=level.robot.but(vehicle=level.robot.vehicle.but(pose=pose)))
    assert codes(judged(DRONE, tilted, "takeoff", (0, 0, 1.5))) == expected
