"""MCP as clients meet it: both eras, raw stdio, and HTTP. All join the stack of one `up`."""

import http.client
import io
import json
import shlex
import signal
import subprocess
import tomllib
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import numpy as np
import psutil
import pytest
from mcp import MCPError, StdioServerParameters
from PIL import Image

from mcp_robot import __version__
from mcp_robot.contracts.violations import Code
from mcp_robot.learning.episodes.files import read_summary
from mcp_robot.learning.frames import frames_of
from tests.support import npm
from tests.support.episodes import CAMERA, episode_of, messages_of
from tests.support.stack import (
    RUN,
    command,
    connect,
    environment,
    eventually,
    is_in_bin,
    mcp_server,
    over_http,
    processes_of,
    served,
    suspended,
)

TOOLS = {
    *("describe_robot", "get_joint_state", "get_scene", "get_camera_image", "get_status", "get_guide", "wait_for"),
    *("reset_scene", "add_object", "remove_object", "move_to_pose", "move_to_joints", "move_to_named_target"),
    *("set_gripper", "follow_trajectory", "submit_task", "execute_plan", "execute_chunk"),
    *("deploy_controller", "get_controller_status", "set_controller_parameters", "stop_controller"),
    *("stop", "stabilize", "emergency_stop"),
    *("list_episodes", "export_dataset", "check_policy", "run_policy", "locate", "detect_objects"),
}


@pytest.fixture(scope="module")
def up(tmp_path_factory):
    with served(tmp_path_factory.mktemp("home"), "--mode", "kinematic", "--record-cameras") as up:
        yield up


@pytest.fixture(scope="module")
def agent(up):
    with connect(mcp_server(up.home, "--attach")) as agent:
        yield agent


def test_the_tools_describe_themselves(agent):
    tools = {tool.name: tool for tool in agent.portal.call(agent.client.list_tools).tools}
    assert {name for name in tools if not name.startswith("lerobot_")} == TOOLS and "lerobot_run_command" in tools
    assert tools["move_to_pose"].input_schema["required"] == ["x", "y", "z"]
    assert tools["move_to_pose"].input_schema["properties"]["speed"]["maximum"] == 1.0
    assert "submit_task" in agent.client.instructions


def test_without_lerobot_its_tools_are_not_listed_and_ours_name_the_command(up, tmp_path):
    with connect(mcp_server(up.home, "--attach", MCP_ROBOT_MANAGED_LEROBOT=str(tmp_path))) as agent:
        assert {tool.name for tool in agent.portal.call(agent.client.list_tools).tools} == TOOLS
        for tool, argument in (("export_dataset", "root"), ("check_policy", "policy"), ("run_policy", "policy")):
            (violation,) = agent(tool, **{argument: "any"})["violations"]
            assert violation["code"] == "unavailable" and violation["message"].endswith("run setup --lerobot")


def test_a_kinematic_run_is_recorded_with_pictures_and_has_frames_between_its_ends(agent):
    agent("get_camera_image")
    episode = episode_of(agent, agent.do("move_to_joints", positions={"panda_joint1": 1.0}))
    assert Image.open(io.BytesIO(messages_of(episode, CAMERA)[0].data)).size == (640, 480)
    angles = frames_of(Path(episode["path"]), read_summary(Path(episode["path"])), 25).states[:, 0]
    assert angles[-1] > 0.99 and 0 <= np.diff(angles).min() < np.diff(angles).max() < 2.175 / 25
    agent.do("reset_scene")


def test_a_read_only_server_looks_and_stops_and_does_nothing_else(up):
    with connect(mcp_server(up.home, "--attach", "--read-only", "--toolsets", "robot")) as agent:
        listed = {tool.name: tool for tool in agent.portal.call(agent.client.list_tools).tools}
        stops = {name for name, tool in listed.items() if not tool.annotations.read_only_hint}
        assert stops == {"stop", "stop_controller", "emergency_stop"} and "get_scene" in listed
        before = agent.joints()
        for name in TOOLS - set(listed):
            assert agent(name, target_name="extended")["violations"][0]["code"] == "not_permitted"
        assert agent("stop")["status"] == "stopped" and agent.joints() == before


