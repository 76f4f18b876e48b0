"""The demos of a base and of a drone: navigation, refusals, and a controller that the filter holds back."""

import math
from typing import Any

from mcp_robot.controllers.examples import examples_for
from mcp_robot.model.group import Group
from mcp_robot_bringup.demo.narrator import Narrator, expect


def _at(position: list[float]) -> list[float]:
    return [round(value, 2) + 0.0 for value in position]


async def _succeed(narrator: Narrator, tool: str, **arguments: Any) -> dict[str, Any]:
    result = await narrator.follow(tool, **arguments)
    expect(result["status"] == "succeeded", f"{tool} to succeed", result)
    return await narrator.call("get_pose")


async def _arrive(narrator: Narrator, tool: str, **goal: float) -> None:
    pose = await _succeed(narrator, tool, **goal, speed=1.0)
    miss = math.dist(pose["position"][: len(goal)], list(goal.values()))
    expect(miss <= 0.1, "to arrive within 0.1 m", pose)
    print(f"  Succeeded. It is measured at {_at(pose['position'])}, {miss * 100:.1f} cm from the goal.")


async def _be_refused(narrator: Narrator, code: str, tool: str, **arguments: Any) -> None:
    before = await narrator.call("get_pose")
    refused = await narrator.show(tool, **arguments)
    causes = [violation["message"] for violation in refused.get("violations", ()) if violation["code"] == code]
    expect(refused["status"] == "rejected" and bool(causes), f"a refusal with {code}", refused)
    expect(await narrator.call("get_pose") == before, "the robot to stay still", refused)
    print(f"  Rejected with {code}, and nothing moved: {causes[0]}")


async def _ram(narrator: Narrator, group: Group, name: str) -> None:
    x, y, _ = (await narrator.objects())[name]["position"]
    seek = examples_for(group)["seek"]
    arguments = {"code": seek.code, "interface": seek.interface, "parameters": [x, y], "max_duration": 8.0}
    result = await narrator.follow("deploy_controller", **arguments)
    held = result.get("controller", {}).get("clamps", {}).get("scene_collision", 0)
    expect(result["status"] == "stopped" and held > 0, "the filter to hold it back", result)
    where = _at(result["state"]["vehicle"]["position"])
    print(f"  This controller steered straight at the {name}. The filter held it back in {held} ticks, at {where}.")


async def show_a_drive(narrator: Narrator, group: Group) -> None:
    print(f"Ready. The scene has: {', '.join(await narrator.objects())}.")
    await _arrive(narrator, "navigate_to", x=3.0, y=0.0)
    await _be_refused(narrator, "workspace", "navigate_to", x=20.0, y=0.0)
    await _be_refused(narrator, "unstable", "submit_task", instruction="go to extended, then go to 3, 2", execute=True)
    await _ram(narrator, group, "crate")


async def show_a_flight(narrator: Narrator, group: Group) -> None:
    print(f"Ready. The scene has: {', '.join(await narrator.objects())}.")
    await _be_refused(narrator, "not_permitted", "go_to", x=2.0, y=1.0, z=2.0)
    pose = await _succeed(narrator, "takeoff", altitude=1.5)
    expect(pose["airborne"], "it to be in the air", pose)
    print(f"  Succeeded. It holds at {_at(pose['position'])}, in the mode {pose['mode']}.")
    await _be_refused(narrator, "workspace", "go_to", x=0.0, y=0.0, z=30.0)
    await _arrive(narrator, "go_to", x=2.0, y=1.0, z=2.0)
    await _ram(narrator, group, "mast")
    await _arrive(narrator, "go_to", x=2.0, y=0.0, z=1.5)
    pose = await _succeed(narrator, "land")
    expect(not pose["airborne"], "it to be on the ground", pose)
    print(f"  Succeeded. It stands at {_at(pose['position'])}, with {pose['battery']:.0%} of its battery.")
