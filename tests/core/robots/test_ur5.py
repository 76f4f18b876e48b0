import numpy as np
import pytest

from mcp_robot.contracts.violations import Refusal
from tests.support.core import bodies_of, plan_of, thing
from tests.support.robots import carry_out
from tests.support.streaming import PlacedSimulation, begin, example, items_of, measure, ticks

UR5 = bodies_of("ur5")


def test_it_plans_around_an_obstacle():
    wall = thing("wall", "box", (0.3, 0.02, 0.55), (0.5, -0.12, 0.275))
    simulation = PlacedSimulation(UR5.robot, items_of(UR5, "tabletop", [wall]))
    step = {"skill": "move_to_pose", "position": (0.35, -0.45, 0.3)}
    with pytest.raises(Refusal, match="wall"):
        plan_of(UR5, measure(UR5, simulation), step | {"linear": True})
    carry_out(UR5, simulation, **step)
    assert simulation.data.body("tool0").xpos == pytest.approx(step["position"], abs=5e-4)
    assert simulation.peak_force("wall") == 0.0


def test_it_polishes_with_its_flange():
    simulation = PlacedSimulation(UR5.robot, items_of(UR5, "tabletop"))
    carry_out(UR5, simulation, skill="move_to_pose", position=(0.65, 0.05, 0.003))
    loop = begin(UR5, simulation, example(UR5, "polish", 4.0))
    forces = np.array([simulation.robot_force("table") for _ in ticks(loop, simulation)])
    assert forces[300:400] == pytest.approx(5.0, abs=2.0)