@pytest.mark.parametrize("era", ["2025-11-25", "2026-07-28"])
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_the_typescript_client_picks_and_places(up, transport, era):
    where = [RUN, "mcp", "--attach"] if transport == "stdio" else [up.url, up.token]
    seen = json.loads(npm.node("pick_and_place.mjs", era, *where, env=environment(up.home)))
    assert (seen["protocol"], seen["server"], seen["status"]) == (era, __version__, "succeeded")
    assert is_in_bin(seen["cube"]) and seen["refusals"] == ["unreachable", "unknown_name"]


@pytest.mark.parametrize("era", npm.APPLICABLE)
def test_the_conformance_suite(up, tmp_path, era):
    assert npm.failed_checks(up, era, tmp_path) == []


def test_describe_robot_has_the_limits(agent):
    description = agent("describe_robot")
    assert [joint["acceleration"] for joint in description["joints"]] == [15, 7.5, 10, 12.5, 15, 20, 20]
    assert description["joints"][3] == {
        "name": "panda_joint4",
        "lower": -3.0718,
        "upper": -0.0698,
        "velocity": 2.175,
        "acceleration": 12.5,
        "torque": 87,
    }
    channels = description["controller_channels"]
    assert [len(commands) for commands in channels["commands"].values()] == [7, 7, 6] and len(channels["states"]) == 34
    assert description["mode"] == "kinematic" and "pick" in description["skills"]


def test_the_resources_and_get_guide_say_the_same(agent):
    plan_id = agent("submit_task", instruction="pick up the egg")["plan_id"]
    uris = [resource.uri for resource in agent.portal.call(agent.client.list_resources).resources]
    (template,) = agent.portal.call(agent.client.list_resource_templates).resource_templates
    texts = {
        uri: agent.portal.call(agent.client.read_resource, uri).contents[0].text
        for uri in (*uris, template.uri_template.format(plan_id=plan_id))
    }
    assert texts == {uri: agent("get_guide", topic=uri.removeprefix("robot://"))["text"] for uri in texts}
    assert json.loads(texts["robot://status"])["state"] == "idle"
    assert json.loads(texts["robot://description"]) == agent("describe_robot")
    assert json.loads(texts[f"robot://plans/{plan_id}"])["chunks"][2]["action"]["force"] < 5.0
    assert all(f"`{code}`" in texts["robot://guide"] for code in Code.__args__)
    with pytest.raises(MCPError, match="no plan"):
        agent.portal.call(agent.client.read_resource, "robot://plans/nothing")


@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_both_eras_on_both_transports(up, transport, mode, version):
    with connect(mcp_server(up.home, "--attach") if transport == "stdio" else over_http(up), mode=mode) as agent:
        assert agent.client.protocol_version == version
        agent.do("reset_scene")
        assert agent.task("pick up the cube")["state"]["gripper"]["held"] == "cube"
        assert agent("move_to_pose", x=9, y=0, z=0)["violations"][0]["code"] == "unreachable"
        agent.do("reset_scene")


@pytest.mark.parametrize(
    ("headers", "status"),
    [({}, 401), ({"Authorization": "Bearer guess"}, 401), ({"Origin": "http://example.com"}, 403)],
)
def test_http_needs_the_token_and_a_local_origin(up, headers, status):
    headers = {"Authorization": f"Bearer {up.token}", **headers} if "Origin" in headers else headers
    assert httpx2.post(up.url, json={}, headers=headers, trust_env=False).status_code == status
    assert (up.home / "token").stat().st_mode & 0o077 == 0


def _posted(connection, up, tool, arguments):
    """The request is in the server's socket on return. It gives a function that reads the result."""
    meta = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
    params = {"name": tool, "arguments": arguments, "_meta": meta}
    headers = {
        "Authorization": f"Bearer {up.token}",
        "Accept": "application/json, text/event-stream",
        "Content-Type": "application/json",
        "Mcp-Protocol-Version": "2026-07-28",
        "Mcp-Method": "tools/call",
        "Mcp-Name": tool,
    }
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
    connection.request("POST", "/mcp", body, headers)

    def result():
        last = connection.getresponse().read().decode().rpartition("data: ")[2]
        return json.loads(last)["result"]["structuredContent"]

    return result


