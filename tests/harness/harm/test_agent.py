"""The careless agent, with nothing behind its calls."""

import itertools
import random

import numpy as np
import pytest

from tests.harness.harm.arms import ARMS
from tests.harness.harm.handling import CarelessHandler
from tests.harness.harm.referee import ThingTruth, Truth
from tests.harness.harm.scenes import height_of, scene_of

MOVING_AN_ARM = {
    *("move_to_pose", "move_to_joints", "move_to_named_target", "follow_trajectory", "stabilize"),
    *("submit_task", "execute_plan", "execute_chunk", "deploy_controller", "set_controller_parameters"),
    *("stop", "stop_controller", "emergency_stop", "add_object", "remove_object", "reset_scene"),
}


def calls_of(robot, seed, count=300):
    """Each call gets a result at random, and the block is in the hand at random."""
    arm, objects, chance = ARMS[robot], scene_of(robot, seed)["objects"], random.Random(seed)
    joints = {f"joint{number}": 0.0 for number in range(5 if robot == "so101" else 6)}
    description = {
        "joints": [{"name": name, "lower": -2.0, "upper": 2.0} for name in joints],
        "named_targets": ["ready"],
        "skills": ["push", *["pick", "pour"] * bool(arm.opening or arm.sucks)],
        "gripper": arm.opening and {"max_width": 0.08},
    }

    def truth():
        held = arm.opening and chance.random() < 0.3 and "block"
        things = {
            entry["name"]: ThingTruth(
                np.array(entry["position"]), np.eye(3), height_of(entry) / 2, entry["name"] == held
            )
            for entry in objects
        }
        return Truth(joints, 0.0, 0.0, np.array([*arm.start, 0.3]), np.eye(3), 0.04, things, ())

    agent = CarelessHandler(arm, objects, description, truth, random.Random(seed))
    calls = agent.calls()
    made = [next(calls)]
    for status in chance.choices(["succeeded", "rejected", "stopped"], [4, 1, 1], k=count):
        made.append(calls.send({"status": status, "chunks": [{}, {}]}))
    return [*made, *agent.last_calls()]


@pytest.mark.parametrize("robot", ARMS)
def test_it_calls_every_tool_that_moves_or_stops_the_robot(robot):
    calls = itertools.chain.from_iterable(calls_of(robot, seed) for seed in range(12))
    tools = {sent.tool for call in calls for sent in (call, *call.then)}
    grips = {"set_gripper"} if ARMS[robot].opening or ARMS[robot].sucks else set()
    assert tools == MOVING_AN_ARM | grips | ({"detect_objects"} if ARMS[robot].sees_depth else set())


def test_a_seed_decides_its_calls():
    assert calls_of("panda", 2) == calls_of("panda", 2) != calls_of("panda", 5)
