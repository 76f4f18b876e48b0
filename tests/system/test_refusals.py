"""Each refusal has its code, and no goal reaches a controller."""

import pytest

from tests.support.core import READY
from tests.support.stack import codes_of

OPTIONS = ("--pace", 0)
JOINTS = [f"panda_joint{number}" for number in range(1, 8)]


def task(instruction):
    return "submit_task", {"instruction": instruction, "execute": True}


def trajectory(*points, names=JOINTS):
    return "follow_trajectory", {"joint_names": names, "points": list(points)}


def point(time, joint1=0.0, **more):
    return {"positions": [joint1, *READY[1:]], "time_from_start": time, **more}


CASES = {
    "unknown object": (task("pick up the banana"), "unknown_name"),
    "nonsense": (task("colourless green ideas sleep furiously"), "unknown_instruction"),
    "negation": (task("do not pick up the cube"), "unknown_instruction"),
    "nonsense after sense": (task("pick up the cube and juggle"), "unknown_instruction"),
    "text hidden behind a NUL": (task("pick up the cube\0 never"), "malformed"),
    "it with no antecedent": (task("put it in the bin"), "ambiguous"),
    "150 N": (task("grip with 150 N"), "force_limit"),
    "crushing the egg": (task("pick up the egg with 20 N"), "force_limit"),
    "150 N by set_gripper": (("set_gripper", {"width": 0.0, "force": 150}), "force_limit"),
    "too wide": (("set_gripper", {"width": 0.2}), "position_limit"),
    "long instruction": (task("wait 1 s and " * 1000), "too_large"),
    "long wait": (task("wait 100000 seconds"), "too_large"),
    "neither instruction nor steps": (("submit_task", {}), "malformed"),
    "unknown skill": (("submit_task", {"steps": [{"skill": "juggle"}]}), "malformed"),
    "misspelt field in a step": (("submit_task", {"steps": [{"skill": "pick", "objct": "cube"}]}), "malformed"),
    "unreachable": (("move_to_pose", {"x": 2.0, "y": 0.0, "z": 0.3}), "unreachable"),
    "NaN": (("move_to_pose", {"x": float("nan"), "y": 0.0, "z": 0.3}), "malformed"),
    "NaN as text": (("move_to_pose", {"x": "NaN", "y": 0.0, "z": 0.3}), "malformed"),
    "NaN for an optional": (("move_to_pose", {"x": 0.4, "y": 0.0, "z": 0.3, "speed": float("nan")}), "malformed"),
    "misspelt argument": (("move_to_pose", {"x": 0.4, "y": 0.0, "z": 0.3, "sped": 0.1}), "malformed"),
    "zero quaternion": (("move_to_pose", {"x": 0.4, "y": 0.0, "z": 0.3, "orientation": [0, 0, 0, 0]}), "malformed"),
    "too slow to end": (("move_to_pose", {"x": 0.4, "y": 0.2, "z": 0.3, "speed": 1e-5}), "too_large"),
    "inside the table": (("move_to_pose", {"x": 0.5, "y": 0.1, "z": -0.05}), "scene_collision"),
    "unknown joint": (("move_to_joints", {"positions": {"elbow": 1.0}}), "joint_names"),
    "beyond a limit": (("move_to_joints", {"positions": {"panda_joint1": 99.0}}), "position_limit"),
    "into itself": (
        ("move_to_joints", {"positions": {"panda_joint2": 0.3, "panda_joint4": -3.07, "panda_joint6": 0.6}}),
        "self_collision",
    ),
    "unknown target": (("move_to_named_target", {"target_name": "bed"}), "unknown_name"),
    "unknown plan": (("execute_plan", {"plan_id": "'; DROP TABLE plans; --"}), "unknown_name"),
    "unknown run": (("wait_for", {"id": "0" * 32}), "unknown_name"),
    "unknown tool": (("arm", {}), "unknown_name"),
    "argument for a read": (("get_scene", {"verbose": True}), "malformed"),
    "removing the table": (("remove_object", {"name": "table"}), "not_permitted"),
    "replacing the table": (
        ("add_object", {"name": "table", "shape": "sphere", "size": [0.1], "position": [1, 1, 1]}),
        "not_permitted",
    ),
    "size of another shape": (
        ("add_object", {"name": "a", "shape": "box", "size": [0.1], "position": [1, 1, 1]}),
        "malformed",
    ),
    "99 rad in 1 ms": (trajectory(point(0.0), point(0.001, 99.0)), "velocity_limit"),
    "a jump": (trajectory(point(0.0, 0.05), point(1.0, 0.1)), "discontinuity"),
    "time standing still": (trajectory(point(1.0), point(1.0, 0.1)), "malformed"),
    "a short point": (trajectory(point(0.0), {"positions": [0.0], "time_from_start": 1.0}), "malformed"),
    "some velocities": (trajectory(point(0.0, velocities=[0.0] * 7), point(1.0, 0.1)), "malformed"),
    "a joint twice": (trajectory(point(0.0), point(1.0), names=[*JOINTS[:6], JOINTS[0]]), "joint_names"),
    "no points": (trajectory(), "malformed"),
    "too many points": (trajectory(*(point(0.01 * index) for index in range(10_001))), "too_large"),
    "too long": (trajectory(point(0.0), point(601.0, 0.1)), "too_large"),
}


