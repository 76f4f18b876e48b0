"""Tries pairs of links in many seeded postures, to find those that cannot be kept apart by a margin."""

import copy
from typing import Literal

import numpy as np

from mcp_robot.contracts.world import Pose, RobotState, Snapshot
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.collision_scene import CollisionScene
from mcp_robot.model.geometry.deterministic_math import dot
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.group import Group
from mcp_robot.model.posture import driver_of

type Pair = tuple[str, str]
# A `nested` pair is nearly always within its margin, and `never` says that no posture makes a pair overlap.
# A `coarse` pair overlaps in the start posture, so its shapes are wrong, and checking it would forbid all motion.
type Reason = Literal["adjacent", "rigid", "fingers", "nested", "never", "coarse"]
# Both of these stay checked. `collides` overlaps in some postures, and `unproven` in none that was tried.
type Finding = Reason | Literal["collides", "unproven"]

_POSTURES = 2000
# This share of each joint's samples is at each of its limits, where links are likeliest to meet.
_AT_A_LIMIT = 0.05
_NEARLY_ALWAYS = 0.9
# A pair within _CLOSE metres of its margin in the share _OFTEN of postures would often stop the arm for nothing.
_CLOSE, _OFTEN = 0.003, 0.1
# With more joints between two links, the postures lie too far apart to show that the links never meet.
_COVERED_JOINTS = 2


def _postures(group: Group) -> Array:
    closed = group.end_effector.min_width if group.end_effector else 0.0
    lower = group.coordinates(np.nan_to_num(group.lower, neginf=-np.pi), closed)
    upper = group.coordinates(np.nan_to_num(group.upper, posinf=np.pi), group.open_width)
    # An arm is tried in the same postures with a hand as without.
    drawn = np.random.default_rng(0).random((_POSTURES, len(group.joint_names) + 1))[:, : len(lower)]
    shares = (drawn - _AT_A_LIMIT) / (1.0 - 2 * _AT_A_LIMIT)
    return np.asarray(lower + np.clip(shares, 0.0, 1.0) * (upper - lower))


def _proximity_of(bodies: CollisionModel, pairs: list[Pair]) -> CollisionScene:
    group, links, wanted, probe = bodies.group, bodies.links, set(map(frozenset, pairs)), copy.copy(bodies)
    probe.self_pairs = [(i, j) for i, j in bodies.self_pairs if {links[i].name, links[j].name} in wanted]
    zeros = (0.0,) * len(group.joint_names)
    state = RobotState(
        joint_names=group.joint_names, positions=zeros, velocities=zeros, tool_pose=Pose(position=(0.0, 0.0, 0.0))
    )
    return CollisionScene(probe, Snapshot(robot=state, objects=()))


def survey_pairs(bodies: CollisionModel, pairs: list[Pair]) -> dict[Pair, Finding]:
    """Returns a finding for each pair of links.

    `bodies` must have no pair disabled. The margins are the profile's in every mode, so all modes check the same pairs.
    """
    group, collision_scene = bodies.group, _proximity_of(bodies, pairs)
    at_rest = np.array([(joint.tracking or group.arm.tracking).at_rest for joint in group.arm.joints])
    margins = group.safety.clearance + dot(collision_scene.joint_reach, at_rest)
    index = {frozenset(pair): row for row, pair in enumerate(pairs)}
    rows = np.array(
        [index[frozenset(collision_scene.names(pair))] for pair in collision_scene.everything.tolist()], dtype=np.intp
    )
    bounds = 0.0 * margins, margins, margins + _CLOSE
    # This counts, for each bound and pair of links, the postures in which two of their bodies are that close.
    counts = np.zeros((len(bounds), len(pairs)))
    for x in _postures(group):
        gaps = collision_scene.distances(collision_scene.place(x), collision_scene.everything, bounds[-1])
        for count, bound in zip(counts, bounds, strict=True):
            count[rows[gaps < bound]] += 1
    start = collision_scene.place(group.coordinates(group.start_positions, group.open_width))
    overlapping_at_start = {
        pairs[row] for row in rows[collision_scene.distances(start, collision_scene.everything, margins) < 0.0]
    }

    def finding(pair: Pair, overlapping: float, in_margin: float, close: float) -> Finding:
        if in_margin >= _NEARLY_ALWAYS:
            return "nested"
        if pair in overlapping_at_start:
            return "coarse"
        if overlapping:
            return "collides"
        # A joint that is not commanded may be found anywhere, and the survey has not tried that.
        between = set(group.robot.urdf.joints_between(*pair)).intersection(group.robot.urdf.joints)
        is_settled = close >= _OFTEN or len(between) <= _COVERED_JOINTS
        return "never" if is_settled and all(driver_of(group, name) for name in between) else "unproven"

    return {pair: finding(pair, *shares) for pair, shares in zip(pairs, (counts.T / _POSTURES).tolist(), strict=True)}
