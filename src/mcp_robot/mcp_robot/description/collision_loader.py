"""Makes a robot's collision model, and settles which of the pairs that its files disable really go unchecked.

Published SRDFs disable pairs that can collide, so each must have a reason. Finding those takes a survey of many
postures, which is kept in the cache.
"""

import hashlib
import itertools
import json
import os
from contextlib import suppress
from pathlib import Path

from pydantic import TypeAdapter

from mcp_robot import __version__
from mcp_robot.description.files import cache_folder
from mcp_robot.description.link_shapes import with_every_pair
from mcp_robot.description.pair_survey import Finding, Pair, Reason, survey_pairs
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.kernels.native import library_path
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.group import Group
from mcp_robot.model.mounts import mount_of
from mcp_robot.model.posture import driver_of

_STORED: TypeAdapter[list[tuple[Pair, Finding]]] = TypeAdapter(list[tuple[Pair, Finding]])


def _by_structure(group: Group, one: str, other: str, shaped: set[str]) -> Reason | None:
    urdf = group.robot.urdf
    between = urdf.joints_between(one, other)
    moving = [name for name in between if name in urdf.joints]
    drivers = {driver_of(group, name) for name in moving} - {None}
    if not drivers:
        return "rigid"
    if len(moving) == 1 and shaped.intersection(urdf.links_of(between)) <= {one, other}:
        return "adjacent"
    return "fingers" if drivers.isdisjoint(group.joint_names) else None


def _cache_file(robot: LoadedRobot, group: Group) -> Path:
    sources = (Path(__file__).with_name(name).read_bytes() for name in ("collision_loader.py", "pair_survey.py"))
    inputs = f"{__version__} {library_path().name} {robot.digest} {group.name}"
    key = hashlib.sha256(b"".join((*sources, inputs.encode())))
    return cache_folder() / "pairs" / f"{key.hexdigest()[:32]}.json"


def _surveyed(
    robot: LoadedRobot, group: Group, pairs: list[Pair], bodies: CollisionModel | None
) -> dict[Pair, Finding]:
    file = _cache_file(robot, group)
    with suppress(OSError, ValueError):
        if list(found := dict(_STORED.validate_json(file.read_bytes()))) == pairs:
            return found

    found = survey_pairs((bodies or with_every_pair(robot)).of_group(group.name), pairs)
    # If the cache cannot be written, the next start is only slower.
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        (own := file.with_suffix(f".{os.getpid()}")).write_text(json.dumps(list(found.items())))
        own.replace(file)
    return found


def disabled_pairs(
    robot: LoadedRobot, bodies: CollisionModel | None = None, name: str | None = None
) -> dict[Pair, Finding]:
    """Returns a finding for each pair of links that the SRDF or the profile disables, as the group `name` moves them.

    The pairs of a link with only a visual shape are included, as no SRDF covers those. Passing `bodies` saves building
    the collision model again.
    """
    group, shaped = robot.group(name), {entry.link for entry in robot.urdf.collisions()}
    if robot.marker:
        shaped.add(mount_of(robot, robot.marker)[0])
    named = {*robot.ignored_pairs, *map(frozenset, itertools.product(robot.urdf.stand_ins, shaped))}
    pairs = sorted((min(pair), max(pair)) for pair in named if len(pair) == 2 and pair <= shaped)
    reasons = {pair: _by_structure(group, *pair, shaped) for pair in pairs}
    unsettled = [pair for pair, reason in reasons.items() if reason is None]
    found = _surveyed(robot, group, unsettled, bodies) if unsettled else {}
    return {pair: reason or found[pair] for pair, reason in reasons.items()}


def _unchecked_for(robot: LoadedRobot, bodies: CollisionModel | None, name: str) -> list[Pair]:
    findings = disabled_pairs(robot, bodies, name)
    return [pair for pair, finding in findings.items() if finding not in ("collides", "unproven")]


def unchecked_pairs(robot: LoadedRobot, bodies: CollisionModel | None = None) -> list[Pair]:
    """Returns the pairs that go unchecked whichever group moves."""
    return sorted(set.intersection(*(set(_unchecked_for(robot, bodies, name)) for name in robot.groups)))


def load_collision_model(robot: LoadedRobot) -> CollisionModel:
    """Returns the first group's model. Its `of_group` gives the others."""
    bodies = with_every_pair(robot)
    for name, own in bodies.by_group.items():
        own.leave_unchecked(_unchecked_for(robot, bodies, name))
    return bodies
