"""Has the detected things that a request is about put into the scene, before it is planned."""

from collections.abc import Callable
from contextlib import suppress

from mcp_robot.contracts.calls import DeclareDetected, Decompose, Detect
from mcp_robot.contracts.planning import Request, Subgoals
from mcp_robot.contracts.violations import Refusal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.vehicles.map_frame import in_base
from mcp_robot.stack.endpoints import CAMERA_TIMEOUT
from mcp_robot.stack.orchestrator.tiers import Tiers


def declare_for(tiers: Tiers, decompose: Callable[[Decompose], Subgoals], request: Request, now: Snapshot) -> bool:
    """Returns True if the scene may have changed. A request that is wrong is left for its planning to refuse."""
    if all(group.unseen for group in now.clutter) and not (tiers.robot.base and tiers.robot.can_hold):
        return False
    known = {item.name for item in now.every_object}
    detected = [seen.object for seen in tiers.detect(Detect(recall=True)).objects if seen.object.name not in known]
    with suppress(Refusal):
        with_them = now.but(objects=(*now.objects, *in_base(now.robot.vehicle, tuple(detected))))
        stage = decompose(Decompose(request=request, snapshot=with_them))
        subgoals = (*stage.subgoals, *stage.later)
        names = {name for step in subgoals for name in (step.object, step.target)} & {item.name for item in detected}
        if names or subgoals[0].skill == "empty":
            call = DeclareDetected(names=tuple(sorted(filter(None, names))))
            tiers.declare(
                call.but(contents_of=subgoals[0].object) if subgoals[0].skill == "empty" else call, CAMERA_TIMEOUT
            )
            return True
    return False
