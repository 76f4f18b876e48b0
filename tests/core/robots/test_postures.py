"""Which posture the arm takes for a pose, and which poses count as reached."""

import numpy as np
import pytest

from mcp_robot.model.geometry.transforms import to_matrix, to_pose
from mcp_robot.planning.motion_planning.ik import InverseKinematics
from tests.support.core import after_tasks, bodies_of, snapshot_of


@pytest.mark.parametrize("sign", [1, -1])
def test_a_wrist_at_the_end_of_its_range_unwinds_and_the_arm_does_not_flip(sign):
    bodies, arm = bodies_of("ur5"), [0.0, -1.57, 1.57, -1.57, -1.57]
    goal = to_pose(bodies.kinematics.tool_at([*arm, sign * 6.5]))
    step = {"skill": "move_to_pose", "position": goal.position, "orientation": goal.orientation}
    there = after_tasks(bodies, snapshot_of(bodies, positions=[*arm, sign * 6.1]), step)
    assert there.robot.positions == pytest.approx([*arm, sign * (6.5 - 2 * np.pi)], abs=1e-4)


@pytest.mark.parametrize(("name", "stretched"), [("ur5", {2: 0.0}), ("panda", {3: -0.467}), ("so101", {2: -1.29})])
def test_a_pose_at_the_edge_is_reached_as_our_own_results_round_it(name, stretched):
    robot, rng = (bodies := bodies_of(name)).robot, np.random.default_rng(0)
    for number in range(40):
        positions = rng.uniform(np.maximum(robot.group().lower, -3.0), np.minimum(robot.group().upper, 3.0))
        at_limits = {
            j: rng.choice([robot.group().lower[j], robot.group().upper[j]])
            for j in rng.integers(len(positions), size=3)
        }
        for joint, position in (at_limits if number % 2 else stretched).items():
            positions[joint] = position
        pose = to_pose(bodies.kinematics.tool_at(positions))
        goal = to_matrix(pose.but(**{key: tuple(np.round(value, 6).tolist()) for key, value in pose}))
        found = next(InverseKinematics(bodies.kinematics, goal).solutions(robot.group().start_positions, rng))
        assert np.linalg.norm(bodies.kinematics.tool_at(found)[:3, 3] - goal[:3, 3]) <= 1e-5
