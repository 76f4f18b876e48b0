"""A task that takes a base to its work, what the base may do to its load, and what its cameras remember."""

import math

import numpy as np
import pytest

from mcp_robot.contracts.planning import Request, Subgoal
from mcp_robot.contracts.violations import Refusal
from mcp_robot.contracts.world import VehicleState
from mcp_robot.model.geometry.transforms import to_matrix, to_pose
from mcp_robot.model.objects.containers import tilt_of
from mcp_robot.model.prediction import with_robot
from mcp_robot.model.reading import Reading
from mcp_robot.model.vehicles.map_frame import frame_at, in_map
from mcp_robot.model.vehicles.obstacle_map import ObstacleMap, radius_of_the_robot
from mcp_robot.planning.decomposer import first_stage
from mcp_robot.planning.local import local_pipeline
from mcp_robot.planning.stages import next_stage, parkings_with
from mcp_robot.safety.filters.vehicle.filter import VehicleFilter
from mcp_robot.safety.verifier.handling.load_under_way import gentle_share, needed_grip
from mcp_robot.world.world_model import WorldModel
from tests.support.core import after_plan, bodies_of, codes, plan_of, scene_objects, thing
from tests.support.vehicles import standing

TIAGO = bodies_of("tiago")
KITCHEN = scene_objects(TIAGO, "kitchen")
CAN = next(item for item in KITCHEN if item.name == "can")


def stages_of(request):
    """Each plan of a task, with the snapshot that it should leave."""
    snapshot, stages = standing(TIAGO, objects=KITCHEN), []
    while request:
        plan = local_pipeline(TIAGO).plan(request, snapshot)
        stages.append((plan, snapshot := after_plan(TIAGO, plan)))
        request = next_stage(plan)
    return stages


@pytest.fixture(scope="module")
def fetch():
    return stages_of(Request(instruction="put the can on the table"))


def test_it_parks_picks_draws_the_can_in_parks_and_places(fetch):
    assert [[step.skill for step in plan.subgoals] for plan, _ in fetch] == [
        ["stow", "park"],
        ["pick"],
        ["stow", "park"],
        ["place"],
    ]
    carrying, end = fetch[2][1], {item.name: item for item in in_map(fetch[3][1])}
    assert tilt_of(carrying.held_object) < 0.01 and radius_of_the_robot(TIAGO, carrying) < 0.45
    x, y, z = end["can"].pose.position
    assert abs(x) < 0.55 and abs(y + 1.8) < 0.35 and z == pytest.approx(0.76, abs=0.002)


def test_a_base_that_keeps_arriving_amiss_parks_three_times(fetch):
    (park, _), (pick, _), *_ = fetch
    assert [parkings_with(park, before) for before in range(3)] == [1, 2, 3] and parkings_with(pick, 3) == 0
    with pytest.raises(Refusal, match="has parked 3 times, and can is still not ahead"):
        parkings_with(park, 3)


def test_a_place_is_in_the_map():
    step = Subgoal(skill="place", object="can", position=(0.3, -1.55), yaw=1.0)
    (can,) = (item for item in in_map(stages_of(Request(steps=(step,)))[-1][1]) if item.name == "can")
    axis = to_matrix(can.pose)[:2, 0]
    assert (*can.pose.position[:2], math.atan2(axis[1], axis[0])) == pytest.approx((0.3, -1.55, 1.0), abs=0.001)


def test_what_follows_a_drive_is_planned_on_arrival():
    request = Request(instruction="go to the stool and move above the stool")
    stage = first_stage(TIAGO.robot, request, standing(TIAGO, objects=KITCHEN))
    assert [step.skill for step in stage.subgoals] == ["navigate_to"] and stage.later[0].skill == "move_above"


def test_it_does_not_park_behind_a_wall():
    shelf = thing("shelf", "box", (0.5, 1.2, 0.8), (2.0, 0.0, 0.4))
    back = thing("back", "box", (0.02, 1.2, 0.6), (1.76, 0.0, 1.1))
    can = CAN.but(pose=CAN.pose.but(position=(2.0, 0.0, 0.86)))
    plan = plan_of(TIAGO, standing(TIAGO, objects=[shelf, back, can]), "pick up the can")
    assert plan.chunks[-1].action.travel.goal[0] > 2.25


