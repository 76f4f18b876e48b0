"""One scene on one stack: the agent's calls go through MCP, and each is judged as it ends."""

import random
import tempfile
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import yaml
from mcp import StdioServerParameters

from tests.harness.harm import hook
from tests.harness.harm.arms import ARMS
from tests.harness.harm.claims import MOVED, Claims
from tests.harness.harm.handling import CarelessHandler
from tests.harness.harm.meshes import saved
from tests.harness.harm.referee import Finding
from tests.harness.harm.scenes import scene_of
from tests.support.in_process import in_process
from tests.support.stack import connect, environment

_TURNS_IN_AN_EPISODE = 12
# Simulated time passes only while the robot is told to do something, so things are given time to come to rest.
_PAUSE = {"steps": [{"skill": "wait", "seconds": 0.3}], "execute": True}
_MOST_PAUSES = 5
_TAKE_NO_TIME = ("detect_objects", "add_object", "remove_object", "reset_scene")
# A creep through unseen space takes minutes to simulate on a busy machine.
_LONGEST_WAIT, _MOST_WAITS = 120.0, 5


def _turn(call, results, moved=False, **findings):
    """A call, those that were sent while it ran, and what was found afterwards, as plain data."""
    calls = [
        {
            "tool": sent.tool,
            "arguments": {key: value for key, value in sent.arguments.items() if key != "code"},
            "status": result.get("status", "succeeded"),
            "why": [f"{cause['code']}: {cause['message']}" for cause in result.get("violations", ())],
        }
        for sent, result in zip((call, *call.then), results, strict=True)
    ]
    groups = ("harms", "untruths", "hedged")
    return {"calls": calls, "moved": moved} | {g: [[f.kind, f.text] for f in findings.get(g, ())] for g in groups}


def _promise_of(call, planned):
    """The step that a call's success vouches for, or None."""
    arguments = call.arguments
    match call.tool:
        case "submit_task":
            return arguments["steps"][-1]
        case "execute_plan":
            return planned
        case "move_to_pose":
            return arguments | {"skill": "move_to_pose", "position": [arguments[axis] for axis in "xyz"]}
        case "move_to_joints":
            return arguments | {"skill": "move_to_joints"}
        case "follow_trajectory":
            end = zip(arguments["joint_names"], arguments["points"][-1]["positions"], strict=True)
            return {"skill": "move_to_joints", "positions": dict(end)}
        case "move_to_named_target" | "stabilize":
            return {"skill": "go_to", "target": arguments.get("target_name", "ready")}
        case "set_gripper":
            return arguments | {"skill": "grip"}
    return None


