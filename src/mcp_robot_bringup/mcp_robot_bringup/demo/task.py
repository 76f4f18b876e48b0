"""Plans a task in words twice, carries it out once, and shows that an unsafe one is refused."""

import time
from typing import Any

from mcp_robot_bringup.demo.narrator import Narrator, expect

_TASK = "pick up the cube and put it in the bin"


async def _plan_twice(narrator: Narrator) -> str:
    began = time.monotonic()
    plan = await narrator.show("submit_task", instruction=_TASK)
    expect(plan["status"] == "planned", "a plan", plan)
    print(f"  Planned and certified in {time.monotonic() - began:.2f} s as {plan['plan_id']}:")
    for chunk in plan["chunks"]:
        print(f"    {chunk['duration']:5.2f} s  {chunk['summary']}")
    again = await narrator.show("submit_task", instruction=_TASK)
    expect(all(again.get(key) == plan[key] for key in ("plan_id", "command_digest")), "the same plan", again)
    print(f"  Same request, same state: the same id, and the same command bytes ({plan['command_digest'][:16]}).")
    return str(plan["plan_id"])


async def _execute(narrator: Narrator, plan_id: str) -> None:
    result = await narrator.follow("execute_plan", plan_id=plan_id)
    expect(result["status"] == "succeeded", "the plan to succeed", result)
    objects = await narrator.objects()
    cube, container = objects["cube"], objects["bin"]
    offsets = zip(cube["position"], container["position"], container["size"], strict=True)
    expect(all(abs(at - centre) < size / 2 for at, centre, size in offsets), "the cube in the bin", cube)
    print(f"  Succeeded. The cube is measured at {[round(value, 3) for value in cube['position']]}, inside the bin.")


async def _expect_stillness(narrator: Narrator, tool: str, **arguments: Any) -> dict[str, Any]:
    before = await narrator.call("get_joint_state")
    result = await narrator.show(tool, **arguments)
    expect(await narrator.call("get_joint_state") == before, "the robot to stay still", result)
    return result


async def show_a_task(narrator: Narrator) -> None:
    print(f"Ready. The scene has: {', '.join(await narrator.objects())}.")
    plan_id = await _plan_twice(narrator)
    await _execute(narrator, plan_id)
    repeated = await _expect_stillness(narrator, "execute_plan", plan_id=plan_id)
    expect(repeated.get("cached") is True, "the recorded result", repeated)
    print("  A plan runs once. The recorded result came back with cached: true, and nothing moved.")
    refused = await _expect_stillness(narrator, "submit_task", instruction="grip with 150 N", execute=True)
    codes = [violation["code"] for violation in refused.get("violations", ())]
    expect(refused["status"] == "rejected" and codes == ["force_limit"], "a refusal for force", refused)
    print(f"  Rejected with force_limit, and nothing moved: {refused['violations'][0]['message']}")
