"""Skills and checks of a user's own, from the examples and with the mistakes that people make."""

import shutil
import subprocess
import sys
import threading

import numpy as np
import pytest

import mcp_robot
from mcp_robot import ConfigError, Refusal
from mcp_robot.contracts import limits
from mcp_robot.controllers.rehearsal import admitted, rehearse
from mcp_robot.learning.labels import asked
from mcp_robot.runtime.deadlines import wait_until
from tests.support.core import CONFIG, ROOT, codes
from tests.support.in_process import in_process
from tests.support.streaming import constant, controller
from tests.support.vehicles import standing

EXAMPLES = ROOT / "examples"
SHAKE, KEEP_LEVEL = ((EXAMPLES / f"{name}.py").read_text() for name in ("shake", "keep_level"))
TILT = [{"skill": "move_to_pose", "position": [0.4, 0.0, 0.5], "orientation": [0.87, 0.0, 0.5, 0.0]}]


def profile_with(folder, *plugins, robot="panda"):
    text = (CONFIG / "robots" / f"{robot}.yaml").read_text()
    (file := folder / "robot.yaml").write_text(f"{text}\nplugins: [{', '.join(plugins)}]\n")
    return file


def loaded(folder, source, robot="panda"):
    (folder / "mine.py").write_bytes(source.encode())
    robot = mcp_robot.load_robot(profile_with(folder, "mine.py", robot=robot))
    return robot, mcp_robot.load_scene(robot.model.profile.default_scene, robot)


def refusal_of(*arguments):
    with pytest.raises(Refusal) as refused:
        mcp_robot.plan(*arguments)
    return str(refused.value)


def rehearsed(robot, scene, commands, interface="joint_velocity"):
    deployment = admitted(robot.bodies, scene, controller(constant(commands), interface))
    return rehearse(robot.bodies, scene, deployment), deployment


def test_a_skill_is_a_step_and_a_phrase_with_a_label(tmp_path):
    robot, scene = loaded(tmp_path, SHAKE)
    by_words = mcp_robot.plan(robot, scene, "Shake the cube 1 times, then put it in the bin")
    by_steps = mcp_robot.plan(robot, scene, [{"skill": "shake", "object": "cube", "times": 1}])
    assert [step.skill for step in by_words.subgoals] == ["pick", "sway", "place"]
    goals = np.array([chunk.tool_goal for chunk in by_steps.chunks[-4:]])
    assert (goals - goals[0])[:, 1] == pytest.approx([0.0, 0.03, -0.03, 0.0], abs=1e-4)
    assert asked(by_steps.request, robot.model).task == asked(by_steps.request).task == "shake cube"
    assert "unknown_name" in refusal_of(robot, scene, "shake the mug")
    assert "times" in refusal_of(robot, scene, "shake the cube 11 times")


def test_the_code_of_a_plugin_decides_the_plans_id_and_the_way_that_it_is_saved_does_not(tmp_path):
    as_windows_saves_it = "\ufeff# Mine.\r\n" + KEEP_LEVEL.replace("\n", "\r\n")
    texts = KEEP_LEVEL, as_windows_saves_it, KEEP_LEVEL.replace("0.8", "0.7")
    first, same, other = (mcp_robot.plan(*loaded(tmp_path, text), "wait 1 s").plan_id for text in texts)
    assert first == same != other


def test_a_check_stops_a_plan_and_a_controller_short_of_its_limit(tmp_path):
    robot, scene = loaded(tmp_path, KEEP_LEVEL)
    assert "would tilt" in refusal_of(robot, scene, TILT)
    assert "keep_level" in {margin.check for margin in mcp_robot.plan(robot, scene, "move above the bin").margins}
    rehearsal, deployment = rehearsed(robot, scene, [0.0] * 5 + [1.0])
    assert (deployment.stop_reason, codes(rehearsal.violations)) == ("refused", {"not_permitted"})
    assert 0.7 < rehearsal.highest[5] - scene.robot.positions[5] < 0.8
    assert not rehearsed(robot, scene, [0.2])[0].violations


