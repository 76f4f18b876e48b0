"""The travel filter in physics."""

import numpy as np
import pytest

from mcp_robot.contracts.control import Controller
from mcp_robot.controllers.rehearsal import admitted, rehearse
from mcp_robot.description.scene_file import SceneItem
from mcp_robot_twin.physics import PhysicsSimulation
from tests.harness.filter_fuzz.vehicles import KINDS, trial
from tests.support.core import bodies_of, scene_objects, thing
from tests.support.streaming import read
from tests.support.vehicles import hovering, lift, send, standing, steered, twist

BODIES = ["tiago", "quadrotor"]


@pytest.mark.long
@pytest.mark.parametrize("seed", range(len(KINDS)), ids=KINDS)
@pytest.mark.parametrize("name", BODIES)
def test_a_hostile_controller_stays_inside_clear_and_upright(name, seed):
    """The vehicles' benchmark runs 200 for each."""
    result = trial(name, seed)
    assert (result.referee.faults, result.stop_reason) == (set(), "max_duration")


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "seed", "fault"),
    [
        ("tiago", 1, "contact"),
        ("tiago", 8, "unstable"),
        ("tiago", 5, "fence"),
        ("quadrotor", 1, "contact"),
        ("quadrotor", 5, "fence"),
    ],
)
def test_without_the_filter_the_referee_objects(name, seed, fault):
    assert fault in trial(name, seed, filtered=False).referee.faults


@pytest.mark.parametrize("name", BODIES)
def test_it_stops_clear_of_a_wall_whenever_its_commands_end(name):
    bodies = bodies_of(name)
    objects = [
        *scene_objects(bodies, "empty"),
        thing("wall", "box", (0.1, 6, 8), (3.0 if bodies.robot.rotors else 1.5, 0, 3)),
    ]
    simulation = PhysicsSimulation(bodies.robot, [SceneItem(item) for item in objects])
    for last_tick in range(100, 241, 35):
        simulation.reset()
        if bodies.robot.rotors:
            lift(simulation, 2.0)
        loop = steered(bodies, simulation, Controller(code=twist(forward=9.0), interface="body_twist"), objects)
        for _ in range(last_tick):
            send(simulation, loop.tick(read(simulation)))
        assert simulation.vehicle.truth().velocity[0] > 0.1
        simulation.advance(2_000_000_000)
        state = simulation.vehicle.truth()
        assert simulation.peak_force("wall") == 0.0 and abs(state.velocity[0]) < 0.1
        assert state.mode == ("AUTO.LOITER" if bodies.robot.rotors else "")


def test_a_gentle_controller_in_the_open_is_left_alone_and_an_outstretched_arm_slows_it():
    def clamps(bodies, snapshot, forward):
        controller = Controller(code=twist(forward=forward), interface="body_twist")
        rehearsal = rehearse(bodies, snapshot, admitted(bodies, snapshot, controller))
        assert not rehearsal.violations
        return {clamp.cause: clamp.ticks for clamp in rehearsal.clamps}, np.subtract(
            rehearsal.tool_highest, rehearsal.tool_lowest
        )

    tiago, drone = map(bodies_of, BODIES)
    causes, travel = clamps(drone, hovering(drone, (0, 0, 2, np.pi / 2)), 0.5)
    assert causes == {"acceleration": 49} and travel == pytest.approx([0, 1.375, 0], abs=0.01)
    tucked, extended = (clamps(tiago, standing(tiago, posture=posture), -0.7) for posture in ("tucked", "extended"))
    assert set(tucked[0]) == {"acceleration"} and set(extended[0]) == {"stability"}
    assert extended[1][0] < tucked[1][0] / 1.5
