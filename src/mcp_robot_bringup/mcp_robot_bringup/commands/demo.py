"""demo: starts the stack, drives it as an MCP client, and checks everything that it narrates."""

import argparse
import asyncio
import base64
import json
import os
import sys
import time
from pathlib import Path
from typing import Any

import mcp_types
from mcp import Client, StdioServerParameters

from mcp_robot.errors import ConfigError
from mcp_robot_bringup.description import StackDescription
from mcp_robot_bringup.film import Film
from mcp_robot_bringup.home import Home
from mcp_robot_bringup.membership import Membership

_TASK = "pick up the cube and put it in the bin"


class DemoFailure(Exception):
    """Something that the demo meant to show did not happen."""


def _expect(happened: bool, what: str, result: dict[str, Any]) -> None:
    if not happened:
        causes = " ".join(violation["message"] for violation in result.get("violations", ()))
        raise DemoFailure(f"expected {what}, but: {causes or json.dumps(result)}")


class Demo:
    def __init__(self, client: Client, film: Film) -> None:
        self._client, self._film = client, film
        self._has_camera = True

    async def _call(self, tool: str, **arguments: Any) -> dict[str, Any]:
        return dict((await self._client.call_tool(tool, arguments)).structured_content or {})

    async def _show(self, tool: str, **arguments: Any) -> dict[str, Any]:
        print(f"\n> {tool}({', '.join(f'{name}={value!r}' for name, value in arguments.items())})", flush=True)
        return await self._call(tool, **arguments)

    async def _record(self) -> None:
        if self._has_camera:
            reply = await self._client.call_tool("get_camera_image", {})
            if isinstance(image := reply.content[0], mcp_types.ImageContent):
                self._film.add_frame(base64.b64decode(image.data))
                return
            self._has_camera = False
            print(
                f"  {(reply.structured_content or {})['violations'][0]['message']}\n  A drawing will be saved instead."
            )
        self._film.add_tool_position((await self._call("get_joint_state"))["tool_pose"]["position"])

    async def _objects(self) -> dict[str, Any]:
        scene = await self._call("get_scene")
        _expect("objects" in scene, "a scene", scene)
        return {item["name"]: item for item in scene["objects"]}

    async def _plan_twice(self) -> str:
        began = time.monotonic()
        plan = await self._show("submit_task", instruction=_TASK)
        _expect(plan["status"] == "planned", "a plan", plan)
        print(f"  Planned and certified in {time.monotonic() - began:.2f} s as {plan['plan_id']}:")
        for chunk in plan["chunks"]:
            print(f"    {chunk['duration']:5.2f} s  {chunk['summary']}")
        again = await self._show("submit_task", instruction=_TASK)
        _expect(all(again.get(key) == plan[key] for key in ("plan_id", "command_digest")), "the same plan", again)
        print(f"  Same request, same state: the same id, and the same command bytes ({plan['command_digest'][:16]}).")
        return str(plan["plan_id"])

    async def _execute(self, plan_id: str) -> None:
        await self._record()
        result = await self._show("execute_plan", plan_id=plan_id, wait=0.0)
        while result["status"] == "running":
            await self._record()
            result = await self._call("wait_for", id=result["id"], timeout=0.0 if self._has_camera else 0.1)
        await self._record()
        _expect(result["status"] == "succeeded", "the plan to succeed", result)
        objects = await self._objects()
        self._film.objects = list(objects.values())
        cube, container = objects["cube"], objects["bin"]
        offsets = zip(cube["position"], container["position"], container["size"], strict=True)
        _expect(all(abs(at - centre) < size / 2 for at, centre, size in offsets), "the cube in the bin", cube)
        print(
            f"  Succeeded. The cube is measured at {[round(value, 3) for value in cube['position']]}, inside the bin."
        )

    async def _expect_stillness(self, tool: str, **arguments: Any) -> dict[str, Any]:
        before = await self._call("get_joint_state")
        result = await self._show(tool, **arguments)
        _expect(await self._call("get_joint_state") == before, "the robot to stay still", result)
        return result

    async def run(self) -> None:
        print(f"Ready. The scene has: {', '.join(await self._objects())}.")
        plan_id = await self._plan_twice()
        await self._execute(plan_id)
        repeated = await self._expect_stillness("execute_plan", plan_id=plan_id)
        _expect(repeated.get("cached") is True, "the recorded result", repeated)
        print("  A plan runs once. The recorded result came back with cached: true, and nothing moved.")
        refused = await self._expect_stillness("submit_task", instruction="grip with 150 N", execute=True)
        codes = [violation["code"] for violation in refused.get("violations", ())]
        _expect(refused["status"] == "rejected" and codes == ["force_limit"], "a refusal for force", refused)
        print(f"  Rejected with force_limit, and nothing moved: {refused['violations'][0]['message']}")


async def _drive(server: StdioServerParameters, film: Film) -> DemoFailure | None:
    async with Client(server, client_info=mcp_types.Implementation(name="mcp-robot demo", version="1")) as client:
        try:
            await Demo(client, film).run()
        except DemoFailure as failure:
            # Raised through the client, it would come out wrapped in exception groups.
            return failure
    return None


def run(arguments: argparse.Namespace) -> int:
    home, film = Home(), Film()
    stack = StackDescription.from_arguments(arguments, home)
    output = Path(arguments.output or home.path / "demo.gif")
    if not output.absolute().parent.is_dir() or output.is_dir():
        raise ConfigError(f"cannot save to {output}: --output must name a file in a folder that exists")
    print(f"Starting the stack in {stack.settings.mode} mode...", flush=True)
    with Membership(home, stack, "owner"):
        server = StdioServerParameters(
            command=sys.executable, args=["-m", "mcp_robot_bringup", "mcp", "--attach"], env=dict(os.environ)
        )
        failure = asyncio.run(_drive(server, film))
    if failure:
        print(f"\nThe demo failed: {failure}", file=sys.stderr)
        return 1
    film.save(output)
    print(f"\nSaved the run to {output}")
    return 0