def test_a_controller_that_a_check_cannot_judge_is_refused(tmp_path):
    unbound = KEEP_LEVEL.replace("    def run", "    judges_controllers = False\n    def run")
    with pytest.raises(Refusal, match="keep_level cannot judge"):
        rehearsed(*loaded(tmp_path, unbound), [0.1])
    robot, _ = loaded(tmp_path, KEEP_LEVEL.replace("    def run", "    kinds = ('travel',)\n    def run"), "quadrotor")
    flying = standing(robot.bodies, (0, 0, 2, 0), airborne=True, motors_on=True, battery=1.0)
    with pytest.raises(Refusal, match="keep_level cannot judge"):
        rehearsed(robot, flying, [0.1], "body_twist")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("1 / 0", r"mine.py, line 14: ZeroDivisionError"),
        ("raise SystemExit", "SystemExit"),
        ("return True", "must return a Report"),
        ("return Report(['too low'])", "sequence of Violations"),
    ],
)
def test_a_check_that_fails_refuses_everything(tmp_path, body, cause):
    robot, scene = loaded(tmp_path, KEEP_LEVEL.replace("motion):\n", f"motion):\n        {body}\n"))
    assert cause in refusal_of(robot, scene, "move above the bin")
    assert cause in rehearsed(robot, scene, [0.1])[0].violations[0].message


@pytest.mark.parametrize("loop", ["while True: pass", "while True: __import__('time').sleep(0.01)"])
def test_a_plugin_that_never_returns_is_refused_and_ended(tmp_path, monkeypatch, loop):
    monkeypatch.setattr(limits, "MAX_PLUGIN_SECONDS", 0.1)
    monkeypatch.setattr(limits, "MAX_PLUGIN_SECONDS_OF_A_TICK", 0.005)
    robot, scene = loaded(tmp_path, KEEP_LEVEL.replace("motion):\n", f"motion):\n        {loop}\n"))
    assert "keep_level has failed" in refusal_of(robot, scene, "move above the bin")
    assert "has not returned" in rehearsed(robot, scene, [0.1])[0].violations[0].message
    for method in ("steps", "options"):
        source = (
            f"import mcp_robot\nclass Hang(mcp_robot.Skill):\n  name = 'hang'\n  def {method}(self, a, b):\n    {loop}"
        )
        assert "has not returned" in refusal_of(*loaded(tmp_path, source), [{"skill": "hang"}])
    assert wait_until(lambda: all(thread.name != "plug-in" for thread in threading.enumerate()), 30.0)


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ("{'skill': 'open'}", "skill odd: Steps come in a list"),
        ("[{'skill': 'go_to'}]", "skill odd: target"),
        ("[]", "odd found nothing"),
    ],
)
def test_a_mistake_in_a_skills_steps_names_the_skill(tmp_path, steps, cause):
    source = f"import mcp_robot\nclass Odd(mcp_robot.Skill):\n  name = 'odd'\n  def steps(self, a, b): return {steps}"
    assert cause in refusal_of(*loaded(tmp_path, source), [{"skill": "odd"}])


def test_an_argument_that_json_cannot_hold_is_refused_at_the_start(tmp_path):
    with pytest.raises(ConfigError, match=r"no agent could give.*ndarray"):
        source = "import numpy\n" + SHAKE.replace("        object:", "        way: numpy.ndarray\n        object:")
        mcp_robot.plan(*loaded(tmp_path, source), "wait 1 s")


def test_results_warn_of_a_plugin_that_has_been_edited(tmp_path):
    (tmp_path / "mine.py").write_text(KEEP_LEVEL)
    with in_process(tmp_path / "home", profile_with(tmp_path, "mine.py")) as stack:
        assert "warnings" not in stack.agent("submit_task", instruction="wait 1 s")
        (tmp_path / "mine.py").write_text(KEEP_LEVEL.replace("0.8", "0.7"))
        for result in (stack.agent("submit_task", instruction="wait 1 s"), stack.agent("get_status")):
            assert "mine.py has changed" in result["warnings"][0]


def test_a_margin_below_zero_refuses(tmp_path):
    body = "return Report(margin=Margin(check='', value=-0.5, unit='m'))"
    robot, scene = loaded(tmp_path, KEEP_LEVEL.replace("motion):\n", f"motion):\n        {body}\n"))
    assert "margin of -0.5 m" in refusal_of(robot, scene, "move above the bin")


def test_a_check_that_overwrites_what_it_is_given_hides_nothing_from_the_next(tmp_path):
    careless = """
class Careless(Check):
    name = "careless"
    def run(self, motion):
        motion.tool_poses[:] = motion.tool_poses[0]
        motion.curve.points[:] = motion.start
        return Report()

class KeepLevel"""
    robot, scene = loaded(tmp_path, KEEP_LEVEL.replace("class KeepLevel", careless))
    assert "would tilt" in refusal_of(robot, scene, TILT)
    assert rehearsed(robot, scene, [0.0] * 5 + [1.0])[1].stop_reason == "refused"


