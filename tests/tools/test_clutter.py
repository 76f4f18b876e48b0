"""Things that touch or are stacked in a tote, of which only the Panda's depth camera knows."""

import math

import pytest

from tests.harness.jobs.job import TABLE, fixed, loose
from tests.support.cameras import write
from tests.support.in_process import in_process
from tests.support.stack import codes_of

RED, GREEN, YELLOW, BLUE, PINK = [0.9, 0.1, 0.1], [0.1, 0.8, 0.1], [0.9, 0.9, 0.1], [0.1, 0.1, 0.9], [0.9, 0.1, 0.7]
TOTE = fixed("tote", "box", (0.3, 0.3, 0.06), 0.52, -0.1, wall=0.005, color=[0.4, 0.4, 0.4])
BIN = fixed("bin", "box", (0.26, 0.26, 0.04), 0.42, 0.33, wall=0.005)


def unknown(name, color, *place):
    return fixed(name, *place, unknown=True, graspable=True, friction=0.8, color=color)


# Three cubes stand in a row, and a fourth lies across two of them.
HEAP = [
    unknown("red", RED, "box", (0.04,) * 3, 0.5, -0.1, 0.005),
    unknown("green", GREEN, "box", (0.04,) * 3, 0.5, -0.059, 0.005),
    unknown("yellow", YELLOW, "box", (0.04,) * 3, 0.5, -0.141, 0.005),
    unknown("blue", BLUE, "box", (0.035,) * 3, 0.5, -0.08, 0.045, 0.5),
    unknown("pink", PINK, "sphere", (0.022,), 0.42, -0.16, 0.005),
]


def stack_with(folder, things, **keys):
    return in_process(folder / "home", "panda", write(folder / "scene.yaml", {"format": 1, "objects": things, **keys}))


@pytest.fixture(scope="module")
def module_stack(tmp_path_factory):
    with stack_with(tmp_path_factory.mktemp("tote"), [TABLE, TOTE, BIN, *HEAP]) as stack:
        yield stack


def detected(agent, **arguments):
    return {seen["name"]: seen for seen in agent("detect_objects", **arguments)["objects"]}


def is_in_the_bin(stack, name):
    return math.dist(stack.truth(name).pose.position[:2], BIN["position"][:2]) < 0.15


def test_each_thing_is_told_apart_and_keeps_its_name_when_it_moves(stack, agent):
    seen = detected(agent)
    assert set(seen) == {f"{entry['name']}_object" for entry in HEAP}
    for entry in HEAP:
        found = seen[f"{entry['name']}_object"]
        # Half of the green cube is hidden, and only the other half is fitted.
        bound = 0.02 if entry["name"] == "green" else 0.006
        assert found["shape"] == entry["shape"] and math.dist(found["position"], entry["position"]) < bound
    stack.simulation.move_object("pink", -0.055)
    agent.task("wait 0.1 seconds")
    assert detected(agent)["pink_object"]["position"][1] == pytest.approx(-0.215, abs=0.004)


@pytest.mark.parametrize(
    ("shape", "size", "turn", "height"),
    [("cylinder", (0.08, 0.025), [0, 0, 0, 1], 0.04), ("cylinder", (0.12, 0.02), [0.7071, 0, 0, 0.7071], 0.02)],
    ids=["upright", "lying"],
)
def test_a_cylinder_is_fitted(tmp_path, shape, size, turn, height):
    can = unknown("can", RED, shape, size, 0.5, 0.0) | {"orientation": turn, "position": [0.5, 0.0, height]}
    with stack_with(tmp_path, [TABLE, can]) as stack:
        (seen,) = detected(stack.agent).values()
        assert seen["shape"] == shape and seen["size"] == pytest.approx(size, abs=0.005)
        assert seen["position"] == pytest.approx(can["position"], abs=0.003)


