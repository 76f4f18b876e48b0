"""Hardware mode, with the bundled profile, against the twin that runs alone."""

import os
import subprocess
import time
from contextlib import suppress
from subprocess import PIPE

import psutil
import pytest
from action_msgs.msg import GoalStatusArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from std_msgs.msg import Float64MultiArray

from mcp_robot.contracts.calls import Control, Execute
from mcp_robot.contracts.violations import Refusal
from mcp_robot.description.packages import locate
from mcp_robot.safety.authority.certificates import LIFETIME
from mcp_robot.stack import endpoints
from tests.support.core import CONFIG
from tests.support.failover import MOTIONS, NODES, lose
from tests.support.gate import gate_of
from tests.support.hardware import LOOPBACK, OnATwin, ask, switch
from tests.support.robots import URDFS
from tests.support.stack import RUN, codes_of, command, environment, eventually, is_in_bin
from tests.support.streaming import constant

pytestmark = pytest.mark.wall_clock
OPTIONS = OnATwin()
GATE = ("mcp_bridge", "orchestrator", "verifier", "adapter", "wasm_controller", "manager")


def test_it_starts_disarmed_and_only_the_operator_can_arm_it(module_stack):
    stack, agent = module_stack, module_stack.agent
    tools = {tool.name for tool in agent.portal.call(agent.client.list_tools).tools}
    assert "reset_scene" not in tools and agent("describe_robot")["mode"] == "hardware"
    for tool, arguments in (*MOTIONS.values(), ("stabilize", {}), ("set_gripper", {"width": 0.0})):
        refused = agent(tool, **arguments)
        assert codes_of(refused) == {"disarmed"} and refused["violations"][0]["message"].endswith("run arm")
    assert agent("set_gripper", width=0.0, dry_run=True)["status"] == "certified"
    assert stack.twin().commands == 0
    # The operator's shell need not be in the robot's domain.
    assert command(stack.home, "arm", ROS_DOMAIN_ID="3").stdout == "state: idle\n"
    agent.task("put the cube in the bin", speed=1.0)
    assert is_in_bin(stack.truth("cube").pose.position)
    agent("emergency_stop")
    assert stack.ros.call(endpoints.RESET, Control()).state == "disarmed"


def test_a_controller_runs_and_gives_the_arm_back(stack, agent):
    result = agent("deploy_controller", code=constant([0.2]), max_duration=1, wait=60)
    assert result["stop_reason"] == "max_duration" and stack.twin().positions[0] == pytest.approx(0.2, abs=1e-3)
    agent.do("stabilize")


def test_arming_needs_the_right_controller_to_be_active(stack, agent):
    stack.ros.call(endpoints.DISARM, Control())
    switch(stack, ["forward_position_controller"], ["arm_controller"])
    with pytest.raises(Refusal, match=r"arm_controller is inactive, and must be active.* --activate arm_controller"):
        stack.arm()
    assert agent("get_status")["state"] == "disarmed"


@pytest.mark.parametrize("fault", ["silence", "repeated", "nan"])
def test_bad_joint_states_stop_the_arm_and_forbid_arming(stack, agent, fault):
    stack.inject(fault, after=0.3)
    tool, arguments = MOTIONS["trajectory"]
    result = agent(tool, **arguments | {"wait": 60})
    assert (result["status"], codes_of(result)) == ("failed", {"stale_state"})
    assert stack.is_at_rest() and stack.twin().positions[0] < 1.5
    stack.ros.call(endpoints.DISARM, Control())
    with pytest.raises(Refusal, match="stale_state"):
        stack.arm()


@pytest.mark.parametrize("node", ["adapter", "world"])
def test_deactivating_a_node_returns_only_once_the_robot_is_at_rest(stack, agent, node):
    def change(**transition):
        request = ChangeState.Request(transition=Transition(**transition))
        return ask(stack, ChangeState, f"{node}/change_state", request).success

    assert not change(id=Transition.TRANSITION_CLEANUP), "an active node has no such transition"
    tool, arguments = MOTIONS["trajectory"]
    run = agent(tool, **arguments)
    eventually(lambda: stack.twin().positions[0] > 0.02, "the arm to move")
    assert change(id=Transition.TRANSITION_DEACTIVATE) and stack.is_at_rest()
    assert agent("wait_for", id=run["id"])["status"] == "stopped"
    with pytest.raises(Refusal, match=node):
        stack.arm()
    assert change(label="activate")
    assert agent("get_status")["state"] == "disarmed"


@pytest.mark.parametrize(
    ("node", "how", "during"),
    [
        *((node, "freeze", "trajectory") for node in NODES),
        *((node, "freeze", "controller") for node in GATE[1:]),
        ("adapter", "long freeze", "controller"),
        ("orchestrator", "long freeze", "trajectory"),
        ("mcp_bridge", "kill", "controller"),
        ("manager", "kill", "trajectory"),
        ("wasm_controller", "kill", "controller"),
    ],
)
@pytest.mark.long
def test_losing_a_node_leaves_the_robot_at_rest_and_disarmed(module_stack, node, how, during):
    """The failover benchmark runs every combination."""
    lose(module_stack, node, how, during)


