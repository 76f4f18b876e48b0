"""Puts detected things into the scene, as the agent could with add_object."""

import math
from collections.abc import Collection, Iterable, Sequence

import numpy as np

from mcp_robot.contracts.world import SceneObject, Snapshot
from mcp_robot.model.geometry.shapes import outline
from mcp_robot.model.objects.containers import is_over
from mcp_robot.model.objects.supports import Supports, gap_between, moved
from mcp_robot.world.world_model import WorldModel

# What is within these metres of a thing may be in the way of the fingers, and so is declared with it.
_BESIDE = 0.03
# Until it is weighed, a thing is taken to have this many kilograms for each cubic metre of its box. It is gripped for
# the second at least, as a thing that slips cannot be weighed.
_DENSITY, _LEAST_MASS = 700.0, 0.1
# A fit may reach into a wall or a floor. It is then moved out, by these metres at most.
_MOST_MISFIT = 0.005


def _add(model: WorldModel, item: SceneObject) -> None:
    """One that overlaps the operator's objects by more than a fit can err is left undeclared."""
    offset = np.zeros(3)
    for _ in range(3):
        if (overlap := model.overlap_of(moved(item, offset))) is None:
            model.add(moved(item, offset))
            return
        if np.linalg.norm(offset := offset + overlap[1]) > _MOST_MISFIT:
            return


def _as_graspable(item: SceneObject) -> SceneObject:
    mass = max(_DENSITY * 8 * math.prod(outline(item).half_extents), _LEAST_MASS)
    return item.but(graspable=True, mass=round(float(mass), 3))


def declare_named(
    model: WorldModel, snapshot: Snapshot, detected: Iterable[SceneObject], names: Collection[str]
) -> None:
    """Declares the detected things of those names, with what lies on or beside them."""
    known = {item.name for item in snapshot.every_object}
    others = Supports(item for item in detected if item.name not in known)
    named = [item for item in others.objects if item.name in names]
    beside = [other for item in named for other in others.near(item, _BESIDE)]
    for item in dict.fromkeys([*named, *beside]):
        _add(model, _as_graspable(item))


def declare_contents(
    model: WorldModel, snapshot: Snapshot, detected: Sequence[SceneObject], container: SceneObject, scene_file: str
) -> None:
    """Makes the agent's graspable objects in a container those that have just been detected there.

    One that is only hidden stays as it is.
    """
    seen = {item.name: item for item in detected if is_over(item, container)}
    own = {item.name: item for item in model.in_doubt() if item.added_by_agent and item.graspable}
    for name, item in own.items():
        is_outdated = item.missing or any(gap_between(item, other, 0.0) < -_MOST_MISFIT for other in seen.values())
        if name in seen or (is_outdated and is_over(item, container)):
            model.remove(name, scene_file)
    known = {item.name for item in snapshot.every_object}
    for name, item in seen.items():
        if name in own:
            _add(model, own[name].but(shape=item.shape, size=item.size, pose=item.pose, mesh=item.mesh))
        elif name not in known:
            _add(model, _as_graspable(item))
