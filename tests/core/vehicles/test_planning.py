"""From words to a travel."""

import itertools

import coal
import numpy as np
import pytest

from mcp_robot.contracts.violations import Refusal
from mcp_robot.model.geometry.transforms import to_matrix
from mcp_robot.model.vehicles.route import corners_of
from tests.support.core import bodies_of, codes, plan_of, snapshot_of, thing
from tests.support.vehicles import hovering, standing

TIAGO, DRONE = bodies_of("tiago"), bodies_of("quadrotor")


def travels(bodies, snapshot, task):
    return [chunk.action.travel for chunk in plan_of(bodies, snapshot, task).chunks]


@pytest.mark.parametrize(
    "words",
    [
        "go to 3, -1",
        "Go to (3, -1).",
        "drive to [3.0 -1]",
        "navigate to x = 3, y = -1",
        "go to the point 3 m, -1 m",
        "go to 3,-1",
    ],
)
def test_ways_to_say_a_point(words):
    (travel,) = travels(TIAGO, standing(TIAGO), words)
    assert (travel.skill, travel.goal) == ("navigate_to", (3.0, -1.0, 0.0))


def test_a_whole_flight_in_one_instruction():
    flight = travels(DRONE, standing(DRONE, battery=1.0), "take off to 250 cm, go to 1,2,3, then fly to -1, 0 and land")
    assert [(travel.skill, travel.goal) for travel in flight[:3]] == [
        ("takeoff", (0.0, 0.0, 2.5)),
        ("fly_to", (1.0, 2.0, 3.0)),
        ("fly_to", (-1.0, 0.0, 3.0)),
    ]
    assert flight[3].skill == "land" and flight[3].goal == pytest.approx((-1, 0, 0), abs=0.001)


@pytest.mark.parametrize(
    ("bodies", "words", "code"),
    [
        (TIAGO, "go to 1,5 2,5", "unknown_name"),
        (TIAGO, "go to 1, 2, 3", "malformed"),
        (TIAGO, "go to the kitchen", "unknown_name"),
        (TIAGO, "land", "unavailable"),
        (DRONE, "do not take off", "unknown_instruction"),
        (DRONE, "take off to 200", "workspace"),
        (DRONE, "land on the shed", "unknown_instruction"),
        (DRONE, "move above the shed", "unavailable"),
        (DRONE, "take off and take off", "not_permitted"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_understood_or_not_possible(bodies, words, code):
    with pytest.raises(Refusal) as refused:
        plan_of(bodies, standing(bodies, battery=1.0), words)
    assert codes(refused.value.violations) == {code}


def test_an_arm_that_is_bolted_down_goes_nowhere():
    with pytest.raises(Refusal, match="neither a base nor rotors"):
        plan_of(bodies_of(), snapshot_of(bodies_of()), "go to 1, 2")


def test_going_to_an_object_ends_beside_it_and_facing_it():
    (travel,) = travels(TIAGO, standing(TIAGO), "go to the shelf")
    assert (
        travel.goal[0] == pytest.approx(1.5) and 2.5 < travel.goal[1] < 2.9 and travel.yaw == pytest.approx(np.pi / 2)
    )


def _gap(item, point):
    """By coal, from the drone's outline."""
    shape = coal.Box(*item.size) if item.shape == "box" else coal.Cylinder(item.size[1], item.size[0])
    frame, middle = to_matrix(item.pose), coal.Transform3s(np.eye(3), point - (0, 0, 0.071))
    placed, request = coal.Transform3s(frame[:3, :3], frame[:3, 3]), coal.DistanceRequest()
    return coal.distance(shape, placed, coal.Cylinder(0.395, 0.222), middle, request, coal.DistanceResult())


def test_routes_through_a_thicket_keep_their_margin():
    corners = 0
    for seed in range(12):
        rng, objects = np.random.default_rng(seed), []
        for index in range(10):
            turn = rng.normal(size=4) * (1, 1, 3, 3) * ((index % 3 == 0,) * 2 + (1, 1))
            shape, size = (
                ("box", rng.uniform(0.05, 2.5, 3)) if index % 2 else ("cylinder", rng.uniform((1, 0.01), (6, 0.6)))
            )
            objects.append(
                thing(f"o{index}", shape, size, rng.uniform((-4, -4, 0), (4, 4, 4)), turn / np.linalg.norm(turn))
            )
        (travel,) = travels(DRONE, hovering(DRONE, (-8.5, 0, 2, 0), objects), "go to 8.5, 1, 2")
        corners += len(travel.via) // 3
        points = np.vstack([np.linspace(start, end, 100) for start, end in itertools.pairwise(corners_of(travel))])
        assert min(_gap(item, point) for item in objects for point in points) > DRONE.robot.vehicle.margin - 0.001
    assert corners > 8


def test_a_wall_from_fence_to_fence_leaves_no_path():
    wall = thing("wall", "box", (0.1, 19.9, 14), (3, 0, 0))
    with pytest.raises(Refusal, match="no_path"):
        plan_of(DRONE, hovering(DRONE, objects=[wall]), "go to 6, 0, 2")
