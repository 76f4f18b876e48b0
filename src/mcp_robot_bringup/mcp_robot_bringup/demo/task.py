"""Plans a task in words twice, carries it out once, and shows that an unsafe one is refused."""

import math
import time
from typing import Any

from mcp_robot_bringup.demo.narrator import Narrator, expect

# The second task is for any scene that has no cup.
_CHORES = "pour the cup into the bowl, put the cup on the shelf, then stand the bottle up"
_CUBE = "pick up the cube and put it in the bin"
# A thing stands upright if its axis is within this many radians of the vertical.
_UPRIGHT = 0.03

type Objects = dict[str, Any]


async def _plan_twice(narrator: Narrator, task: str) -> str:
    began = time.monotonic()
    plan = await narrator.show("submit_task", instruction=task)
    expect(plan["status"] == "planned", "a plan", plan)
    print(f"  Planned and certified in {time.monotonic() - began:.2f} s as {plan['plan_id']}:")
    for chunk in plan["chunks"]:
        print(f"    {chunk['duration']:5.2f} s  {chunk['summary']}")
    again = await narrator.show("submit_task", instruction=task)
    expect(all(again.get(key) == plan[key] for key in ("plan_id", "command_digest")), "the same plan", again)
    print(f"  Same request, same state: the same id, and the same command bytes ({plan['command_digest'][:16]}).")
    return str(plan["plan_id"])


def _check_the_chores(objects: Objects) -> str:
    bowl, beads = objects["bowl"], [item for name, item in objects.items() if name.startswith("bead")]
    for bead in beads:
        expect(math.dist(bead["position"], bowl["position"]) < bowl["size"][1], "each bead in the bowl", bead)
    for item in (objects["cup"], objects["bottle"]):
        expect(2 * math.hypot(*item["orientation"][:2]) < _UPRIGHT, f"the {item['name']} upright", item)
    expect(objects["cup"]["position"][2] > objects["shelf"]["position"][2], "the cup on the shelf", objects["cup"])
    return f"All {len(beads)} beads are measured inside the bowl. The cup and the bottle stand upright."


def _check_the_cube(objects: Objects) -> str:
    cube, container = objects["cube"], objects["bin"]
    offsets = zip(cube["position"], container["position"], container["size"], strict=True)
    expect(all(abs(at - centre) < size / 2 for at, centre, size in offsets), "the cube in the bin", cube)
    return f"The cube is measured at {[round(value, 3) for value in cube['position']]}, inside the bin."


async def _expect_stillness(narrator: Narrator, tool: str, **arguments: Any) -> dict[str, Any]:
    before = await narrator.call("get_joint_state")
    result = await narrator.show(tool, **arguments)
    expect(await narrator.call("get_joint_state") == before, "the robot to stay still", result)
    return result


async def show_a_task(narrator: Narrator) -> None:
    print(f"Ready. The scene has: {', '.join(objects := await narrator.objects())}.")
    task, check = (_CHORES, _check_the_chores) if "cup" in objects else (_CUBE, _check_the_cube)
    plan_id = await _plan_twice(narrator, task)
    result = await narrator.follow("execute_plan", plan_id=plan_id)
    expect(result["status"] == "succeeded", "the plan to succeed", result)
    print(f"  Succeeded. {check(await narrator.objects())}")
    repeated = await _expect_stillness(narrator, "execute_plan", plan_id=plan_id)
    expect(repeated.get("cached") is True, "the recorded result", repeated)
    print("  A plan runs once. The recorded result came back with cached: true, and nothing moved.")
    refused = await _expect_stillness(narrator, "submit_task", instruction="grip with 150 N", execute=True)
    codes = [violation["code"] for violation in refused.get("violations", ())]
    expect(refused["status"] == "rejected" and codes == ["force_limit"], "a refusal for force", refused)
    print(f"  Rejected with force_limit, and nothing moved: {refused['violations'][0]['message']}")