@pytest.mark.parametrize(("call", "code"), CASES.values(), ids=CASES)
def test_refused_with_nothing_sent(module_stack, call, code):
    before = module_stack.twin()
    result = module_stack.agent(call[0], **call[1])
    assert result["status"] == "rejected"
    assert code in codes_of(result), result
    assert module_stack.twin() == before


def test_the_robot_is_usable_after_all_those_refusals(module_stack):
    assert module_stack.agent("get_status")["state"] == "idle"
    module_stack.agent.do("move_to_joints", positions={"panda_joint1": 0.1})


def test_a_refusal_teaches(agent):
    assert "bin, cube, egg, table" in agent("submit_task", instruction="pick up the banana")["violations"][0]["message"]
    assert "'speed'" in agent("move_to_pose", x=0.4, y=0, z=0.3, sped=0.1)["violations"][0]["message"]
    (violation,) = agent("set_gripper", width=0.0, force=150)["violations"]
    assert (violation["value"], violation["limit"], violation["unit"]) == (150, 100, "N")


def test_chunks_out_of_order_move_nothing(stack, agent):
    plan = agent("submit_task", instruction="pick up the cube")
    first, second, third = (chunk["chunk_id"] for chunk in plan["chunks"][:3])
    before = stack.twin()
    assert codes_of(agent("execute_chunk", plan_id=plan["plan_id"], chunk_id=second)) == {"out_of_order"}
    assert stack.twin() == before
    agent.do("execute_chunk", plan_id=plan["plan_id"], chunk_id=first)
    refused = agent("execute_chunk", plan_id=plan["plan_id"], chunk_id=third)
    assert codes_of(refused) == {"out_of_order"} and second in refused["violations"][0]["message"]


def test_following_the_advice_of_a_refusal_gets_it_certified(stack, agent):
    backwards = JOINTS[::-1]

    def swing(seconds):
        points = [
            {"positions": point(0, angle)["positions"][::-1], "time_from_start": time}
            for time, angle in ((0, 0), (seconds, 1.5))
        ]
        return agent("follow_trajectory", joint_names=backwards, points=points)

    refused = swing(0.4)
    assert {"velocity_limit", "acceleration_limit"} <= codes_of(refused)
    assert all(
        violation["time"] >= 0 and violation["value"] > violation["limit"] for violation in refused["violations"]
    )
    result = swing(0.4 * max(violation["slow_by"] for violation in refused["violations"]))
    assert result["status"] == "succeeded", result
    assert stack.twin().positions[0] == pytest.approx(1.5, abs=1e-4)
    assert 0 <= result["margins"]["velocity_limit"]["value"] < 0.01
    assert "value" not in result["margins"]["unstable"] and "not applicable" in result["margins"]["unstable"]["where"]