@pytest.mark.parametrize("is_connected", [False, True])
def test_a_stop_voids_an_unread_http_request_and_not_the_next(up, agent, is_connected):
    motion = "move_to_joints", {"positions": {"panda_joint1": 0.3}}
    with closing(http.client.HTTPConnection(urlsplit(up.url).netloc, timeout=60)) as connection:
        if is_connected:
            assert _posted(connection, up, "stop", ["not", "an", "object"])()["status"] == "stopped"
        before = agent.joints()
        with suspended(psutil.Process(up.process.pid)):
            result = _posted(connection, up, *motion)
            agent("stop")
        assert result()["status"] == "stopped" and agent.joints() == before
        agent("stop")
        assert _posted(connection, up, *motion)()["status"] == "succeeded"
    agent.do("reset_scene")


def test_only_mcp_goes_to_stdout_and_a_bare_nan_is_refused(up):
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "raw", "version": "0"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {
            "id": 2,
            "method": "tools/call",
            "params": {"name": "move_to_pose", "arguments": {"x": float("nan"), "y": 0, "z": 0.3}},
        },
        {"id": 3, "method": "tools/call", "params": {"name": "get_status"}},
    ]
    # ROS is told to log to stdout, as some users' shells do.
    variables = environment(up.home, RCUTILS_LOGGING_USE_STDOUT="1")
    with subprocess.Popen(
        [RUN, "mcp", "--attach"], env=variables, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as server:
        server.stdin.write("".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages))
        server.stdin.flush()
        replies = {(reply := json.loads(server.stdout.readline()))["id"]: reply["result"] for _ in range(3)}
        assert server.communicate()[0] == ""
    assert server.returncode == 0
    assert replies[2]["structuredContent"]["violations"][0]["code"] == "malformed"


def test_the_configuration_printed_for_each_client_works_from_anywhere(up, tmp_path):
    def printed(client):
        options = ("--mode", "kinematic", "--read-only", "--toolsets", "robot", "--client", client)
        return command(up.home, "config", *options).stdout

    *claude, name, described = shlex.split(printed("claude-code"))
    assert (claude[:3], name) == (["claude", "mcp", "add-json"], "robot")
    forms = [
        *(json.loads(printed(client))["mcpServers"]["robot"] for client in ("claude-desktop", "cursor")),
        json.loads(described),
        json.loads(printed("vscode"))["servers"]["robot"],
        tomllib.loads(printed("codex"))["mcp_servers"]["robot"],
    ]
    server, *others = ({key: form[key] for key in ("command", "args", "env")} for form in forms)
    assert others == [server] * 4 and server["command"] == RUN
    with connect(StdioServerParameters(**server, cwd=tmp_path)) as agent:
        assert agent("get_status")["state"] == "idle" and agent("reset_scene")["status"] == "rejected"


@pytest.mark.parametrize(
    "arguments",
    [
        ("mcp", "--mode", "physics"),
        ("mcp", "--mode", "kinematic", "--robot", "talos"),
        ("up", "--mode", "kinematic", "--port", "0"),
        ("demo",),
        ("mcp", "--mode", "kinematic", "--approve-all"),
    ],
)
def test_another_stack_in_the_same_home_is_an_error(up, arguments):
    result = command(up.home, *arguments)
    assert result.returncode == 2 and "already running" in result.stderr


def test_ctrl_c_leaves_no_process_but_other_peoples_clients(up, agent):
    up.process.send_signal(signal.SIGINT)
    assert up.process.wait(60) == 0
    eventually(
        lambda: [process.cmdline()[-2:] for process in processes_of(up.home)] == [["mcp", "--attach"]],
        "the stack to end",
    )
    assert "has ended" in agent("get_scene")["violations"][0]["message"]
