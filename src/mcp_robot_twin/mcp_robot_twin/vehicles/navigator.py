"""Stands in for Nav2: a costmap of the scene, a planner and a path follower. It shares no code with the filter.

Like the real one, it knows nothing of the fence, the arm, the base's balance or what the agent has declared.
"""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from mcp_robot.contracts.world import SceneObject
from mcp_robot.model.geometry.shapes import bottom, outline, placed_outline, top
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.parts.vehicles import Base
from mcp_robot_twin.vehicles.body import VehicleBody

type Status = Literal["succeeded", "aborted", "canceled"]
type _Cell = tuple[int, int]

NO_PROGRESS, GOAL_OCCUPIED, NO_PATH = 105, 206, 208
_PERIOD = 0.05
_CELL = 0.1
_BEYOND = 3.0
# An obstacle within the first distance of the robot's centre is lethal, and one beyond the second costs nothing.
_RADIUS, _INFLATION = 0.35, 0.9
_ROBOT_HEIGHT = 1.5
_LOOK_AHEAD = 0.4
# It asks for this many times the base's speed limits, as a Nav2 that is tuned for another robot would.
_HASTE = 1.3
_PROGRESS, _PATIENCE = 0.05, 10.0
_NEIGHBOURS = [(x, y, math.hypot(x, y)) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y]


@dataclass
class NavigationGoal:
    x: float
    y: float
    yaw: float
    status: Status | None = None
    code: int = 0


def _distances(item: SceneObject, points: Array) -> Array:
    frame, half = placed_outline(item)[1], outline(item).half_extents
    local = (points - frame[:2, 3]) @ frame[:2, :2]
    if item.shape in ("box", "mesh"):
        return np.asarray(np.linalg.norm(np.maximum(np.abs(local) - half[:2], 0.0), axis=-1))
    return np.asarray(np.linalg.norm(local, axis=-1) - half[0])


class Navigator:
    """`command` is its latest speed (m/s) and rate of turn (rad/s), and `commands` counts those that it has given."""

    def __init__(self, body: VehicleBody, base: Base, obstacles: Sequence[SceneObject]) -> None:
        self._body, self._base = body, base
        self._obstacles = [item for item in obstacles if top(item) > 0.02 and bottom(item) < _ROBOT_HEIGHT]
        self.goal: NavigationGoal | None = None
        self.command, self.commands = (0.0, 0.0), 0

    def start(self, goal: NavigationGoal) -> None:
        self.end("aborted")
        self._body.begin_motion()
        self.goal, self._due, self._is_there = goal, self._body.now, False
        self._progress = self._body.now, self._body.position
        self._plan(self._body.position[:2], np.array([goal.x, goal.y]))

    def end(self, status: Status, code: int = 0) -> None:
        if self.goal:
            self.goal.status, self.goal.code, self.goal = status, code, None
            self._say(0.0, 0.0)

    def _say(self, speed: float, turn: float) -> None:
        self.command, self.commands = (float(speed), float(turn)), self.commands + 1

    def _plan(self, start: Array, goal: Array) -> None:
        corner = np.minimum(start, goal) - _BEYOND
        counts = np.ceil((np.abs(goal - start) + 2 * _BEYOND) / _CELL).astype(int)
        points = corner + _CELL * np.moveaxis(np.indices(counts.tolist()), 0, -1)
        room = np.min([np.full(counts, _INFLATION), *(_distances(item, points) for item in self._obstacles)], axis=0)
        costs = 1.0 + 60.0 * np.square(_INFLATION - room) + 1e4 * (room < _RADIUS)
        first, last = ((round(x), round(y)) for x, y in (np.array([start, goal]) - corner) / _CELL)
        if room[last] < _RADIUS:
            self.end("aborted", GOAL_OCCUPIED)
        elif room[*np.transpose(cells := _cheapest(costs.tolist(), first, last))].min() < min(_RADIUS, room[first]):
            self.end("aborted", NO_PATH)
        else:
            self._path = np.array([*(points[cell] for cell in cells[:-1]), goal])

    def update(self) -> None:
        body, goal = self._body, self.goal
        if goal is None or body.now < self._due:
            return
        self._due += _PERIOD
        if np.linalg.norm(body.position - self._progress[1]) > _PROGRESS:
            self._progress = body.now, body.position
        if body.suffers("false_success") or body.suffers("aborted_navigation"):
            self.end("succeeded" if body.suffers("false_success") else "aborted")
        elif body.now - self._progress[0] > _PATIENCE:
            self.end("aborted", NO_PROGRESS)
        elif body.suffers("runaway_navigation"):
            self._say(5.0 * self._base.speed, 0.0)
        else:
            self._follow(goal, body.position[:2], body.yaw)

    def _turn(self, angle: float) -> None:
        rate = min(math.sqrt(self._base.turn_acceleration * abs(angle) / 2), 3.0 * abs(angle))
        self._say(0.0, math.copysign(min(rate, _HASTE * self._base.turn_rate), angle))

    def _follow(self, goal: NavigationGoal, position: Array, yaw: float) -> None:
        base = self._base
        self._path = self._path[int(np.linalg.norm(self._path[:20] - position, axis=1).argmin()) :]
        distances = np.linalg.norm(self._path - position, axis=1)
        self._is_there = self._is_there or distances[-1] < 0.3 * base.tolerance
        if self._is_there:
            if abs(angle := math.remainder(goal.yaw - yaw, math.tau)) < 0.3 * base.yaw_tolerance:
                self.end("succeeded")
            else:
                self._turn(angle)
            return
        ahead = min((*np.flatnonzero(distances >= _LOOK_AHEAD)[:1], len(distances) - 1))
        east, north = self._path[ahead] - position
        if abs(angle := math.remainder(math.atan2(north, east) - yaw, math.tau)) > 0.7:
            self._turn(angle)
            return
        curvature, left = 2.0 * math.sin(angle) / distances[ahead], max(distances[-1], _CELL * (len(distances) - 2))
        speed = min(_HASTE * base.speed, math.sqrt(base.acceleration * left / 2), 1.5 * left)
        speed = min(speed, 0.6 * base.turn_rate / max(abs(curvature), 1e-6))
        self._say(speed, speed * curvature)


def _cheapest(costs: list[list[float]], first: _Cell, last: _Cell) -> list[_Cell]:
    """Returns the cells of the cheapest path from `first` to `last`, found by A*."""
    waiting: list[tuple[float, float, _Cell, _Cell]] = [(0.0, 0.0, first, first)]
    parents: dict[_Cell, _Cell] = {}
    while last not in parents:
        _, cost, cell, parent = heapq.heappop(waiting)
        if cell in parents:
            continue
        parents[cell] = parent
        for dx, dy, length in _NEIGHBOURS:
            x, y = cell[0] + dx, cell[1] + dy
            if 0 <= x < len(costs) and 0 <= y < len(costs[0]) and (x, y) not in parents:
                dearer = cost + length * costs[x][y]
                heapq.heappush(waiting, (dearer + math.dist((x, y), last), dearer, (x, y), cell))
    cells = [last]
    while cells[-1] != first:
        cells.append(parents[cells[-1]])
    return cells[::-1]
