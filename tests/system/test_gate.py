"""The graph as another ROS node sees it: certificates, lifecycle and topics."""

import os
import signal
import sqlite3
from contextlib import closing

import psutil
import pytest
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState

from mcp_robot.contracts import calls
from mcp_robot.contracts.violations import Refusal
from mcp_robot.stack import endpoints
from mcp_robot_ros.convert import message_type
from mcp_robot_ros.qos import qos_of
from tests.core.safety.checks.support import turned
from tests.support.core import READY, bodies_of, codes, move_chunk, snapshot_of
from tests.support.gate import CHUNK, gate_of
from tests.support.stack import codes_of, eventually

OPTIONS = ()
NODES = {
    "mcp_bridge",
    "world",
    "orchestrator",
    "decomposer",
    "planner",
    "encoder",
    "mapper",
    "verifier",
    "adapter",
    "wasm_controller",
    "learner",
    "manager",
    "twin",
}
SLOW = {"positions": {"panda_joint1": 2.4}, "speed": 0.03, "wait": 0}


@pytest.fixture(scope="module")
def gate(module_stack):
    certify, execute = gate_of(module_stack)

    def refusal_of(certificate):
        before = module_stack.twin()
        with pytest.raises(Refusal) as raised:
            execute(calls.Execute(certificate_id=certificate))
        assert module_stack.twin() == before
        return codes(raised.value.violations)

    return certify, execute, refusal_of


def health(agent):
    return {node["name"]: node for node in agent("get_status")["nodes"]}


def transition(stack, node, label, state):
    client = stack.ros.create_client(ChangeState, f"{node}/change_state")
    eventually(client.service_is_ready, "the lifecycle service")
    client.call_async(ChangeState.Request(transition=Transition(label=label)))
    eventually(lambda: health(stack.agent)[node]["state"] == state, f"{node} to be {state}")


def test_each_node_is_an_active_lifecycle_node_in_a_process_of_its_own(stack, agent):
    nodes = health(agent)
    assert set(nodes) == NODES
    assert {node["state"] for node in nodes.values()} == {"active"}
    assert len({node["pid"] for node in nodes.values()}) == len(NODES)
    wanted = {f"{stack.ros.get_namespace()}/{name}/change_state" for name in NODES}
    eventually(lambda: wanted <= dict(stack.ros.get_service_names_and_types()).keys(), "the lifecycle services")


def test_a_chunk_that_claims_to_take_no_time_is_watched_to_its_end(stack, gate):
    certify, execute, _ = gate
    outcome = execute(calls.Execute(certificate_id=certify(CHUNK.but(duration=0.0))))
    assert outcome.status == "succeeded" and outcome.state.positions[0] == pytest.approx(0.1, abs=1e-3)
    assert stack.is_at_rest()


def test_each_tiers_output_is_published(stack, agent):
    actions = (
        endpoints.DECOMPOSE,
        endpoints.PLAN_ACTIONS,
        endpoints.ENCODE,
        endpoints.MAP_MOTION,
        endpoints.VERIFY,
        endpoints.EXECUTE,
    )
    heard = {}
    for topic in (*(action.output for action in actions), endpoints.PLANS):
        stack.ros.create_subscription(
            message_type(topic.message), topic.name, lambda m, name=topic.name: heard.update({name: m}), qos_of(topic)
        )
    result = agent.task("close the gripper")
    eventually(
        lambda: len(heard) == 7 and heard["adapter/output"].chunk_id == result["chunks"][0]["chunk_id"], "every output"
    )
    assert (list(heard["planner/output"].chunks[0].force), list(heard["encoder/output"].chunks[0].force)) == (
        [],
        [20.0],
    )


def test_a_certificate_moves_the_robot_once(stack, gate):
    certify, execute, refusal_of = gate
    certificate = certify()
    assert execute(calls.Execute(certificate_id=certificate)).status == "succeeded"
    assert stack.twin().positions[0] == pytest.approx(0.1, abs=1e-4)
    stack.agent.do("reset_scene")
    assert refusal_of(certificate) == refusal_of("0" * 32) == {"not_permitted"}


def test_an_unsafe_chunk_gets_no_certificate(stack, gate):
    assert gate[0](move_chunk(bodies_of(), [0.0, 0.1], [READY, turned(j1=1.0)])) is None