def test_an_expired_certificate_moves_nothing(stack):
    certify, execute = gate_of(stack)
    certificate, issued, before = certify(), time.monotonic(), stack.twin().goals
    eventually(lambda: time.monotonic() > issued + LIFETIME, "its lifetime to pass")
    with pytest.raises(Refusal, match="has expired"):
        execute(Execute(certificate_id=certificate))
    assert certificate and stack.twin().goals == before


def test_a_second_twin_does_not_join_the_first(module_stack, tmp_path):
    result = command(tmp_path, "twin", *module_stack.options[2:])
    assert result.returncode == 2 and "another robot serves" in result.stderr


@pytest.mark.long
def test_a_twin_makes_way_for_a_robot_that_it_finds_later(stack, tmp_path):
    words = [RUN, "twin", *stack.options[2:], "--namespace", "late"]
    with subprocess.Popen(words, env=environment(tmp_path), stdout=PIPE, stderr=PIPE, text=True) as twin:
        try:
            assert "The twin is running" in twin.stdout.readline()
            topic = "/late/arm_controller/follow_joint_trajectory/_action/status"
            publisher = stack.ros.create_publisher(GoalStatusArray, topic, 1)
            _, errors = twin.communicate(timeout=60)
            stack.ros.destroy_publisher(publisher)
        finally:
            twin.kill()
    assert twin.returncode == 2 and "another robot serves" in errors


def test_the_controller_node_is_tied_to_no_core_once_its_loop_has_ended(stack):
    ended = stack.agent("deploy_controller", code=constant([0.0] * 7), max_duration=0.3, wait=60)
    assert ended["stop_reason"] == "max_duration"
    cores = set()
    for thread in psutil.Process(stack.nodes()["wasm_controller"]["pid"]).threads():
        with suppress(ProcessLookupError):
            cores.add(frozenset(os.sched_getaffinity(thread.id)))
    assert cores == {frozenset(os.sched_getaffinity(0))}


def test_doctor_finds_no_problem_but_another_commander_and_moves_nothing(stack, tmp_path):
    publisher = stack.ros.create_publisher(Float64MultiArray, "/forward_position_controller/commands", 1)
    before = stack.twin().commands
    result = command(tmp_path, "doctor", *stack.options[2:], "--timeout", "1", **LOOPBACK)
    stack.ros.destroy_publisher(publisher)
    assert (result.returncode, stack.twin().commands) == (0, before), result.stdout
    (warning,) = [line for line in result.stdout.splitlines() if "unchecked" in line]
    assert f"{stack.ros.get_name()} publishes on /forward_position_controller/commands" in warning


@pytest.mark.long
def test_doctor_gives_a_fix_for_each_thing_that_does_not_match(stack, tmp_path):
    urdf = locate(URDFS["panda"], tmp_path).read_text()
    (tmp_path / "panda.urdf").write_text(urdf.replace('upper="3.7525"', 'upper="4"').replace("0 0 0.333", "0 0 0.343"))
    profile = (CONFIG / "robots" / "panda.yaml").read_text().replace(URDFS["panda"], "panda.urdf")
    for old, new in (
        ("gripper_controller/", "hand/"),
        ("{controller: forward_position_controller}", "{controller: streamer}\n    control_period: 0.001"),
        ("      - {name: panda_joint7, acceleration: 20.0}\n", ""),
        (", 0.785]", "]"),
    ):
        profile = profile.replace(old, new)
    (tmp_path / "wrong.yaml").write_text(profile)
    result = command(tmp_path, "doctor", "--robot", str(tmp_path / "wrong.yaml"), *stack.options[2:], **LOOPBACK)
    findings = result.stdout.split("\n\n")[1:-1]
    assert result.returncode == 1 and all("\n    fix: " in finding for finding in findings)
    problems = [finding for finding in findings if finding.startswith("PROBLEM")]
    for cause, fix in (
        ("/hand/gripper_cmd", "/gripper_controller/gripper_cmd"),
        ("has no streamer", "spawner streamer --inactive"),
        ("panda_joint7, but the profile", "init --live"),
        ("upper limit of panda_joint6", "`upper: 3.7525`"),
        ("mm from where the profile", "`urdf`"),
        ("every 0.002 s", "`control_period: 0.002`"),
    ):
        assert any(cause in problem and fix in problem for problem in problems), (cause, result.stdout)


def test_the_operator_can_have_anything_released_even_under_an_emergency_stop(stack, agent):
    agent.task("pick up the cube and move it above the bin")
    assert codes_of(agent("submit_task", instruction="open the gripper", execute=True)) == {"unsupported"}
    agent("emergency_stop")
    assert "The gripper holds cube" in command(stack.home, "forget").stderr
    released = command(stack.home, "release")
    assert (released.returncode, released.stdout) == (0, "state: estopped\nThe fingers have opened.\n")
    assert agent("get_joint_state")["gripper"]["width"] == pytest.approx(0.05, abs=0.002)
    assert is_in_bin(stack.truth("cube").pose.position) and not agent.objects()["cube"]["held"]
