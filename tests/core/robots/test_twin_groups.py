"""The twin simulates each arm with its own controllers, hand and sensors, and a fault hits the right one."""

import numpy as np
import pytest

from mcp_robot.contracts.calls import InjectFault
from mcp_robot.description.collision_loader import load_collision_model
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.description.scene_file import load_scene
from mcp_robot_twin.physics import PhysicsSimulation
from tests.support.core import READY, bodies_of, plan_of
from tests.support.one_chunk import ChunkRig
from tests.support.streaming import items_of
from tests.support.two_arms import write_two_arms

_TURN = np.eye(7)[0] * 0.1


@pytest.fixture(scope="module")
def profile(tmp_path_factory):
    return write_two_arms(tmp_path_factory.mktemp("two_arms"))


@pytest.fixture
def simulation(profile):
    simulation = PhysicsSimulation(LoadedRobot(profile), ())
    simulation.reset()
    return simulation


def turn(simulation, *groups):
    """Streams a slow turn of the first joint to those arms. Returns how far the left and the right one have turned."""
    for group in groups:
        simulation.arm(group).switch(trajectories=False, stream=True)
    for share in np.minimum(np.arange(60) / 40, 1.0):
        for group in groups:
            simulation.arm(group).stream(READY + share * _TURN)
        simulation.advance(10_000_000)
    return pytest.approx([arm.state()[0][0] for arm in simulation.arms], abs=2e-3)


@pytest.mark.parametrize("exact", [False, True])
def test_each_hand_keeps_what_it_has_picked(profile, exact):
    robot = LoadedRobot(profile, exact)
    twin = ChunkRig(robot, load_collision_model(robot), load_scene(profile.with_name("scene.yaml"), robot))
    for group, name, idle in (("right", "cube", "left"), ("left", "egg", "right")):
        standing = twin.simulation.arm(idle).state()[0]
        for chunk in plan_of(twin.bodies, twin.snapshot(), {"skill": "pick", "object": name, "group": group}).chunks:
            assert twin.run(chunk).status == "succeeded"
        assert twin.simulation.arm(idle).state()[0] == pytest.approx(standing, abs=1e-4)
    assert [state.held for state in twin.snapshot().states] == ["egg", "cube"]
    assert all(twin.simulation.object_pose(name).position[2] > 0.06 for name in ("cube", "egg"))


@pytest.mark.parametrize(("joint", "pushed"), [(None, [0.0, 30.0]), ("left_joint3", [30.0, 0.0])])
def test_a_fault_hits_the_arm_of_its_joint_or_else_the_one_that_moves(simulation, joint, pushed):
    simulation.faults.arm(InjectFault(fault="bump", joint=joint))
    turn(simulation, "right")
    felt = [np.linalg.norm(simulation.wrench(arm)[:3]) for arm in simulation.arms]
    assert felt == pytest.approx(pushed, abs=0.1)


def test_a_blocked_joint_leaves_the_other_arm_free(simulation):
    simulation.faults.arm(InjectFault(fault="blocked_joint", joint="right_joint1"))
    assert turn(simulation, "left", "right") == [0.1, 0.0]


def test_a_stop_halts_every_arm(simulation):
    simulation.faults.arm(InjectFault(fault="estop"))
    assert turn(simulation, "right") == [0.0, 0.0]
    assert turn(simulation, "left") == [0.0, 0.0]
    simulation.faults.arm(InjectFault(fault="program_stop"))
    simulation.advance(50_000_000)
    assert not any(arm.stream_controller.active or arm.trajectory_controller.active for arm in simulation.arms)


def test_a_humanoid_starts_with_both_arms_in_place():
    bodies = bodies_of("talos_dual")
    simulation = PhysicsSimulation(bodies.robot, items_of(bodies, "empty"))
    simulation.reset()
    for arm in simulation.arms:
        assert arm.state()[0] == pytest.approx(arm.group.start_positions, abs=1e-3)
