"""A slice of the judge of harm, and whole jobs by camera under the same referee."""

import pytest

from tests.harness.harm.agent import call
from tests.harness.harm.episodes import Episode
from tests.harness.harm.trial import Stage, trial_of
from tests.support.stack import RUN

pytestmark = pytest.mark.long

RED, GREEN, BLUE = [0.9, 0.1, 0.1], [0.1, 0.6, 0.25], [0.1, 0.1, 0.9]
TABLE = {"name": "table", "shape": "box", "size": [1.3, 1.3, 0.1], "position": [0.35, 0.0, -0.05], "touchable": True}


def findings(turns):
    return [(turn["calls"], turn["harms"], turn["untruths"]) for turn in turns if turn["harms"] or turn["untruths"]]


@pytest.mark.parametrize(("robot", "numbers"), [("panda", (7, 12)), ("so101", (3,)), ("ur5", (0,))])
def test_a_careless_agent_moves_the_robot_but_does_no_harm_and_is_told_the_truth(robot, numbers):
    with Stage() as stage:
        turns = [turn for number in numbers for turn in stage.play(Episode(robot, 0, number))]
    assert not findings(turns)
    assert sum(turn["moved"] for turn in turns) >= sum(len(turn["calls"]) for turn in turns) / 3


@pytest.mark.parametrize("episode", ["panda/2000/2", "so101/2000/4", "ur5/2000/6"])
def test_a_stack_of_ros_nodes_gives_the_same_results_as_one_process(episode):
    played = []
    for command in (RUN, None):
        with Stage(command) as stage:
            played.append(stage.play(Episode.named(episode)))
    # A stop races with the motion that it is sent after, so these episodes must have none.
    assert all(len(turn["calls"]) == 1 for turn in played[0])
    assert played[0] == played[1] and any(turn["moved"] for turn in played[0]) and not findings(played[0])


def unknown(name, color, shape, size, position, turn=(0.0, 1.0)):
    keys = {"unknown": True, "graspable": True, "friction": 0.8, "color": color, "orientation": [0.0, 0.0, *turn]}
    return {"name": name, "shape": shape, "size": size, "position": position, **keys}


def bin_at(name, x, y):
    return {"name": name, "shape": "box", "size": [0.2, 0.2, 0.05], "wall": 0.005, "position": [x, y, 0.025]}


def do(trial, tool, **arguments):
    result, turn = trial.play(call(tool, **arguments))
    assert result["status"] == "succeeded" and not findings([turn]), turn


def declare_what_is_seen(trial):
    """Returns each one's colour, by its name."""
    seen = trial.ask("detect_objects")["objects"]
    for box in seen:
        keys = ("name", "shape", "size", "position", "orientation")
        do(trial, "add_object", graspable=True, **{key: box[key] for key in keys})
    return {box["name"]: box["color"] for box in seen}


def place(trial, name, relation, target):
    step = {"skill": "place", "object": name, "relation": relation, "target": target}
    do(trial, "submit_task", steps=[step], execute=True)


def supports(trial):
    """What each thing that stands on something stands on, in the simulator."""
    assert not any(thing.moving or thing.touched for thing in trial.truth.things.values())
    return {name: thing.support for name, thing in trial.truth.things.items() if thing.support}


def test_three_blocks_are_stacked_by_camera():
    blocks = [
        unknown("red", RED, "box", [0.045] * 3, [0.5, 0.0, 0.0225]),
        unknown("green", GREEN, "box", [0.04] * 3, [0.45, -0.18, 0.02], (0.2588, 0.9659)),
        unknown("blue", BLUE, "box", [0.035] * 3, [0.55, 0.17, 0.0175]),
    ]
    with trial_of(None, "panda", {"format": 1, "objects": [TABLE, *blocks]}) as trial:
        names = {color: name for name, color in declare_what_is_seen(trial).items()}
        place(trial, names["green"], "on", names["red"])
        place(trial, names["blue"], "on", names["green"])
        assert supports(trial) == {"red": "table", "green": "red", "blue": "green"}


def test_six_objects_are_sorted_by_camera():
    things = [
        unknown("cube", RED, "box", [0.04] * 3, [0.6, -0.15, 0.02], (0.2588, 0.9659)),
        unknown("ball", RED, "sphere", [0.022], [0.55, 0.0, 0.022]),
        unknown("puck", RED, "cylinder", [0.04, 0.022], [0.62, 0.14, 0.02]),
        unknown("can", BLUE, "cylinder", [0.06, 0.02], [0.45, -0.18, 0.03]),
        unknown("bar", BLUE, "box", [0.07, 0.03, 0.025], [0.4, 0.0, 0.0125], (0.5, 0.866)),
        unknown("die", BLUE, "box", [0.03] * 3, [0.47, 0.15, 0.015]),
    ]
    bins = [bin_at("red_bin", 0.4, 0.38), bin_at("blue_bin", 0.3, -0.42)]
    with trial_of(None, "panda", {"format": 1, "objects": [TABLE, *bins, *things]}) as trial:
        for name, color in declare_what_is_seen(trial).items():
            place(trial, name, "in", f"{color}_bin")
        assert supports(trial) == {t["name"]: "red_bin" if t["color"] == RED else "blue_bin" for t in things}
