"""Plans a flight around and over obstacles, by an A* search among their corners."""

import heapq
import itertools

import numpy as np

from mcp_robot.contracts.planning import Travel
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.model.geometry.deterministic_math import norm
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.vehicles.landing import first_stranding, is_stranded, no_way_down
from mcp_robot.model.vehicles.obstacle_map import ObstacleMap

# Corners lie this far (m) beyond the margin, so that the safety filter need not slow the vehicle to a crawl.
_PADDING = 0.3
_MOST_CORNERS = 120
_MOST_LINES = 4000
# A stop at a corner costs as much as this length of path (m).
_STOP = 1.0


def _corners(obstacle_map: ObstacleMap, start: Array, goal: Array) -> list[Array]:
    grow, points = obstacle_map.vehicle.margin + _PADDING, set()
    for x, y, cosine, sine, half_x, half_y, radius, _, top in obstacle_map.prisms.tolist():
        heights = (start[2], goal[2], top + grow)
        points |= {(end[0], end[1], top + grow) for end in (start, goal)}
        for along, across, height in itertools.product((-1.0, 1.0), (-1.0, 1.0), heights):
            u, v = along * (half_x + radius + grow), across * (half_y + radius + grow)
            points.add((x + cosine * u - sine * v, y + sine * u + cosine * v, height))
    ordered = sorted(np.round(sorted(points), 6), key=lambda point: norm(point - start) + norm(goal - point))
    return list(itertools.islice((p for p in ordered if obstacle_map.room_at(p).min() >= _PADDING / 2), _MOST_CORNERS))


def _is_clear(obstacle_map: ObstacleMap, start: Array, end: Array) -> bool:
    spare = min(_PADDING / 6, float(obstacle_map.room_at(end).min()))
    return (
        obstacle_map.first_breach(start, end, spare=spare) is None and first_stranding(obstacle_map, start, end) is None
    )


def with_a_way(obstacle_map: ObstacleMap, travel: Travel) -> Travel:
    """Returns the travel with via points in the map frame, if it is a flight whose straight line is blocked.

    Any other travel is returned unchanged, for the verifier to judge or a navigator to plan.
    """
    start, goal = np.array(travel.start), np.array(travel.goal)
    if travel.skill != "fly_to":
        return travel
    if breaches := obstacle_map.breaches_at(goal, "At the goal"):
        raise Refusal(breaches)
    if is_stranded(obstacle_map, goal):
        raise Refusal([no_way_down(obstacle_map, goal, "At the goal")])
    if _is_clear(obstacle_map, start, goal):
        return travel
    points = [start, goal, *_corners(obstacle_map, start, goal)]
    # A line is only checked once it is the best one left. Each entry ends with the way so far.
    waiting: list[tuple[float, float, tuple[int, ...]]] = [(0.0, 0.0, (0,))]
    reached: set[int] = set()
    lines = 0
    while waiting and lines < _MOST_LINES:
        _, length, way = heapq.heappop(waiting)
        if (end := way[-1]) in reached:
            continue
        lines += 1
        if len(way) > 1 and not _is_clear(obstacle_map, points[way[-2]], points[end]):
            continue
        if end == 1:
            return travel.but(via=tuple(value for index in way[1:-1] for value in points[index].tolist()))
        reached.add(end)
        for index, point in enumerate(points):
            if index not in reached:
                longer = length + norm(point - points[end]) + _STOP
                heapq.heappush(waiting, (longer + norm(goal - point), longer, (*way, index)))
    raise refusal("no_path", f"No clear way was found to {list(travel.goal)}. Try by way of another point.")
