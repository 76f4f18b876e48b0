"""Finds collision-free paths in joint space by RRT-Connect, with a budget in iterations."""

import math
from collections.abc import Callable

import numpy as np

from mcp_robot.kernels.planning.free_space import nearest_node
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.kinematics import Kinematics
from mcp_robot.planning.motion_planning.clearance import Clearance
from mcp_robot.planning.motion_planning.ik import InverseKinematics, sampling_range
from mcp_robot.planning.motion_planning.shortening import shortened

# A search returns waypoints from a start to a goal, joined by straight lines, or None if it finds no path.
type Search = Callable[[Clearance, Array, Array, np.random.Generator], list[Array] | None]

_BATCHES, _BATCH = 100, 64
# A node's steps shrink each time that one is blocked, and its children's start longer again.
_FIRST_STEP, _SHORTEST_STEP, _LONGEST_STEP, _SHRINK, _GROWTH = 1.0, 0.05, 1.5, 0.95, 2.0
_RETREAT_STEPS, _RETREAT_STEP = 4, 0.08
_UP = np.array([0.0, 0.0, 1.0])


class _Tree:
    def __init__(self, root: Array, clearance: Clearance) -> None:
        self._nodes, self._is_free, self._projected = np.tile(root, (_BATCH, 1)), clearance.is_free, clearance.projected
        self._parents, self._steps = [-1], [_FIRST_STEP]

    def __len__(self) -> int:
        return len(self._parents)

    @property
    def newest(self) -> Array:
        return np.asarray(self._nodes[len(self) - 1])

    def _add(self, parent: int, node: Array, step: float) -> bool:
        if not self._is_free(self._nodes[parent], node):
            return False
        if len(self) == len(self._nodes):
            self._nodes = np.vstack([self._nodes, self._nodes])
        self._nodes[len(self)] = node
        self._parents.append(parent)
        self._steps.append(step)
        return True

    def retreat(self, kinematics: Kinematics) -> None:
        """Backs the tool out of wherever it is, and then lifts it. Random steps are slow to find such a way."""
        pose = kinematics.tool_at(self.newest)
        for direction in (-pose[:3, 2], _UP):
            for _ in range(_RETREAT_STEPS):
                pose[:3, 3] += _RETREAT_STEP * direction
                if not self._add(len(self) - 1, InverseKinematics(kinematics, pose).towards(self.newest), _FIRST_STEP):
                    pose[:3, 3] -= _RETREAT_STEP * direction
                    break

    def grow(self, target: Array, until_step: float = np.inf) -> bool:
        """Extends the tree from its nearest node towards `target`, and returns whether it got there.

        It stops when it is blocked, or when its steps have grown to `until_step`.
        """
        parent = nearest_node(self._nodes, len(self), target)
        while True:
            here, step = self._nodes[parent], self._steps[parent]
            distance, next_step = math.dist(here, target), min(step * _GROWTH, _LONGEST_STEP)
            node = target if distance <= step else self._projected(here + (target - here) * (step / distance))
            if (distance > step and math.dist(node, target) > distance - step / 4) or not self._add(
                parent, node, next_step
            ):
                self._steps[parent] = max(step * _SHRINK, _SHORTEST_STEP)
                return False
            if distance <= step or next_step >= until_step:
                return distance <= step
            parent = len(self) - 1

    def path_from_newest(self) -> list[Array]:
        path, index = [], len(self) - 1
        while index >= 0:
            path.append(self._nodes[index])
            index = self._parents[index]
        return path


def connect(clearance: Clearance, start: Array, goal: Array, rng: np.random.Generator) -> list[Array] | None:
    """Returns the waypoints of the first path that RRT-Connect finds, or None once its budget is spent."""
    is_free, kinematics = clearance.is_free, clearance.collision_scene.kinematics
    if is_free(start, goal):
        return [start, goal]
    from_start, from_goal = _Tree(start, clearance), _Tree(goal, clearance)
    for tree in (from_goal, from_start):
        tree.retreat(kinematics)
        if is_free(from_start.newest, from_goal.newest):
            return from_start.path_from_newest()[::-1] + from_goal.path_from_newest()
    for _ in range(_BATCHES):
        for sample in rng.uniform(*sampling_range(kinematics.group, start), (_BATCH, len(start))):
            # The smaller tree is the one that is hemmed in.
            growing, other = sorted((from_goal, from_start), key=len)
            size = len(growing)
            growing.grow(clearance.projected(sample), _LONGEST_STEP)
            if len(growing) > size and other.grow(growing.newest):
                return from_start.path_from_newest()[::-1] + from_goal.path_from_newest()[1:]
    return None


def find_path(clearance: Clearance, start: Array, goal: Array, rng: np.random.Generator) -> list[Array] | None:
    """Finds a path by RRT-Connect and shortens it. This is the built-in Search."""
    path = connect(clearance, start, goal, rng)
    return path and shortened(path, clearance.is_free, rng)