def test_a_certificate_for_another_state_or_scene_moves_nothing(stack, agent, gate):
    certify, _, refusal_of = gate
    world = stack.ros.call(endpoints.GET_SNAPSHOT, calls.GetSnapshot())
    assert refusal_of(certify(snapshot=snapshot_of(bodies_of(), world.objects, turned(j2=0.002)))) == {"stale_state"}
    assert refusal_of(certify(snapshot=world.but(objects=()))) == {"stale_state"}
    certificate = certify()
    agent.do("add_object", name="far", shape="sphere", size=[0.01], position=[2, 2, 2])
    assert refusal_of(certificate) == {"stale_state"}


def test_the_adapter_enforces_the_emergency_stop_itself(stack, agent, gate):
    certificate = gate[0]()
    agent("emergency_stop")
    assert gate[2](certificate) == {"estopped"}


@pytest.mark.long
def test_a_long_verification_delays_neither_a_stop_nor_a_heartbeat(stack, agent, gate):
    # The hand grazes many shelves for ten minutes, so the proof must take very many tiny steps.
    for number in range(200):
        agent.do("add_object", name=f"shelf{number}", shape="box", size=[0.3, 0.3, 0.02], position=[0.33, 0, 0.464])
    names = list(agent("get_joint_state")["positions"])

    def verified_plans():
        with closing(sqlite3.connect(stack.home / "journal.sqlite3")) as journal:
            return journal.execute("SELECT plan_id FROM plans WHERE plan LIKE '%follow_trajectory%'").fetchall()

    points = [
        {"positions": turned(j1=0.1 * (index % 2)).tolist(), "time_from_start": 1.0 * index} for index in range(601)
    ]
    before, verifying = stack.twin(), agent.begin("follow_trajectory", joint_names=names, points=points)
    verifier = psutil.Process(health(agent)["verifier"]["pid"])
    # Busy for longer than the manager waits for a heartbeat.
    long_enough = verifier.cpu_times().user + 3.0
    eventually(lambda: verifier.cpu_times().user > long_enough, "the verifier to work")
    assert agent("stop")["status"] == "stopped"
    assert verifying.result().structured_content["status"] == "stopped"
    assert stack.twin() == before and agent("get_status")["state"] == "idle"
    assert not verified_plans(), "the stop waited for the verdict"
    agent.do("set_gripper", width=0.07)


@pytest.mark.parametrize("node", ["decomposer", "world", "twin"])
def test_an_inactive_node_does_no_work(stack, agent, node):
    before = stack.twin()
    transition(stack, node, "deactivate", "inactive")
    assert codes_of(agent("set_gripper", width=0.0)) == {"disarmed"}
    if node == "twin":
        with pytest.raises(Refusal, match="not active"):
            stack.ros.call(endpoints.STEP_TWIN, calls.StepTwin(duration_ns=1))
    else:
        assert codes_of(agent("submit_task", instruction="close the gripper")) == {"unavailable"}
        transition(stack, node, "cleanup", "unconfigured")
        transition(stack, node, "configure", "inactive")
    transition(stack, node, "activate", "active")
    assert stack.twin() == before
    stack.ros.call(endpoints.ARM, calls.Control())
    agent.do("set_gripper", width=0.07)


@pytest.mark.parametrize("node", ["mapper", "adapter", "orchestrator"])
@pytest.mark.long
def test_a_killed_node_stops_the_robot_and_comes_back_disarmed(stack, agent, node):
    run, pid = agent("move_to_joints", **SLOW), health(agent)[node]["pid"]
    eventually(lambda: stack.twin().positions[0] > 0.01, "the arm to move")
    os.kill(pid, signal.SIGKILL)
    eventually(lambda: (now := health(agent)[node])["pid"] != pid and now["state"] == "active", "its replacement")
    eventually(lambda: agent("wait_for", id=run["id"], timeout=1)["status"] in ("stopped", "failed"), "the run's end")
    if node != "orchestrator":
        assert agent("wait_for", id=run["id"])["outcomes"][0]["stop_method"] == (
            "held" if node == "adapter" else "braked"
        )
    status = agent("get_status")
    assert status["state"] == "disarmed" and node in status["reason"]
    # The twin's time stands still while nobody steps it, so let some pass.
    stack.ros.call(endpoints.STEP_TWIN, calls.StepTwin(duration_ns=500_000_000))
    assert stack.is_at_rest()
    stack.ros.call(endpoints.ARM, calls.Control())
    goals = stack.twin().goals
    assert agent("execute_plan", plan_id=run["plan_id"])["cached"]
    assert stack.twin().goals == goals
    agent.do("stabilize")
