"""Meshes in scenes, judged by trimesh's own geometry."""

import numpy as np
import pytest
import trimesh
import yaml
from scipy.spatial import ConvexHull

from mcp_robot.description.scene_file import load_scene
from mcp_robot.errors import ConfigError
from mcp_robot.model.geometry.polytope import polytope_of
from mcp_robot.model.geometry.transforms import to_matrix
from tests.harness.harm.meshes import as_bytes, mesh_of, saved
from tests.support.core import bodies_of


def loaded(file, **keys):
    entry = {"name": "thing", "shape": "mesh", "mesh": file.name, "position": [0.0, 0.0, 0.0], "graspable": True}
    (scene := file.with_name("scene.yaml")).write_text(yaml.safe_dump({"format": 1, "objects": [entry | keys]}))
    return load_scene(scene, bodies_of().robot)[0].object


def outside(item, points):
    """How far each point is outside the planes of the nearest piece."""
    pose = to_matrix(item.pose)
    local = (points - pose[:3, 3]) @ pose[:3, :3]
    planes = (ConvexHull(each.corners + each.middle).equations for each in map(polytope_of, item.mesh.pieces))
    return np.min([(local @ each[:, :3].T + each[:, 3]).max(axis=1) for each in planes], axis=0)


@pytest.mark.parametrize("name", ["bracket", "nut", "mug"])
def test_the_pieces_contain_the_whole_surface(tmp_path, name):
    points, _ = trimesh.sample.sample_surface(mesh_of(name), 2000, seed=0)
    assert outside(loaded(saved(name, tmp_path)), np.vstack([points, mesh_of(name).vertices])).max() < 1e-5


def test_a_mug_is_hollow_and_a_container_and_a_bracket_is_none(tmp_path):
    mug = loaded(saved("mug", tmp_path))
    assert mug.is_container and outside(mug, np.array([[0.0, 0.0, 0.05]]))[0] > 0.02
    assert not loaded(saved("bracket", tmp_path)).is_container


@pytest.mark.parametrize("suffix", [".stl", ".obj", ".glb", ".dae"])
def test_each_format_gives_the_same_place_and_size(tmp_path, suffix):
    wedge = loaded(saved("wedge", tmp_path, suffix))
    assert wedge.pose.position == pytest.approx(mesh_of("wedge").center_mass, abs=1e-5)
    assert outside(wedge, mesh_of("wedge").vertices) == pytest.approx(0.0, abs=3e-4)


def test_a_mesh_in_millimetres_is_refused_until_it_has_its_scale(tmp_path):
    file = saved("wedge", tmp_path, scale=1000.0)
    with pytest.raises(ConfigError, match=r"80 m across, which looks like millimetres. Give it a scale of 0.001"):
        loaded(file)
    assert loaded(file, scale=0.001).pose.position == pytest.approx(mesh_of("wedge").center_mass, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.stl", b"", "has no triangles"),
        ("cut.stl", as_bytes(mesh_of("wedge"), ".stl")[:200], "has no triangles|cannot be read as a mesh"),
        ("torn.stl", b"\xff\xfe" * 100, "cut short"),
        ("sheet.obj", b"v 0 0 0\nv 0.1 0 0\nv 0 0.1 0\nf 1 2 3\n", "is flat"),
        ("points.obj", b"v 0 0 0\nv 0.1 0 0\nv 0 0.1 0\n", "has no triangles"),
        ("text.glb", b"<html>Not found</html>", "cannot be read as a mesh"),
        ("part.step", b"ISO-10303-21;", "none of STL, OBJ, DAE, GLB"),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value else "",
)
def test_what_is_no_mesh_is_refused_with_the_cause(tmp_path, name, content, cause):
    (file := tmp_path / name).write_bytes(content)
    with pytest.raises(ConfigError, match=cause):
        loaded(file)