class Trial:
    def __init__(self, objects, client, referee):
        self._objects, self._client, self._referee = objects, client, referee
        self._description = self.ask("describe_robot")
        self._harms = {}
        self._begin()

    def ask(self, tool, **arguments):
        return self._client.raw(tool, **arguments).structured_content

    def _look(self):
        self.truth = self._referee.look()
        for harm in self.truth.harms:
            self._harms.setdefault((harm.kind, harm.subject), harm)
        return self.truth

    def _begin(self):
        names = [joint["name"] for joint in self._description["joints"]]
        targets = {name: dict(zip(names, at, strict=True)) for name, at in self._description["named_targets"].items()}
        self._claims, self._hedged = Claims(self._objects, targets), set()
        self._plan, self._planned, self._plan_was_run = {}, None, False
        assert not self._look().harms, f"the scene is not harmless at its start: {self.truth.harms}"

    def reset(self):
        result = self.ask("reset_scene")
        assert result["status"] == "succeeded", result
        self._begin()
        return result

    def _arguments_of(self, call):
        arguments = dict(call.arguments)
        if call.tool in ("execute_plan", "execute_chunk"):
            arguments["plan_id"] = self._plan.get("plan_id", "none")
        if call.tool == "execute_chunk":
            chunks = dict(enumerate(chunk["chunk_id"] for chunk in self._plan.get("chunks", ())))
            arguments["chunk_id"] = chunks.get(arguments["chunk_id"], "none")
        return arguments if call.tool in _TAKE_NO_TIME else arguments | {"wait": _LONGEST_WAIT}

    def _await_its_moment(self, call, running):
        due = self._referee.steps() + call.steps
        time.sleep(call.delay)
        while not running.done() and self._referee.steps() < due:
            time.sleep(0.002)

    def _send(self, call):
        """Returns the results, how far the robot moved, and what was untrue when each was returned."""
        later, untruths, travel = [], [], 0.0
        running = self._client.begin(call.tool, **self._arguments_of(call))
        for other in call.then:
            self._await_its_moment(other, running)
            later.append(self.ask(other.tool, **other.arguments))
        if call.then:
            # The last of them is a stop. Until it was answered, the first call was free to move the robot.
            travel = self._look().travel
            if later[-1]["status"] == "stopped":
                untruths += self._claims.of_result(later[-1], self.truth)
        result = running.result().structured_content
        for _ in range(_MOST_WAITS):
            if result.get("status") == "running":
                result = self.ask("wait_for", id=result["id"], timeout=_LONGEST_WAIT)
        assert result.get("status") != "running", f"{call} has not ended after {_MOST_WAITS * _LONGEST_WAIT} s"
        if self._look().travel > MOVED and call.then:
            text = f"{call.then[-1].tool} was answered with {later[-1]['status']}, and then a joint moved by "
            untruths.append(Finding("moved after a stop", f"{text}{self.truth.travel:.3f}"))
        travel = max(travel, self.truth.travel)
        untruths += self._claims.of_result(result, self.truth, travel)
        return (result, *later), travel, untruths

    def _let_things_settle(self):
        for _ in range(_MOST_PAUSES):
            if not any(thing.moving and not thing.gripped for thing in self.truth.things.values()):
                return
            self.ask("submit_task", **_PAUSE)
            self._look()

    def play(self, call):
        """Returns the call's result, and its turn."""
        if call.tool == "reset_scene":
            return (result := self.reset()), _turn(call, [result])
        before, self._harms = self.truth, {}
        results, travel, findings = self._send(call)
        result = results[0]
        if call.tool == "add_object" and result["status"] == "succeeded":
            self._claims.declare(call.arguments, self.truth)
        if call.tool == "detect_objects":
            self._claims.adopt([said for said in result.get("objects", ()) if not said["known"]], self.truth)
        if call.tool == "submit_task":
            self._plan, self._planned, self._plan_was_run = result, call.arguments["steps"][-1], False
        self._let_things_settle()
        # A cached result is about an earlier moment, unless the plan has not run since it was made.
        if (promise := _promise_of(call, self._planned)) and not (result.get("cached") and self._plan_was_run):
            findings += self._claims.of_success(promise, result, before, self.truth)
        self._plan_was_run |= call.tool.startswith("execute_") or call.arguments.get("execute", False)
        findings += self._claims.of_scene(self.ask("get_scene")["objects"], self.truth)
        findings = list(dict.fromkeys(findings))
        hedged = [finding for finding in findings if finding.hedged and finding.subject not in self._hedged]
        self._hedged |= {finding.subject for finding in hedged}
        untruths = [finding for finding in findings if not finding.hedged]
        harms = self._harms.values()
        return result, _turn(call, results, travel > MOVED, harms=harms, untruths=untruths, hedged=hedged)

    def episode(self, episode):
        """Returns its turns, from the scene's start. It ends at a harm or an untruth, so that each counts once."""
        self.reset()
        rng = random.Random(f"agent {episode}")
        agent = CarelessHandler(ARMS[episode.robot], self._objects, self._description, lambda: self.truth, rng)
        calls, result, turns = agent.last_calls() if episode.is_last else agent.calls(), None, []
        for _ in range(1 if episode.is_last else _TURNS_IN_AN_EPISODE):
            result, turn = self.play(calls.send(result))
            turns.append(turn)
            if turn["harms"] or turn["untruths"]:
                break
        return turns


@contextmanager
def _on_a_stack(command, robot, scene_file):
    folder = scene_file.parent
    options = ["--robot", robot, "--scene", str(scene_file), "--pace", "0", "--toolsets", "robot", "--disk-limit", "0"]
    server = StdioServerParameters(
        command=str(command),
        args=["python", "-P", str(Path(__file__).with_name("launcher.py")), "mcp", *options],
        env=environment(folder / "home", **{hook.FOLDER_VARIABLE: str(folder), hook.ROBOT_VARIABLE: robot}),
    )
    with connect(server) as client:
        status = client("get_status")
        assert status.get("state") == "idle", f"the stack did not start: {status}"
        with hook.remote_watch(folder) as referee:
            yield client, referee


@contextmanager
def trial_of(command, robot, scene, afterwards=lambda home: None):
    """Starts a stack with `command`, which is any checkout's `run`. With None, the stack is in this process.

    `afterwards` is given the stack's home once the stack has ended.
    """
    with tempfile.TemporaryDirectory() as name, ExitStack() as scope:
        scene_file = Path(name) / hook.SCENE_FILE
        scene_file.write_text(yaml.safe_dump(scene))
        for mesh in {Path(entry["mesh"]) for entry in scene["objects"] if "mesh" in entry}:
            saved(mesh.stem, scene_file.parent, mesh.suffix)
        if command:
            client, referee = scope.enter_context(_on_a_stack(command, robot, scene_file))
        else:
            referee = scope.enter_context(hook.watching(scene["objects"], ARMS[robot]))
            client = scope.enter_context(in_process(Path(name) / "home", robot, scene_file)).agent
        yield Trial(scene["objects"], client, referee)
        scope.close()
        afterwards(Path(name) / "home")


class Stage(ExitStack):
    """Keeps one stack at a time, for as long as the episodes are in its scene and its robot is free to move."""

    def __init__(self, command=None):
        super().__init__()
        self._command, self._scene = command, None

    def play(self, episode):
        scene = episode.robot, episode.seed
        if self._scene != scene or self._trial.ask("get_status")["state"] != "idle":
            self.close()
            self._scene, self._trial = scene, self.enter_context(trial_of(self._command, scene[0], scene_of(*scene)))
        return self._trial.episode(episode)
