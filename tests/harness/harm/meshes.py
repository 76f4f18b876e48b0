"""Meshes of everyday things, made with trimesh. Each rests on z = 0, and has its origin away from its centre."""

import math
from functools import cache

import numpy as np
import trimesh
from trimesh import creation
from trimesh.transformations import rotation_matrix, translation_matrix

ALONG_X, ALONG_Y = rotation_matrix(math.pi / 2, (0, 1, 0)), rotation_matrix(math.pi / 2, (1, 0, 0))


def _box(size, at):
    return creation.box(size, translation_matrix(at))


def _turned(*profile):
    return creation.revolve(np.array(profile), sections=32)


def _mug():
    body = _turned((0, 0), (0.032, 0), (0.034, 0.08), (0.03, 0.08), (0.028, 0.006), (0, 0.006))
    return body + _bent(0.022, -1.5, 1.5, 0.005).apply_transform(translation_matrix((0.0305, 0, 0.042)) @ ALONG_Y)


def _bent(radius, start, end, thickness):
    """A round rod, bent about the z axis from one angle to another."""
    rod = creation.revolve(np.array([(0, 0), *((thickness, k / 12) for k in range(13)), (0, 1)]), sections=12)
    outwards, upwards, along = rod.vertices.T
    angles = start + (end - start) * along
    rod.vertices = np.column_stack(
        [(radius + outwards) * np.cos(angles), (radius + outwards) * np.sin(angles), -upwards]
    )
    return rod


def _hammer():
    handle = creation.cylinder(0.011, 0.16, sections=16, transform=translation_matrix((0.08, 0, 0)) @ ALONG_X)
    return handle + _box((0.026, 0.07, 0.026), (0.165, 0, 0))


def _screwdriver():
    profile = (0, 0), (0.011, 0), (0.014, 0.02), (0.014, 0.08), (0.003, 0.09), (0.003, 0.16), (0, 0.16)
    return creation.revolve(np.array(profile), sections=8).apply_transform(
        ALONG_X @ rotation_matrix(math.pi / 8, (0, 0, 1))
    )


THINGS = {
    "mug": _mug,
    "hammer": _hammer,
    "screwdriver": _screwdriver,
    "bottle": lambda: _turned((0, 0), (0.026, 0), (0.026, 0.07), (0.011, 0.1), (0.011, 0.12), (0, 0.12)),
    "bowl": lambda: _turned((0, 0), (0.03, 0), (0.055, 0.04), (0.051, 0.04), (0.028, 0.004), (0, 0.004)),
    "banana": lambda: _bent(0.11, -0.6, 0.6, 0.016),
    "bracket": lambda: _box((0.07, 0.04, 0.008), (0.035, 0, 0)) + _box((0.008, 0.04, 0.05), (0.004, 0, 0.021)),
    "nut": lambda: creation.annulus(0.014, 0.03, 0.024, sections=6),
    "lemon": lambda: creation.icosphere(3, 1.0).apply_scale((0.038, 0.026, 0.026)),
    "wedge": lambda: trimesh.convex.convex_hull(
        [(x, y, z) for x, z in ((0, 0), (0.08, 0), (0, 0.04)) for y in (0, 0.04)]
    ),
}


@cache
def mesh_of(name):
    mesh = THINGS[name]()
    return mesh.apply_translation((0.0, 0.0, -mesh.bounds[0, 2]))


def saved(name, folder, suffix=".stl", scale=1.0):
    (file := folder / f"{name}{suffix}").write_bytes(as_bytes(mesh_of(name).copy().apply_scale(scale), suffix))
    return file


def as_bytes(mesh, suffix):
    data = mesh.export(file_type=suffix[1:])
    return data.encode() if isinstance(data, str) else data
