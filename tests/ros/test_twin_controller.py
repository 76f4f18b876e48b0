"""The twin's controllers are as awkward as the real ones."""

import numpy as np
import pytest

from mcp_robot.contracts.calls import InjectFault
from mcp_robot.description.scene_file import load_scene
from mcp_robot_control.trajectory_controller import ArmGoal, TrajectoryController, TrajectoryPoint
from mcp_robot_twin.model import build_model
from mcp_robot_twin.physics import PhysicsSimulation
from tests.support.core import CONFIG, READY, bodies_of

NONE, ZERO = np.array([]), np.zeros(2)


def point(time, positions, velocities=ZERO, accelerations=NONE):
    return TrajectoryPoint(time, np.array(positions, dtype=float), np.array(velocities, dtype=float), accelerations)


def started(points, names=("a", "b"), path_tolerance=ZERO):
    controller, goal = TrajectoryController(("a", "b")), ArmGoal(list(names), points, path_tolerance, ZERO)
    controller.start(goal, ZERO, ZERO)
    return controller, goal


@pytest.mark.parametrize(
    ("names", "points", "rejected"),
    [
        (["a"], [point(1, [0])], True),
        (["a", "b"], [], True),
        (["a", "b"], [point(1, [0, 0], [0.1, 0])], True),
        (["a", "b"], [point(1, [0, 0]), point(1, [0, 0])], True),
        (["a", "b"], [point(1, [0, 0], [0])], True),
        (["b", "a"], [point(0.001, [99, np.nan])], False),
    ],
)
def test_it_checks_shape_but_not_sense(names, points, rejected):
    assert bool(TrajectoryController(("a", "b")).rejection(names, points)) == rejected


def test_names_come_in_any_order_and_positions_alone_give_straight_lines():
    controller, _ = started([point(1, [2, 4], NONE)], names=("b", "a"))
    assert controller.update(0.25, ZERO, ZERO)[:2].tolist() == [[1, 0.5], [4, 2]]


def test_a_first_point_at_time_zero_is_a_step():
    controller, _ = started([point(0, [1, 1]), point(1, [1, 1])])
    assert controller.update(0.002, ZERO, ZERO)[0].tolist() == [1, 1]


@pytest.mark.parametrize(("tolerance", "ending"), [(ZERO, ("succeeded", 0)), (ZERO + 0.1, ("aborted", -4))])
def test_a_blocked_arm_succeeds_unless_the_goal_sets_a_tolerance(tolerance, ending):
    controller, goal = started([point(1, [1, 1])], path_tolerance=tolerance)
    for _ in range(12):
        controller.update(0.1, ZERO, ZERO)
    assert (goal.ending.status, goal.ending.code) == ending


@pytest.mark.parametrize(("starts_in", "position"), [(-0.5, 0.5), (1.0, 0.0)])
def test_a_past_stamp_jumps_ahead_and_a_future_one_starts_from_where_it_is(starts_in, position):
    controller, points = TrajectoryController(("a", "b")), [point(0, [0, 0], NONE), point(1, [1, 1], NONE)]
    controller.start(ArmGoal(["a", "b"], points, ZERO, ZERO, starts_in=starts_in), ZERO, ZERO)
    assert controller.update(1e-9, ZERO, ZERO)[0] == pytest.approx([position] * 2)
    assert controller.rejection(["a", "b"], points, starts_in=-1.1)


def test_a_new_goal_aborts_the_old_one():
    controller, goal = started([point(1, [1, 1])])
    controller.start(ArmGoal(["a", "b"], [point(1, [0, 0])], ZERO, ZERO), ZERO, ZERO)
    assert (goal.ending.status, goal.ending.code) == ("aborted", -1)


def test_nothing_in_the_model_can_weld_an_object_to_the_hand():
    robot = bodies_of().robot
    model = build_model(robot, load_scene(CONFIG / "scenes" / "tabletop.yaml", robot))
    assert [
        (model.joint(a).name, model.joint(b).name) for a, b in zip(model.eq_obj1id, model.eq_obj2id, strict=True)
    ] == [("panda_finger_joint2", "panda_finger_joint1")]


def test_the_streaming_controller_checks_only_shape_and_its_last_command_stands():
    robot = bodies_of().robot
    simulation = PhysicsSimulation(robot, ())
    simulation.reset()
    simulation.arm().stream(READY + 1.0)
    simulation.arm().switch(trajectories=False, stream=True)
    assert simulation.arm().trajectory_controller.rejection(list(robot.group().joint_names), [point(1, READY, NONE)])
    for command in (READY + 0.001, READY * np.nan):
        simulation.arm().stream(command)
    simulation.advance(500_000_000)
    assert simulation.arm().state()[0] == pytest.approx(READY + 0.001, abs=1e-6)
    simulation.arm().stream(READY[:6])
    assert not simulation.arm().stream_controller.active
    simulation.arm().switch(trajectories=True, stream=False)
    simulation.advance(100_000_000)
    assert simulation.arm().state()[0] == pytest.approx(READY + 0.001, abs=1e-6)


@pytest.mark.parametrize("starts_in", [-0.5, -0.999])
def test_no_command_is_written_in_the_cycle_that_violates_a_path_tolerance(starts_in):
    controller, points = TrajectoryController(("a", "b")), [point(0, [0, 0], NONE), point(1, [1, 1], NONE)]
    controller.reset(ZERO + 0.02)
    controller.start(goal := ArmGoal(["a", "b"], points, ZERO + 0.1, ZERO, starts_in=starts_in), ZERO, ZERO)
    assert [controller.update(0.002, ZERO, ZERO)[0].tolist() for _ in range(2)] == [[0.02, 0.02], [0.0, 0.0]]
    assert (goal.ending.status, goal.ending.code) == ("aborted", -4)


@pytest.mark.parametrize("activated_meanwhile", [False, True])
def test_after_a_jog_the_arm_drives_back_only_if_its_controller_was_activated_during_the_stop(activated_meanwhile):
    simulation = PhysicsSimulation(bodies_of().robot, ())
    simulation.reset()
    simulation.faults.arm(InjectFault(fault="program_stop", joint="panda_joint1", seconds=0.1, size=0.1))
    simulation.advance(50_000_000)
    assert not simulation.arm().trajectory_controller.active
    if activated_meanwhile:
        simulation.arm().switch(trajectories=True, stream=False)
    simulation.advance(600_000_000)
    assert (jogged := simulation.arm().state()[0][0]) > 0.1
    simulation.faults.clear()
    simulation.advance(600_000_000)
    assert simulation.arm().trajectory_controller.active
    assert simulation.arm().state()[0][0] == pytest.approx(0.0 if activated_meanwhile else jogged, abs=1e-3)


@pytest.mark.parametrize("name", ["cube", "bin"])
def test_an_object_is_moved_once_and_is_back_after_a_reset(name):
    robot = bodies_of().robot
    simulation = PhysicsSimulation(robot, load_scene(CONFIG / "scenes" / "tabletop.yaml", robot))
    simulation.reset()
    start = simulation.object_pose(name).position
    simulation.faults.arm(InjectFault(fault="moved_object", joint=name, size=0.1))
    simulation.arm().switch(trajectories=False, stream=True)
    simulation.advance(20_000_000)
    assert simulation.object_pose(name).position == pytest.approx(np.add(start, (0.0, 0.1, 0.0)), abs=1e-4)
    simulation.reset()
    assert simulation.object_pose(name).position == pytest.approx(start, abs=1e-6)
