"""Proves that the hand, with what it holds, is slower than `unseen_speed`, in m/s, wherever no camera has seen.

The proof is by conservative advancement. A motion whose samples show the hand going straight up is exempt.

Most unseen space is an obstacle like any other. This is for the rest, which world/unseen.py lets the hand enter.
"""

import numpy as np

from mcp_robot.contracts.violations import Violation
from mcp_robot.model.geometry.deterministic_math import norm
from mcp_robot.model.geometry.transforms import Array, Indices, angle_between
from mcp_robot.model.kinematics import Kinematics
from mcp_robot.model.objects.clutter import only_what_may_be_entered
from mcp_robot.safety.verifier.checks.base import Check, Report, slowing
from mcp_robot.safety.verifier.continuous_collision import Sweep
from mcp_robot.safety.verifier.motion import Motion

_ANY_DEPTH = 10.0
_SLOW_DOWN_SPARE = 1.1
# A hand that only rises may stray from the vertical by this many metres, and turn by this many radians.
_STRAIGHT_WITHIN, _TURN_WITHIN = 0.001, 0.01


def only_rises(kinematics: Kinematics, path: Array, share: float = 1.0) -> bool:
    """Returns whether the hand goes straight up along `path`, by which it cannot strike what stands.

    `path` has a row of coordinates for each sample. A planner passes a `share` below 1 to tighten the tolerances.
    """
    first = kinematics.tool_pose(path[0])
    highest = first[:3, 3].copy()
    for pose in map(kinematics.tool_pose, path):
        highest[2] = max(highest[2], pose[2, 3])
        if norm(pose[:3, 3] - highest) > share * _STRAIGHT_WITHIN or angle_between(first, pose) > share * _TURN_WITHIN:
            return False
    return True


def _top_speed(motion: Motion, pairs: Indices) -> float:
    collision_scene = motion.collision_scene
    one_for_each_body = pairs[np.unique(collision_scene.first[pairs], return_index=True)[1]]
    x, rates, _ = motion.samples()
    frames = collision_scene.placements.copy()
    return max(float(motion.contacts.speeds(*at, frames, one_for_each_body).max()) for at in zip(x, rates, strict=True))


class UnseenSpace(Check):
    name = "unseen_space"
    follows_the_path = True

    def run(self, motion: Motion) -> Report:
        unseen = only_what_may_be_entered(motion.snapshot)
        if not unseen.clutter or only_rises(motion.kinematics, motion.samples()[0]):
            return Report()
        blind = Motion(motion.bodies, unseen, motion.chunk, motion.curve, motion.checkpoint)
        pairs, limit = blind.collision_scene.of_the_hand, motion.robot.safety.unseen_speed
        floor = np.full(len(blind.collision_scene.everything), -_ANY_DEPTH)
        if not (hits := Sweep(blind, pairs, floor, slower_than=limit).advance().hits):
            return Report()
        names, speed = blind.collision_scene.names(hits[0].pair), _top_speed(blind, pairs)
        factor, advice = slowing(_SLOW_DOWN_SPARE * max(speed / limit, 1.0))
        violation = Violation(
            code="scene_collision",
            message=f"{names[0]} would be in {names[1]} at t = {hits[0].time:.3f} s. Something may stand there, "
            f"so it must be slower than {limit:g} m/s.{advice}",
            bodies=names,
            time=hits[0].time,
            value=speed,
            limit=limit,
            unit="m/s",
            slow_by=factor,
        )
        return Report((violation,))