def test_a_check_that_passes_everything_takes_no_refusal_away(tmp_path):
    robot, scene = loaded(tmp_path, KEEP_LEVEL.replace("motion):\n", "motion):\n        return Report()\n"))
    start = np.array(scene.robot.positions)
    verdict = mcp_robot.verify(robot, scene, times=[0.0, 0.1], positions=[start, start + 0.3])
    assert "velocity_limit" in codes(verdict.violations)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("arguments.distance\n", "arguments.distnace\n", "skill sway has failed"),
        ('"skill": "sway"', '"skill": "swing"', "no skill 'swing'"),
        ('"skill": "sway", "distance": 0.03', '"skill": "shake", "object": "cube"', "too_large"),
        ("poses[0][axis, 3] += arguments.distance", "poses[0] += [0, 0, 0.05, 0]", "a pose has a rotation"),
        ('yield {"skill": "sway", "distance": 0.03}', 'yield "wait 1 s"', "A step is a dict"),
        ("range(arguments.times)", "iter(int, 1)", "too_large"),
    ],
)
def test_a_skill_that_fails_is_named(tmp_path, old, new, cause):
    assert cause in refusal_of(*loaded(tmp_path, SHAKE.replace(old, new)), "shake the cube")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (KEEP_LEVEL + "class Other(Check):\n    name = 'other'\n    def check(self, motion): ...", "abstract method"),
        (KEEP_LEVEL + "class Other:\n    name = 'other'\n    def run(self, motion): ...", "Other must derive"),
        (KEEP_LEVEL + KEEP_LEVEL.replace('"keep_level"', '"other"'), "two classes named KeepLevel"),
        (KEEP_LEVEL + "Other = type('Other', (Check,), {'__module__': 'helper'})", "only imported"),
        (KEEP_LEVEL.replace("    def run", "    kind = ('grip',)\n    def run"), "Spell it 'kinds'"),
        (SHAKE.replace("    phrases", "    phrase"), "Spell it 'phrases'"),
        ("class Mine(Skill:", "not valid Python"),
        ("def run(motion): pass", "no class that derives"),
        (SHAKE + KEEP_LEVEL, "both a Skill and a Check"),
        ("import nothing_of_the_kind\n" + KEEP_LEVEL, "line 1: ModuleNotFoundError"),
        (KEEP_LEVEL.replace("def run", "def check"), "abstract method 'run'"),
        (KEEP_LEVEL.replace('"keep_level"', '"workspace"'), "which another check has"),
        (KEEP_LEVEL.replace("    def run", "    kinds = ('move')\n    def run"), "needs `kinds`"),
        (SHAKE.replace('name = "shake"', 'name = "pick"'), "which another skill has"),
        (SHAKE.replace("{times}", "{count}"), "no such argument"),
        (SHAKE.replace("{times} times", "and stir"), "'and' has a meaning of its own"),
        (SHAKE.replace("def options", "def plan"), "needs a method"),
    ],
)
def test_a_plugin_that_cannot_be_used_says_why(tmp_path, source, cause):
    with pytest.raises(ConfigError, match=cause):
        loaded(tmp_path, source)


@pytest.mark.parametrize(("name", "cause"), [("missing.py", "No such file"), ("no_such.module", "pip install")])
def test_a_plugin_that_is_missing_is_named_with_its_line(tmp_path, name, cause):
    with pytest.raises(ConfigError, match=rf"robot.yaml, line \d+: .*{cause}"):
        mcp_robot.load_robot(profile_with(tmp_path, name))


def test_the_verifier_runs_a_packages_check_and_none_of_its_skills(tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "my_cell")
    (tmp_path / "my_cell" / "__init__.py").write_text("from my_cell import shake")
    script = """
import sys, pathlib
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.safety.verifier.plugin_checks import plugin_checks
(check,) = plugin_checks(LoadedRobot(pathlib.Path("robot.yaml")))
print(check.name, [m for m in sys.modules if "skill" in m or "shake" in m])
"""
    profile_with(tmp_path, "my_cell.shake", "my_cell.keep_level")
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True) == "keep_level []\n"
