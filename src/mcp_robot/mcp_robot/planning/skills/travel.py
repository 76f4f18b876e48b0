"""Skills that take the whole robot somewhere in the map frame."""

import math
from collections.abc import Iterator
from typing import Annotated, cast

import numpy as np
from pydantic import Field

from mcp_robot.contracts.arguments import Number, Point, Text, Vector, Yaw
from mcp_robot.contracts.planning import ActionChunk, Subgoal, Travel, TravelSkill
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.model.geometry.deterministic_math import atan2, cos, norm, sin
from mcp_robot.model.geometry.transforms import Array, vector
from mcp_robot.model.group import Group
from mcp_robot.model.prediction import after_travel
from mcp_robot.model.vehicles.map_frame import in_map, place_of, turn_between
from mcp_robot.model.vehicles.obstacle_map import ObstacleMap
from mcp_robot.planning.grammar import LENGTH, NUMBER
from mcp_robot.planning.skills.base import Option, PlanningContext
from mcp_robot.planning.skills.skill import BuiltInSkill, MovingArguments, numbers

_Beside = Annotated[Text, Field(description="An object, to stop beside and face.")]
_DEFAULT_ALTITUDE = 1.5
_SIDES = 16
_STEP = 0.05
_FURTHEST_STEPS = 200
# A spot beside an object has this much spare room (m), so that a navigator's inflation and tolerance still fit.
_SPARE = 0.25


def place_at_the_start(context: PlanningContext, skill: str) -> Array:
    state = context.snapshot.robot.vehicle
    assert state is not None
    if objections := context.bodies.robot.require_vehicle().objections(state, cast(TravelSkill, skill)):
        raise Refusal(objections)
    return place_of(state)


def travel_to(context: PlanningContext, subgoal: Subgoal, summary: str, here: Array, goal: Array, yaw: float) -> Option:
    travel = Travel(
        skill=cast(TravelSkill, subgoal.skill),
        start=vector(here[:3]),
        goal=vector(goal),
        yaw=turn_between(0.0, yaw if subgoal.yaw is None else subgoal.yaw),
    )
    chunk = ActionChunk(kind="travel", summary=summary, speed=context.speed, travel=travel)
    return Option((chunk,), after_travel(context.snapshot, travel))


def _beside(context: PlanningContext, name: str, here: Array) -> tuple[Array, float]:
    """Returns a clear point at the robot's height, near both it and the object, and the yaw (rad) facing the object."""
    obstacle_map = ObstacleMap(context.bodies, context.snapshot)
    target = next(item for item in in_map(context.snapshot) if item.name == name)
    centre, spots = np.array([*target.pose.position[:2], here[2]]), []
    for side in range(_SIDES):
        outwards, distance = np.array([cos(side * math.tau / _SIDES), sin(side * math.tau / _SIDES), 0.0]), 0.0
        for _ in range(_FURTHEST_STEPS):
            if (lacking := _SPARE - float(obstacle_map.room_at(spot := centre + outwards * distance).min())) <= 0.0:
                spots.append((2.0 * distance + norm(spot - here[:3]), side, spot))
                break
            distance += max(lacking, _STEP)
    if not spots:
        raise refusal("no_path", f"There is no room beside {name} inside the fence.", bodies=(name,))
    spot = min(spots)[2]
    return spot, atan2(centre[1] - spot[1], centre[0] - spot[0]) if norm(centre - spot) else float(here[3])


class _Travel(BuiltInSkill):
    needs, moves_the_arm, carries = "vehicle", False, False

    def is_offered(self, group: Group) -> bool:
        return bool((vehicle := group.robot.vehicle) and self.name in vehicle.skills)

    def require_part(self, group: Group) -> None:
        group.robot.require_vehicle(self.name)


class _Go(_Travel):
    def label(self, step: Subgoal) -> str:
        return f"go to {step.target or numbers(step.position)}"

    def options(self, context: PlanningContext, subgoal: Subgoal) -> Iterator[Option]:
        """Travels to a target, which it then faces, or to a position, where it keeps its heading.

        A given yaw overrides either heading. A position of only x and y keeps the current height.
        """
        here = place_at_the_start(context, subgoal.skill)
        if subgoal.target:
            yield travel_to(context, subgoal, f"go to {subgoal.target}", here, *_beside(context, subgoal.target, here))
            return
        goal = np.array([*subgoal.position, here[2]][:3])
        yield travel_to(context, subgoal, f"go to {list(subgoal.position)}", here, goal, float(here[3]))


class TakeOff(_Travel):
    name, phrases = "takeoff", ("take off [to 2 m]",)
    expressions = (
        rf"(?:take off|take-off|takeoff|lift off)(?: to(?: an? (?:altitude|height) of)? {LENGTH})?",
        rf"(?:take off|take-off|takeoff|lift off) to (?P<length>{NUMBER})",
    )

    class Arguments(MovingArguments):
        altitude: Number | None = Field(default=None, description="Metres. Default: 1.5.")

    def label(self, step: Subgoal) -> str:
        return "take off" + ("" if step.altitude is None else f" to {step.altitude:g} m")

    def options(self, context: PlanningContext, subgoal: Subgoal) -> Iterator[Option]:
        here = place_at_the_start(context, subgoal.skill)
        altitude = _DEFAULT_ALTITUDE if subgoal.altitude is None else subgoal.altitude
        yield travel_to(
            context, subgoal, f"take off to {altitude:g} m", here, np.append(here[:2], altitude), float(here[3])
        )


class Land(_Travel):
    name, phrases, expressions = "land", ("land",), (r"land(?: here| the drone)?",)

    def label(self, step: Subgoal) -> str:
        return "land"

    def options(self, context: PlanningContext, subgoal: Subgoal) -> Iterator[Option]:
        here = place_at_the_start(context, subgoal.skill)
        height = ObstacleMap(context.bodies, context.snapshot).landed_height
        yield travel_to(context, subgoal, "land", here, np.append(here[:2], height), float(here[3]))


class NavigateTo(_Go):
    name, phrases, carries = "navigate_to", ("go to X, Y|the OBJECT",), True
    expressions = (r"(?:drive|navigate)(?: back)? to (?P<target>.+)",)

    class Arguments(MovingArguments):
        """Give a position or a target."""

        position: Point | None = None
        target: _Beside | None = None
        yaw: Yaw | None = None


class FlyTo(_Go):
    name, phrases = "fly_to", ("go to X, Y[, Z]|the OBJECT",)
    expressions = (r"fly(?: back)? to (?P<target>.+)",)

    class Arguments(MovingArguments):
        """Give a position or a target."""

        position: Vector | None = None
        target: _Beside | None = None
        yaw: Yaw | None = None
