"""The SROS2 policy. Fast DDS in the wheels cannot enforce one, so this reads it."""

from fnmatch import fnmatch
from xml.etree import ElementTree

import pytest

from tests.support.failover import NODES
from tests.support.needs import needs
from tests.support.stack import command, processes_of

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    result = command(home, "sros2", "--namespace", "cell")
    assert result.returncode == 0 and not processes_of(home), result.stderr
    return result.stdout


def allowed(policy, verb, name):
    return {
        enclave.get("path").removeprefix("/cell/mcp_robot/")
        for enclave in ElementTree.fromstring(policy).iter("enclave")
        if any(fnmatch(name, entry.text) for entry in enclave.findall(f".//*[@{verb}='ALLOW']/*"))
    }


@pytest.mark.parametrize(
    ("verb", "name", "who"),
    [
        ("call", "arm_controller/follow_joint_trajectory", {"adapter"}),
        ("call", "gripper_controller/gripper_cmd", {"adapter"}),
        ("request", "arm_controller/follow_joint_trajectory/_action/send_goal", set()),
        ("request", "arm_controller/follow_joint_trajectory/_action/cancel_goal", {"manager"}),
        ("publish", "forward_position_controller/commands", {"wasm_controller"}),
        ("publish", "arm_controller/joint_trajectory", set()),
        ("publish", "arm_controller/speed_scaling_input", set()),
        ("publish", "joint_states", set()),
        ("request", "arm_controller/set_parameters", set()),
        ("request", "controller_manager/load_controller", set()),
        ("request", "controller_manager/switch_controller", {"adapter", "wasm_controller", "manager"}),
        ("request", "mcp_robot/adapter/arm", {"operator"}),
        ("request", "mcp_robot/adapter/reset", {"operator"}),
        ("request", "mcp_robot/verifier/change_state", {"manager"}),
        ("reply", "mcp_robot/verifier/redeem", {"verifier"}),
        ("call", "mcp_robot/orchestrator/run", {"mcp_bridge"}),
        ("reply", "mcp_robot/mcp_bridge_4711/get_state", {"mcp_bridge"}),
        ("subscribe", "front_camera/image_raw/compressed", {"world", "doctor"}),
    ],
)
def test_who_may_do_what(policy, verb, name, who):
    assert allowed(policy, verb, f"/cell/{name}") == who


def test_each_node_has_an_enclave_of_its_own(policy):
    assert allowed(policy, "publish", "/rosout") == {*NODES, "operator", "doctor", "visualizer"}


@needs("sros2")
def test_it_is_valid_by_upstreams_schema(policy, tmp_path):
    from sros2.policy import load_policy

    (tmp_path / "policy.xml").write_text(policy)
    assert load_policy(str(tmp_path / "policy.xml")).getroot().tag == "policy"
