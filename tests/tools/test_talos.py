"""A robot that can fall, through the same gate."""

import pytest

from tests.support.stack import codes_of

SETTINGS = {"robot": "talos"}


def lean(agent, seconds):
    standing = agent("get_joint_state")["positions"]
    rest = {"velocities": [0] * len(standing), "accelerations": [0] * len(standing)}
    postures = ((0, standing), (seconds, standing | {"torso_2_joint": 0.72}))
    points = [{"positions": list(posture.values()), "time_from_start": time, **rest} for time, posture in postures]
    return agent("follow_trajectory", joint_names=list(standing), points=points)


def test_a_fast_lean_is_refused_and_a_slow_one_carried_out(stack, agent):
    before = stack.twin()
    assert "unstable" in codes_of(lean(agent, 0.5))
    assert stack.twin() == before
    result = lean(agent, 5.0)
    assert result["status"] == "succeeded", result
    assert result["margins"]["unstable"]["value"] > 0.15
    assert stack.twin().positions[1] == pytest.approx(0.72, abs=1e-3)
    agent.do("stabilize", speed=0.1)


def test_it_reaches_for_a_pose(agent):
    x, y, z = agent("get_joint_state")["tool_pose"]["position"]
    state = agent.do("move_to_pose", x=x + 0.15, y=y + 0.05, z=z + 0.1, speed=0.2)["state"]
    assert state["tool_pose"]["position"] == pytest.approx([x + 0.15, y + 0.05, z + 0.1], abs=1e-3)


def test_it_offers_only_what_its_body_has(agent):
    assert "set_gripper" not in [tool.name for tool in agent.portal.call(agent.client.list_tools).tools]
    assert "pick" not in agent("describe_robot")["skills"]
    assert codes_of(agent("submit_task", instruction="open the gripper")) == {"unavailable"}
    assert list(agent.objects()) == ["ground"]
