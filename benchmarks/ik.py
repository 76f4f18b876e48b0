"""Inverse kinematics from the ready posture to poses that random postures reach, judged by Pinocchio."""

import time

import numpy as np
import pinocchio as pin

from benchmarks.peers import roboplan
from benchmarks.report import quantiles, row
from mcp_robot.planning.motion_planning.ik import InverseKinematics
from tests.support.core import READY, bodies_of
from tests.support.pinocchio_model import PinocchioModel

COUNT = 10_000
_DISTANCE, _ANGLE = 1e-4, 1e-3
_BATCH = 100
# The peer's default, and longer ones. The fastest counts.
_PEER_STEPS = (0.25, 0.5, 1.0)


def _tool_pose(judge, positions):
    pin.framesForwardKinematics(judge.model, judge.data, judge.configuration(np.append(positions, 0.0)))
    return judge.data.oMf[judge.tool].copy()


def run(count):
    kinematics, rng = bodies_of().kinematics, np.random.default_rng(0)
    group, judge = kinematics.group, PinocchioModel(kinematics)

    def is_right(pose, positions):
        if positions is None or not ((group.lower <= positions) & (positions <= group.upper)).all():
            return False
        error = pose.actInv(_tool_pose(judge, positions))
        return np.linalg.norm(error.translation) <= _DISTANCE and np.linalg.norm(pin.log3(error.rotation)) <= _ANGLE

    def solve(target):
        began = time.perf_counter()
        solution = next(InverseKinematics(kinematics, target).solutions(READY, rng), None)
        return time.perf_counter() - began, solution

    poses = [_tool_pose(judge, q) for q in rng.uniform(group.lower, group.upper, (count, len(READY)))]
    ours, theirs = [], {step: [] for step in _PEER_STEPS}
    with roboplan(group) as ask:
        for first in range(0, count, _BATCH):
            targets = np.array([pose.homogeneous for pose in poses[first : first + _BATCH]])
            ours += map(solve, targets)
            for step, answers in theirs.items():
                answers += ask("solve", targets.tolist(), READY.tolist(), _DISTANCE, _ANGLE, step)

    def report(who, answers):
        solved, seconds = (
            np.mean([is_right(p, q) for p, (_, q) in zip(poses, answers, strict=True)]),
            [a[0] for a in answers],
        )
        row(f"{who}: {solved:.2%} of {count} solved", quantiles(seconds))
        return solved, np.median(seconds)

    solved, median = report("ours", ours)
    ratio = median / min(report(f"peer, with steps of {step:g}", answers)[1] for step, answers in theirs.items())
    row("ratio of the medians", f"{ratio:.2f}", "at most 1, with 99.7 % solved")
    return solved >= 0.997 and ratio <= 1