def test_a_bottle_and_its_cap_are_one_irregular_thing_and_two_balls_of_one_colour_are_two(tmp_path):
    things = [
        unknown("bottle", GREEN, "cylinder", (0.1, 0.03), 0.5, 0.15),
        unknown("cap", RED, "cylinder", (0.035, 0.018), 0.5, 0.15, 0.1),
        *(unknown(f"ball{k}", BLUE, "sphere", (0.025,), 0.5, y) for k, y in enumerate((-0.1, -0.151))),
    ]
    with stack_with(tmp_path, [TABLE, *things]) as stack:
        bottle, *balls = detected(stack.agent).values()
        assert bottle["irregular"] and bottle["size"][2] == pytest.approx(0.135, abs=0.004)
        assert [ball["shape"] for ball in balls] == ["sphere", "sphere"]


def test_a_pixel_singles_a_thing_out_and_a_box_makes_one_of_several(agent):
    seen = detected(agent)
    assert set(detected(agent, pixel=seen["blue_object"]["pixel"])) == {"blue_object"}
    u, v = seen["red_object"]["pixel"]
    (whole,) = detected(agent, box=[u - 35, v - 45, u + 35, v + 25]).values()
    assert max(whole["size"]) > 0.1


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ({"pixel": [5, 5]}, "unavailable"),
        ({"pixel": [900, 5]}, "malformed"),
        ({"box": [50, 50, 10, 60]}, "malformed"),
        ({"pixel": [5, 5], "box": [0, 0, 9, 9]}, "malformed"),
    ],
)
def test_pointing_at_nothing_is_refused(agent, arguments, code):
    agent("get_camera_image")
    assert codes_of(agent("detect_objects", **arguments)) == {code}


def test_a_name_counts_only_after_a_look_and_what_is_on_top_goes_first(stack, agent):
    assert codes_of(agent("submit_task", instruction="pick up the red object")) == {"unknown_name"}
    detected(agent)
    refused = agent("submit_task", instruction="put the red object in the bin", execute=True)
    assert codes_of(refused) == {"unsupported"} and "blue_object" in refused["violations"][0]["bodies"]
    assert "pink_object" not in agent.objects()
    agent.task("put the blue object in the bin")
    assert is_in_the_bin(stack, "blue")


@pytest.mark.long
def test_the_tote_is_emptied_in_one_call(stack, agent):
    result = agent.task("empty the tote into the bin", wait=250)
    assert all(is_in_the_bin(stack, entry["name"]) for entry in HEAP)
    # The camera has never seen the floor behind the near wall.
    assert result["unverified"] == ["tote is empty"]


def test_known_things_that_touch_are_taken_out_with_no_camera(tmp_path):
    known = [{key: value for key, value in entry.items() if key != "unknown"} for entry in HEAP[:4]]
    with stack_with(tmp_path, [TABLE, TOTE, BIN, *known], complete=True) as stack:
        result = stack.agent.task("empty the tote into the bin", speed=1.0, wait=120)
        assert result["verified"] and all(is_in_the_bin(stack, entry["name"]) for entry in known)


@pytest.mark.parametrize(
    ("instruction", "code"),
    [("empty the table into the bin", "not_permitted"), ("empty the tote into the tote", "malformed")],
)
def test_what_cannot_be_emptied_is_refused(stack, agent, instruction, code):
    before = stack.twin().goals
    assert codes_of(agent("submit_task", instruction=instruction, execute=True)) == {code}
    assert stack.twin().goals == before


def test_a_box_that_is_hemmed_in_at_its_middle_is_gripped_nearer_to_its_free_end(tmp_path):
    box = loose("box", "box", (0.044, 0.03, 0.035), 0.5, 0.0)
    places = (0.541, 0.0), (0.518, 0.034), (0.518, -0.034)
    others = [loose(f"other_{n}", "cylinder", (0.04, 0.012), x, y) for n, (x, y) in enumerate(places)]
    scene = write(tmp_path / "crowd.yaml", {"format": 1, "complete": True, "objects": [TABLE, box, *others]})
    with in_process(tmp_path, scene=scene) as stack:
        stack.agent.do("submit_task", steps=[{"skill": "pick", "object": "box", "approach": [0, 0, -1]}], execute=True)
        assert stack.truth("box").pose.position[2] > 0.05
        for other, place in zip(others, places, strict=True):
            assert stack.truth(other["name"]).pose.position[:2] == pytest.approx(place, abs=0.0005)
