"""Finds the ways to pick an object up with a suction cup: on a flat side, as near over its centre as can be."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from mcp_robot.contracts.planning import ActionChunk
from mcp_robot.contracts.violations import refusal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.geometry.deterministic_math import dot
from mcp_robot.model.geometry.shapes import radius_of
from mcp_robot.model.geometry.transforms import UP, Array, rotation_about, to_matrix, transform, turn_between
from mcp_robot.model.objects.containers import laden
from mcp_robot.model.objects.resting import footings
from mcp_robot.model.objects.seal import WITHIN_THE_EDGE, Cup, ray
from mcp_robot.model.parts.suction import VACUUM_OFF, VACUUM_ON
from mcp_robot.model.prediction import after_grip, with_tool_at
from mcp_robot.planning.encoder import can_hold
from mcp_robot.planning.skills.base import Hopeless, Option, PlanningContext
from mcp_robot.planning.skills.grasps import Grasp
from mcp_robot.planning.skills.gripper import weigh
from mcp_robot.planning.skills.taking import Taking

# Besides the middle, the cup is tried at these multiples of its radius from there, in eight directions.
_ASIDE = (0.5, 1.0, 2.0, 3.0)
# A cup comes in no more steeply from below than this sine. A given approach serves the sides within this cosine of it.
_FROM_BELOW, _SQUARE_TO = 0.1, 0.96
_MOST_SIDES, _PLACES_ON_A_SIDE = 12, 3


class Sealing(Taking):
    def _directions(self) -> list[Array]:
        """Returns the unit vectors along which the cup meets a side squarely, the most downward first."""
        rotation, given = to_matrix(self._item.pose)[:3, :3], self._approach
        inwards = [-dot(rotation, footing.down) for footing in footings(self._item)[:_MOST_SIDES]]
        found = [*inwards, *(-way for way in inwards), -UP if given is None else given]
        found = [way for way in found if way[2] < _FROM_BELOW and (given is None or dot(way, given) > _SQUARE_TO)]
        return sorted({(np.round(way, 2) + 0.0).tobytes(): way for way in found[::-1]}.values(), key=lambda way: way[2])

    def _seals(self, tool: Array) -> bool:
        return Cup(self._context.bodies, with_tool_at(self._context.snapshot, tool)).seals_on(self._item)

    def _on_a_side(self, direction: Array) -> Iterator[Array]:
        """Yields the tool's poses at which the cup seals on the side that it meets along that direction."""
        context, cup, reach = self._context, self._context.bodies.group.suction, 2 * radius_of(self._item)
        assert cup
        rotation = dot(turn_between(context.tool_pose[:3, 2], direction), context.tool_pose[:3, :3])
        around = [dot(rotation_about(direction, math.pi / 4 * eighths), rotation[:, 0]) for eighths in range(8)]
        for aside in (np.zeros(3), *(way * times * cup.radius for times in _ASIDE for way in around)):
            start = self._item.pose.position + aside - direction * reach
            if (depth := ray(context.bodies.of_object(self._item), start, direction, 2 * reach)) is None:
                continue
            # The first leaves the most room for errors, and the second suits a side that bulges.
            tools = (transform(start + direction * (depth - cup.stroke * share), rotation) for share in (0.5, 0.25))
            yield from itertools.islice(filter(self._seals, tools), 1)

    def _candidates(self) -> list[Grasp]:
        item, cup = self._item, self._context.bodies.group.suction
        assert cup
        if self._step.grasp:
            tools = list(filter(self._seals, [to_matrix(self._step.grasp)]))
        else:
            sides = (itertools.islice(self._on_a_side(way), _PLACES_ON_A_SIDE) for way in self._directions())
            tools = [
                dot(tool, transform(np.zeros(3), rotation_about(UP, math.pi / 2 * quarters)))
                for tool in itertools.chain(*sides)
                for quarters in (0, 1, -1, 2)
            ]
        if not tools:
            where = (
                "at that grasp" if self._step.grasp else "from that direction" if self._step.approach else "as it lies"
            )
            message = (
                f"The cup would not seal on {item.name} {where}. It needs a flat side that is "
                f"{2 * (cup.radius + WITHIN_THE_EDGE):g} m across, within {cup.stroke:g} m of the tool."
            )
            raise Hopeless(refusal("unreachable", message, bodies=(item.name,)).violations)
        load = laden(item, self._context.snapshot.objects)
        firm = [tool for tool in tools if can_hold(cup, load, tuple(item.pose.position - tool[:3, 3]))]
        # If none is firm, the first goes on to be refused with its load.
        return [Grasp(tool, 0.0) for tool in firm or tools[:1]]

    def options(self) -> Iterator[Option]:
        self._require_within_reach(candidates := self._candidates())
        done, found = set[int](), False
        for is_tight, (index, grasp) in itertools.product((False, True), enumerate(candidates)):
            if index in done or self._context.effort.left <= 0:
                continue
            if not self._room.fits(grasp.tool, 0.0, is_tight=is_tight, gripped=self._item.name):
                continue
            if (start := self._start_for(grasp.tool, 0.0, is_tight)) is not None:
                done.add(index)
                if option := self._option(grasp, grasp.tool, 0.0, start):
                    found = True
                    yield replace(option, label=f"grasp{index}")
        if not found:
            raise self._refusal()

    def _holding(self, grasp: Grasp, there: Snapshot, opening: float) -> Snapshot | None:
        held = after_grip(self._context.bodies, there, VACUUM_ON, None)
        return held if held.robot.held == self._item.name else None

    def _preparation(self, opening: float) -> list[ActionChunk]:
        """The vacuum may have been left on, as when a load was lost."""
        return [ActionChunk(kind="grip", summary="switch the vacuum off", width=VACUUM_OFF)]

    def _gripping(self, holding: PlanningContext) -> Option:
        weighing = weigh(holding)
        return Option((self._grip(holding, VACUUM_ON), *weighing.chunks), weighing.after)
