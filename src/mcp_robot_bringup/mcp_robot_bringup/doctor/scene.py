"""Warnings about a scene whose loose objects could not stand as its file has them."""

from collections.abc import Iterator, Sequence

from mcp_robot.contracts.world import SceneObject
from mcp_robot.model.objects.supports import RESTING_GAP, Supports, gap_between
from mcp_robot_nodes.drivers.findings import Finding

_BY_ITS_CENTRE = "Correct its `position`, which is that of its centre or of a mesh's origin, or its `size`."


def check_scene(objects: Sequence[SceneObject]) -> Iterator[Finding]:
    supports = Supports(item for item in objects if not item.keep_out)
    for item in (item for item in supports.objects if item.movable):
        if sunk := [other.name for other in supports.near(item, 0.0) if gap_between(item, other, 0.0) < -RESTING_GAP]:
            yield Finding(f"{item.name} is partly inside {', '.join(sunk)}.", _BY_ITS_CENTRE, None)
        elif not supports.under(item):
            yield Finding(f"{item.name} rests on nothing.", f"{_BY_ITS_CENTRE} Or declare what bears it.", None)
        if supports.spare_strength(item) <= 0.0:
            problem = f"{item.name} has more weight to bear than its max_force of {item.max_force:g} N."
            yield Finding(problem, "Give each `mass` in kilograms.", None)
