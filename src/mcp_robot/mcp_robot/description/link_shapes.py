"""Makes the convex shapes of a robot's links from its URDF and its meshes."""

from functools import cache
from pathlib import Path
from typing import cast

import numpy as np

from mcp_robot.contracts.world import Shape
from mcp_robot.description.meshes import convex_parts
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.description.urdf import Collision
from mcp_robot.errors import ConfigError
from mcp_robot.model.collision_model import CollisionModel, LinkShape
from mcp_robot.model.geometry.convex import Convex, convex_of, hull
from mcp_robot.model.geometry.shapes import Solid
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.mounts import mount_of
from mcp_robot.model.parts.units import LONGEST

# The last robot's shapes are kept by its digest. Hulls take long to make, and most nodes of a stack need them.
_last_made: dict[str, list[LinkShape]] = {}


def _link_shapes(robot: LoadedRobot) -> list[LinkShape]:
    # A mesh is only a surface, so a small object wholly inside it would count as clear. Its hull is solid.
    @cache
    def hulls(mesh: Path, scale: tuple[float, ...]) -> list[tuple[Convex, Array]]:
        parts = convex_parts(mesh, robot.profile.sliced_meshes.get(mesh.name, 1))
        try:
            found = [hull(points * scale) for points in parts]
        except (ValueError, RuntimeError) as error:
            raise ConfigError(f"{mesh} has no convex hull; is it flat? {error}") from error
        if (across := 2 * max(shape.radius for shape, _ in found)) >= LONGEST:
            raise ConfigError(
                f"{robot.urdf.path}: {mesh.name} is {across:.0f} m across, which looks like "
                'millimetres. Give its <mesh> scale="0.001 0.001 0.001".'
            )
        return found

    def pieces(entry: Collision) -> list[tuple[Convex, Array]]:
        if entry.mesh:
            return hulls(entry.mesh, entry.size)
        return [(convex_of(Solid(cast(Shape, entry.shape), entry.size, np.eye(4))), np.zeros(3))]

    card = [Collision(*mount_of(robot, robot.marker), "box", robot.marker.card)] if robot.marker else []
    return [
        LinkShape(entry.link, shape, entry.origin, middle)
        for entry in (*robot.urdf.collisions(), *card)
        for shape, middle in pieces(entry)
    ]


def with_every_pair(robot: LoadedRobot) -> CollisionModel:
    """Returns a collision model in which no pair of links is disabled, for finding out which ones may be."""
    if (shapes := _last_made.get(robot.digest)) is None:
        shapes = _link_shapes(robot)
        _last_made.clear()
        _last_made[robot.digest] = shapes
    if not shapes:
        raise ConfigError(f"{robot.urdf.path} has no collision geometry")
    return CollisionModel.of_robot(robot, shapes, robot.digest)
