"""Runs of a robot with two arms: what their results name, and what is recorded, drawn and replayed."""

import numpy as np
import pytest

from mcp_robot.controllers.examples import examples_for
from tests.support.checkpoints import Variant
from tests.support.core import bodies_of
from tests.support.episodes import episode_of, messages_of
from tests.support.stack import codes_of, running
from tests.support.two_arms import write_two_arms
from tests.system.test_history import Page

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("two_arms")
    with running(folder / "home", "--robot", write_two_arms(folder), "--pace", 0) as stack:
        yield stack


def test_a_run_is_of_the_groups_that_it_commanded(stack, agent):
    refused = agent("move_to_named_target", target_name="ready")
    assert codes_of(refused) == {"ambiguous"} and "state" not in refused
    turn = agent.do("move_to_joints", positions={"right_joint1": -0.3})
    assert turn["state"]["group"] == "right" and turn["chunks"][0]["summary"].startswith("right: ")
    steps = [{"skill": "wait", "seconds": 0.1}, {"skill": "go_to", "target": "ready", "group": "right"}]
    back = episode_of(agent, agent.do("submit_task", steps=steps, execute=True))
    assert back["groups"] == ["right"] and back["goal"][1] == pytest.approx(-0.35, abs=1e-3)
    assert messages_of(back, "/wrench/right") and messages_of(back, "/wrench/left")

    agent.do("move_to_joints", positions={"left_joint1": 0.2})
    agent.do("move_to_joints", positions={"right_joint1": -0.2})
    both = agent.do("stabilize")
    assert episode_of(agent, both)["groups"] == ["left", "right"]
    charts = Page(stack, both["id"]).charts
    assert len(charts["left_joint1, rad"]) == len(charts["right_joint1, rad"]) == 2


def test_plans_and_controllers_of_the_second_group_replay(stack, agent):
    agent.do("submit_task", instruction="close the gripper and open the gripper", group="right", execute=True)
    sine = examples_for(bodies_of().group)["sine"]
    arguments = {"code": sine.code, "interface": sine.interface, "parameters": list(sine.parameters)}
    run = agent("deploy_controller", **arguments, group="right", max_duration=0.5, wait=60)
    assert (run["stop_reason"], run["state"]["group"]) == ("max_duration", "right"), run
    assert "right_joint1" in run["rehearsal"]["joint_ranges"] and episode_of(agent, run)["groups"] == ["right"]
    replayed = stack.operator("replay")
    assert replayed.returncode == 0 and "skipped" not in replayed.stdout.replace("0 skipped", ""), replayed.stdout


def test_a_policy_drives_only_the_group_that_it_was_trained_for(agent, untrained, tmp_path):
    def of_the_right_arm(info):
        for feature in info["features"].values():
            feature["names"] = [name.replace("panda", "right") for name in feature["names"]]

    posture = np.append(bodies_of().group.start_positions - 0.3 * np.eye(7)[0], 0.04)
    policy = str(Variant(untrained, tmp_path).always(posture).dataset(of_the_right_arm).folder)
    goal = (bodies_of().kinematics.tool_at(posture[:7])[:3, 3] - [0.0, 0.35, 0.0]).tolist()
    assert agent("check_policy", policy=policy, group="right")["fits"]
    assert codes_of(agent("run_policy", policy=policy, goal=goal)) == {"ambiguous"}
    assert codes_of(agent("run_policy", policy=policy, goal=goal, group="left")) == {"policy_mismatch"}
    run = agent.do("run_policy", policy=policy, goal=goal, group="right")
    assert (run["stop_reason"], run["state"]["group"]) == ("goal_reached", "right")
