"""A controller from the guide polishes the table under force control, and is replaced while it runs."""

import asyncio
import re
from typing import Any

from mcp_robot_bringup.demo.narrator import Narrator, expect

_NEWTONS, _TOLERANCE = 5.0, 2.0
# The start pose and the height above the table (in metres) are the tool point's. The fingertips reach 9.5 mm beyond it.
_START = {"x": 0.35, "y": -0.02, "orientation": [1, 0, 0, 0]}
_HEIGHT = 0.012
_FIRST_CIRCLE, _SECOND_CIRCLE = [0.03, 2.0, _NEWTONS], [0.015, -4.0, _NEWTONS]
# These count the ticks allowed for touching down and settling, for settling on a new circle, and for measuring.
_SETTLING, _RESETTLING, _WATCHED = 170, 60, 150
_POLL_SECONDS = 0.1


async def _done(narrator: Narrator, tool: str, **arguments: Any) -> None:
    result = await narrator.follow(tool, **arguments)
    expect(result["status"] == "succeeded", f"{tool} to succeed", result)


async def _polish(narrator: Narrator, code: str, parameters: list[float], settling: int) -> str:
    arguments = {"code": code, "interface": "tool_twist", "parameters": parameters, "max_duration": 600}
    run = await narrator.show("deploy_controller", **arguments)
    expect(run["status"] == "running", "the controller to run", run)
    rehearsal = run["rehearsal"]
    print(f"  Rehearsed for {rehearsal['ticks']} ticks, using {rehearsal['peak_fuel']} fuel a tick. Now at 100 Hz.")
    status: dict[str, Any] = {"tick": 0}
    while status["tick"] < settling + _WATCHED:
        await narrator.record()
        await asyncio.sleep(_POLL_SECONDS)
        status = await narrator.call("get_controller_status")
        expect(status.get("running") is True, "the controller to go on", status)
    forces = [point["force"][2] for point in status["trace"] if point["tick"] >= settling]
    expect(all(abs(force - _NEWTONS) <= _TOLERANCE for force in forces), f"a force near {_NEWTONS:g} N", status)
    print(
        f"  It presses with {min(forces):.1f} to {max(forces):.1f} N. "
        f"The filter changed {status['clamped_ticks']} of {status['tick']} commands."
    )
    return str(run["id"])


async def show_a_controller(narrator: Narrator) -> None:
    guide = await narrator.show("get_guide", topic="controller-guide")
    example = re.search(r"### polish.*?```wat\n(.*?)```", guide.get("text", ""), re.DOTALL)
    table = (await narrator.objects()).get("table", {})
    expect(bool(example and table.get("touchable")), "a polishing example and a touchable table", guide | {"text": ""})
    assert example is not None
    print("  The guide has this robot's channels, and a controller in WebAssembly text that polishes.")
    await _done(narrator, "set_gripper", width=0.0)
    await _done(narrator, "move_to_pose", **_START, z=table["position"][2] + table["size"][2] / 2 + _HEIGHT)
    first = await _polish(narrator, example[1], _FIRST_CIRCLE, _SETTLING)
    await _polish(narrator, example[1], _SECOND_CIRCLE, _RESETTLING)
    replaced = await narrator.call("wait_for", id=first)
    expect(replaced.get("stop_reason") == "replaced", "the first controller to be replaced", replaced)
    print("  It took over from the first between two ticks.")
    stopped = await narrator.show("stop_controller")
    expect(stopped.get("controller", {}).get("stop_reason") == "requested", "a stop", stopped)
    await _done(narrator, "move_to_named_target", target_name="home")
    print("  Home again, by a certified move.")
