"""Asks MoveIt's process for a path, and checks each path that comes back with our own collision model."""

import itertools
import os
import sys
from typing import Any

import numpy as np

from mcp_robot.contracts.violations import refusal
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.errors import ConfigError
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.planning.motion_planning.clearance import Clearance
from mcp_robot.runtime.worker_process import WorkerError, WorkerProcess
from mcp_robot_moveit.configuration import PLANNING_SECONDS, parameters
from mcp_robot_moveit.problem import describe

_ANSWER_SECONDS = PLANNING_SECONDS + 30.0
# MoveIt checks meshes, not their hulls, and keeps no distance between links. So its paths need less padding than ours.
_PADDING_SHARE = 0.1
_STRAIGHT = 1e-6


def usable_corners(clearance: Clearance, start: Array, goal: Array, waypoints: list[list[float]]) -> list[Array] | None:
    """Returns the corners of another planner's path, as joint positions, or None if the path is not free.

    Its ends are replaced by `start` and `goal`, and each continuous joint is put in the turn nearest the corner before.
    """
    group, corners = clearance.collision_scene.group, [start]
    for point in (*np.array(waypoints[1:-1]), goal):
        point = group.nearest(point, corners[-1])
        if len(corners) > 1:
            ends = corners[-2], point
            detour = sum(np.linalg.norm(corners[-1] - end) for end in ends) - np.linalg.norm(ends[1] - ends[0])
            corners = corners[:-1] if detour < _STRAIGHT else corners
        corners.append(point)
    clearance.between(start, goal, _PADDING_SHARE)
    return corners if all(itertools.starmap(clearance.is_free, itertools.pairwise(corners))) else None


class MoveItSearch:
    """Searches for a path with MoveIt. A worker that has failed is replaced at the next search."""

    def __init__(self, robot: LoadedRobot, namespace: str) -> None:
        self._robot, self._namespace = robot, f"{namespace.rstrip('/')}/moveit"
        self._start()

    def _start(self) -> None:
        command = [sys.executable, "-m", "mcp_robot_moveit.worker"]
        variables = os.environ | {"ROS_SECURITY_ENCLAVE_OVERRIDE": self._namespace}
        self._worker = WorkerProcess("MoveIt's process", command, variables, timeout=_ANSWER_SECONDS)
        if missing := self._ask("start", self._namespace, parameters(self._robot)):
            self.close()
            raise ConfigError(missing)

    def _ask(self, method: str, *arguments: object) -> Any:
        try:
            return self._worker.call(method, *arguments)
        except WorkerError as error:
            self.close()
            raise ConfigError(str(error)) from None

    def __call__(self, clearance: Clearance, start: Array, goal: Array, _: np.random.Generator) -> list[Array] | None:
        try:
            if not self._worker.is_idle():
                self.close()
                self._start()
            waypoints = self._ask("solve", describe(clearance, start, goal))
        except ConfigError as error:
            raise refusal("unavailable", str(error)) from None
        return usable_corners(clearance, start, goal, waypoints) if waypoints else None

    def close(self) -> None:
        self._worker.close()
