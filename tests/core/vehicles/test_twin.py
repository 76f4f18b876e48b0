"""The twin's autopilot has PX4's rules, and the balance that is predicted is the one that MuJoCo finds."""

import numpy as np
import pytest

from mcp_robot.model.vehicles import mobile_base_zmp
from mcp_robot_twin.physics import PhysicsSimulation
from tests.harness.filter_fuzz.vehicles import Referee
from tests.support.core import bodies_of
from tests.support.streaming import items_of
from tests.support.vehicles import lift, send

ON_THE_GROUND = np.zeros(11)


def twin_of(name, positions=None):
    bodies = bodies_of(name)
    simulation = PhysicsSimulation(bodies.robot, items_of(bodies, "empty"))
    simulation.reset(positions)
    return simulation


@pytest.mark.parametrize(("ticks", "mode"), [(0, "POSCTL"), (50, "POSCTL"), (100, "OFFBOARD")])
def test_offboard_mode_needs_a_second_of_setpoints_first(ticks, mode):
    drone = twin_of("quadrotor")
    for tick in range(ticks + 30):
        if tick == ticks:
            drone.vehicle.ask_for("OFFBOARD")
        send(drone, ON_THE_GROUND)
    assert drone.vehicle.truth().mode == mode


def test_without_setpoints_it_holds_and_it_stops_its_motors_only_once_it_has_landed():
    lift(drone := twin_of("quadrotor"), 1.5)
    drone.advance(400_000_000)
    assert drone.vehicle.truth().mode == "OFFBOARD" and drone.vehicle.position[2] == pytest.approx(1.5, abs=0.02)
    drone.advance(600_000_000)
    assert drone.vehicle.truth().mode == "AUTO.LOITER" and drone.vehicle.position[2] == pytest.approx(1.5, abs=0.02)
    drone.vehicle.ask_for("AUTO.LAND")
    drone.advance(600_000_000)
    assert (drone.vehicle.truth().mode, drone.vehicle.truth().motors_on) == ("AUTO.LAND", True)
    drone.advance(6_000_000_000)
    assert not drone.vehicle.truth().motors_on and drone.vehicle.position[2] == pytest.approx(0.0, abs=0.005)


def test_only_thrust_holds_it_up():
    lift(drone := twin_of("quadrotor"), 5.0)
    drone.vehicle.autopilot.arm(drone.vehicle.now, False)
    drone.advance(500_000_000)
    assert drone.vehicle.truth().velocity[2] == pytest.approx(-4.9, abs=0.3)


@pytest.mark.parametrize(("speeding", "turning"), [(0.0, 0.0), (-0.6, 0.0), (0.6, 0.0), (-0.4, 1.0), (0.5, -1.0)])
def test_the_predicted_score_is_that_of_mujocos_contact_forces(speeding, turning):
    bodies = bodies_of("tiago")
    robot, posture = bodies.robot, np.array(bodies.group.named_targets["extended"])
    base = twin_of("tiago", posture)
    referee = Referee(base, robot.vehicle.fence, np.inf, robot.stance.support_polygon)
    x = bodies.group.coordinates(posture, bodies.group.open_width)[None]
    found, predicted = [], []
    for time in np.arange(1, 101) / 100:
        send(base, np.array([speeding * time, 0.0, 0.0, turning * time]), lambda: found.append(referee.balance()))
        motion = np.array([speeding * time, turning * time, speeding, turning])
        predicted.append(
            mobile_base_zmp.scores(bodies.kinematics, bodies.kinematics.inertias, (x, 0 * x, 0 * x), motion)[0]
        )
    assert np.mean(found[250:]) == pytest.approx(np.mean(predicted[50:]), abs=0.005)
