import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcp_robot.contracts.planning import Request, Subgoal
from mcp_robot.contracts.violations import Refusal
from mcp_robot.planning.decomposer import decompose
from tests.support.core import bodies_of, codes, scene_objects, snapshot_of, thing

PICK = {"skill": "pick", "object": "cube"}
IN_BIN = {"skill": "place", "object": "cube", "relation": "in", "target": "bin"}


def read(instruction, extra=(), held=None):
    bodies = bodies_of()
    objects = [*scene_objects(bodies), *(thing(name, "sphere", (0.01,), (1, 1, 1)) for name in extra)]
    subgoals = decompose(bodies.robot, Request(instruction=instruction), snapshot_of(bodies, objects, held=held))
    return [subgoal.model_dump(exclude_defaults=True) for subgoal in subgoals]


def refused(instruction, **scene):
    with pytest.raises(Refusal) as raised:
        read(instruction, **scene)
    return raised.value.violations[0]


@pytest.mark.parametrize(
    "instruction",
    [
        "pick up the cube and put it in the bin",
        "PICK UP THE CUBE, THEN PUT IT IN THE BIN!",
        "Please pick the cube up. Place it into the bin.",
        "  grab   cube;\r\nput it inside the “bin”  ",
        "Can you put the cube in the bin?",
        "First take the cube and then, finally, drop it in the bin, please",
        "move the cube into the bin",
    ],
)
def test_the_main_job_however_it_is_written(instruction):
    assert read(instruction) == [PICK, IN_BIN]


@pytest.mark.parametrize(
    ("instruction", "subgoals"),
    [
        ("put the cube on top of the table", [PICK, IN_BIN | {"relation": "on", "target": "table"}]),
        ("place the cube next to the egg", [PICK, IN_BIN | {"relation": "next_to", "target": "egg"}]),
        ("pick up the cube and put it down", [PICK, {"skill": "place", "object": "cube"}]),
        ("pick up the cube with 12.5 newtons", [PICK | {"force": 12.5}]),
        ("move above the cube and pick it up", [{"skill": "move_above", "target": "cube"}, PICK]),
        (
            "pick up the cube, move above the bin, put it in the bin",
            [PICK, {"skill": "move_above", "target": "bin"}, IN_BIN],
        ),
        ("hover 25 mm over the egg", [{"skill": "move_above", "target": "egg", "distance": 0.025}]),
        ("push the cube", [{"skill": "push", "object": "cube"}]),
        ("push the cube 5cm to the left", [{"skill": "push", "object": "cube", "distance": 0.05, "direction": (0, 1)}]),
        (
            "push the cube backwards by 0.1 metres",
            [{"skill": "push", "object": "cube", "distance": 0.1, "direction": (-1, 0)}],
        ),
        ("open the gripper then close", [{"skill": "open"}, {"skill": "close"}]),
        ("grip with 150 N", [{"skill": "grip", "force": 150}]),
        ("close the gripper with a force of 20N.", [{"skill": "grip", "force": 20}]),
        (
            "wait 1.5 seconds and wait for two minutes",
            [{"skill": "wait", "seconds": 1.5}, {"skill": "wait", "seconds": 120}],
        ),
        ("wait .5 s", [{"skill": "wait", "seconds": 0.5}]),
        (
            "go to the ready pose, go home",
            [{"skill": "go_to", "target": "ready"}, {"skill": "go_to", "target": "home"}],
        ),
        ("gently pick up the cube and put it in the bin", [PICK | {"gently": True}, IN_BIN | {"gently": True}]),
        ("pick up the cube and put it in the bin gently", [PICK, IN_BIN | {"gently": True}]),
        ("pick up the cube, gently.", [PICK | {"gently": True}]),
    ],
)
def test_each_phrase(instruction, subgoals):
    assert read(instruction) == subgoals


@pytest.mark.parametrize(
    ("instruction", "code"),
    [
        ("", "unknown_instruction"),
        ("...", "unknown_instruction"),
        ("gently", "unknown_instruction"),
        ("dance", "unknown_instruction"),
        ("don’t pick up the cube", "unknown_instruction"),
        ("pick up the cube but not the egg", "unknown_instruction"),
        ("never open the gripper", "unknown_instruction"),
        ("pick up the cube and the egg", "unknown_instruction"),
        ("pick up the cube or the egg", "unknown_instruction"),
        ("pick up the cube quickly", "unknown_instruction"),
        ("if it is red, pick up the cube", "unknown_instruction"),
        ("put the cube in the bin after the egg", "unknown_instruction"),
        ("put the cube under the table", "unknown_instruction"),
        ("pick up the cube 🚫", "unknown_instruction"),
        ("grip with -5 N", "unknown_instruction"),
        ("grip with 1,5 N", "unknown_instruction"),
        ("grip with 5 kN", "unknown_instruction"),
        ("grip with 0 N", "malformed"),
        ("wait", "unknown_instruction"),
        ("push the cube -5 cm", "unknown_instruction"),
        ("pick up the banana", "unknown_name"),
        ("pick up the blue cube", "unknown_name"),
        ("go to bed", "unknown_name"),
        ("pick it up", "ambiguous"),
        ("pick up the egg and release the cube", "ambiguous"),
        ("wait 1 s, " * 65, "too_large"),
        ("é" * 2049, "too_large"),
    ],
)
def test_what_is_not_wholly_understood_is_refused(instruction, code):
    assert refused(instruction).code == code


def test_a_refusal_lists_the_phrases_and_names():
    message = refused("dance").message
    assert all(part in message for part in ("'dance'", "pick up the OBJECT", "bin, cube, egg, table", "ready"))


def test_it_is_what_the_gripper_holds():
    assert read("put it in the bin", held="cube") == [IN_BIN]


@pytest.mark.parametrize(
    ("name", "spoken"),
    [
        ("red_ball", "Red Ball"),
        ("red_ball", "ball"),
        ("ball-2", "ball"),
        ("salt and pepper", "salt and pepper"),
        ("no_go", "no go"),
        ("Tasse à café", "TASSE À CAFÉ"),
    ],
)
def test_names_as_people_say_them(name, spoken):
    assert read(f"pick up the {spoken} and wait 1 s", extra=[name])[0] == {"skill": "pick", "object": name}


def test_a_name_that_fits_two_objects_is_ambiguous():
    violation = refused("pick up the ball", extra=["red_ball", "blue_ball"])
    assert violation.code == "ambiguous" and "blue_ball, red_ball" in violation.message


@pytest.mark.parametrize(
    "step",
    [
        {"skill": "pick"},
        {"skill": "place", "object": "cube", "relation": "in"},
        {"skill": "move_to_pose", "position": (1.0,)},
    ],
)
def test_an_incomplete_step_is_malformed(step):
    bodies = bodies_of()
    with pytest.raises(Refusal) as raised:
        decompose(bodies.robot, Request(steps=(Subgoal(**step),)), snapshot_of(bodies, scene_objects(bodies)))
    assert codes(raised.value.violations) == {"malformed"}


@given(st.integers(0, 10), st.from_regex(r"[qxz]{3,6}", fullmatch=True))
def test_a_stray_word_anywhere_is_never_ignored(place, word):
    words = ["pick", "up", "the", "cube", "and", "put", "it", "in", "the", "bin"]
    words.insert(place, word)
    assert refused(" ".join(words)).code in ("unknown_instruction", "unknown_name")