@pytest.mark.parametrize(("name", "code"), [("can", "unreachable"), ("island", "not_permitted")])
def test_it_does_not_drive_to_what_it_could_not_take(name, code):
    island = thing("island", "box", (2.0, 2.0, 0.8), (3.0, 0.0, 0.4))
    can = CAN.but(pose=CAN.pose.but(position=(3.0, 0.0, 0.86)))
    with pytest.raises(Refusal) as refused:
        plan_of(TIAGO, standing(TIAGO, objects=[island, can]), f"pick up the {name}")
    assert codes(refused.value.violations) == {code}


def with_the_can(snapshot, **changes):
    return snapshot.but(objects=tuple(i.but(**changes) if i.name == "can" else i for i in snapshot.objects))


def test_the_base_is_as_gentle_as_its_load_needs(fetch):
    carrying = fetch[2][1]
    assert gentle_share(TIAGO.kinematics, with_the_can(carrying, max_tilt=0.5)) == 1.0
    brimming = with_the_can(carrying, max_tilt=0.08)
    limits = VehicleFilter(TIAGO, ObstacleMap(TIAGO, brimming), brimming.robot.vehicle, 0.01)
    speed, turn, out = limits.speeds[0], limits.speeds[3], math.hypot(*brimming.held_object.pose.position[:2])
    sideways = math.hypot(limits.acceleration + turn**2 * out, speed * turn + limits.turn_acceleration * out)
    assert 0.02 < math.atan2(sideways, 9.81) < 0.08


@pytest.mark.parametrize(("tilt", "grip", "code"), [(0.03, 50.0, "unsupported"), (0.25, 4.0, "force_limit")])
def test_a_load_that_no_drive_would_spare_keeps_the_base_still(fetch, tilt, grip, code):
    carrying = with_robot(with_the_can(fetch[2][1], max_tilt=tilt), grip_force=grip)
    with pytest.raises(Refusal) as refused:
        plan_of(TIAGO, carrying, "go to 0, 0")
    assert codes(refused.value.violations) == {code}
    with pytest.raises(Refusal, match="slip or spill"):
        VehicleFilter(TIAGO, ObstacleMap(TIAGO, carrying), carrying.robot.vehicle, 0.01)


def test_what_was_seen_stays_where_it_is_in_the_map():
    def at(model, place, speed=0.0):
        vehicle = VehicleState(pose=to_pose(frame_at(np.array(place))), velocity=(speed, 0.0, 0.0, 0.0))
        positions = TIAGO.group.start_positions
        return model.snapshot(Reading(0, positions, 0.0 * positions, TIAGO.group.open_width, vehicle=vehicle), {})

    at(model := WorldModel(TIAGO, KITCHEN), (0.0, 0.0, 0.0, 0.0))
    model.occupancy.add(np.array([[1.0, 1.0, 0.9, 0.01]]))
    assert not model.in_doubt() and not at(model, (0.5, 0.0, 0.0, 0.0), speed=0.3).clutter
    (restarted := WorldModel(TIAGO, KITCHEN)).restore(model.beliefs(), model.occupancy.cloud)
    for each in (model, restarted):
        (seen,) = at(each, (1.4, 1.0, 0.0, math.pi / 2)).clutter
        assert np.reshape(seen.boxes, (2, 3)).mean(axis=0) == pytest.approx((0.0, 0.4, 0.9), abs=0.005)
        assert [item.name for item in each.in_doubt()] == ["can"]


def test_it_drives_to_the_next_thing_once_its_hand_will_be_free(fetch):
    jar = thing("jar", "cylinder", (0.1, 0.03), (-2.0, 0.0, 0.85), graspable=True)
    at_the_table = fetch[2][1].but(objects=(*fetch[2][1].objects, jar))
    stage = first_stage(TIAGO.robot, Request(instruction="put it on the table and pick up the jar"), at_the_table)
    assert [[step.skill for step in steps] for steps in (stage.subgoals, stage.later)] == [["place"], ["pick"]]


def test_a_grip_that_holds_only_at_rest_is_not_told_to_drive_more_slowly(fetch):
    grip = 1.001 * needed_grip(TIAGO.kinematics, carrying := fetch[2][1], 0.0)
    with pytest.raises(Refusal) as refused:
        plan_of(TIAGO, with_robot(carrying, grip_force=grip), "go to 0, 0")
    (violation,) = refused.value.violations
    assert (violation.code, violation.slow_by) == ("force_limit", None) and "as long" not in violation.message
