"""Adds lights, a sky, cameras, a marker and the URDF's visual meshes to the model. None of it affects the physics."""

import math
from typing import Any

import coal
import mujoco
import numpy as np

from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.errors import ConfigError
from mcp_robot.model.geometry.transforms import to_pose
from mcp_robot.model.mounts import mount_of
from mcp_robot.model.parts.cameras import Marker
from mcp_robot.world.perception.marker import card_picture
from mcp_robot_twin.model import wxyz
from mcp_robot_twin.optics import Optics

_ROBOT_COLOR = (0.92, 0.92, 0.9, 1.0)
_HIDDEN_GROUP = 3
# MuJoCo's cameras look along -z, with y up.
_FROM_OPTICAL = np.diag([1.0, -1.0, -1.0, 1.0])


def _numbers(element: Any, key: str, default: str) -> list[float]:
    return [float(word) for word in (default if element is None else element.get(key, default)).split()]


def _add_visual(spec: Any, link: str, name: str, visual: Any) -> None:
    # The mesh goes through coal's loader, because MuJoCo reads no COLLADA.
    source = visual.find("geometry/mesh")
    mesh = coal.MeshLoader().load(source.get("filename"), np.array(_numbers(source, "scale", "1 1 1")))
    faces = [
        corner
        for index in range(mesh.num_tris)
        for triangle in (mesh.tri_indices(index),)
        for corner in (triangle[0], triangle[1], triangle[2])
    ]
    spec.add_mesh(
        name=name, uservert=mesh.vertices().ravel(), userface=faces, inertia=mujoco.mjtMeshInertia.mjMESH_INERTIA_SHELL
    )
    origin, rotation = visual.find("origin"), np.zeros(4)
    mujoco.mju_euler2Quat(rotation, _numbers(origin, "rpy", "0 0 0"), "XYZ")
    spec.body(link).add_geom(
        type=mujoco.mjtGeom.mjGEOM_MESH,
        meshname=name,
        pos=_numbers(origin, "xyz", "0 0 0"),
        quat=rotation,
        rgba=_ROBOT_COLOR,
        contype=0,
        conaffinity=0,
    )


def _add_cameras(spec: Any, robot: LoadedRobot) -> None:
    sizes = [(640, 480)]
    for camera in robot.cameras:
        (link, in_link), optics = mount_of(robot, camera), Optics(camera)
        pose = to_pose(in_link @ _FROM_OPTICAL)
        holder = spec.body(link) if camera.link else spec.worldbody
        holder.add_camera(name=camera.name, pos=pose.position, quat=wxyz(pose), fovy=math.degrees(optics.field_of_view))
        sizes.append(optics.size)
    spec.visual.global_.offwidth, spec.visual.global_.offheight = np.max(sizes, axis=0).tolist()


def _add_marker(spec: Any, robot: LoadedRobot, marker: Marker) -> None:
    picture, (link, in_link) = card_picture(marker), mount_of(robot, marker)
    texture = spec.add_texture(
        name="marker", type=mujoco.mjtTexture.mjTEXTURE_2D, width=len(picture), height=len(picture)
    )
    texture.nchannel, texture.data = 3, np.repeat(picture, 3).tobytes()
    spec.add_material(name="marker", specular=0.0).textures[mujoco.mjtTextureRole.mjTEXROLE_RGB] = "marker"
    card = spec.body(link).add_geom(pos=(pose := to_pose(in_link)).position, quat=wxyz(pose), contype=0, conaffinity=0)
    card.type, card.size, card.material = mujoco.mjtGeom.mjGEOM_BOX, np.divide(marker.card, 2), "marker"


def dress(spec: Any, robot: LoadedRobot) -> Any:
    try:
        links = robot.urdf.resolved("visual").findall("link")
    except ConfigError:
        # Without its visual meshes, the robot is drawn as its collision shapes.
        links = []
    for link in links:
        name, visuals = (
            link.get("name", ""),
            [entry for entry in link.findall("visual") if entry.find("geometry/mesh") is not None],
        )
        for geom in spec.body(name).geoms if visuals else ():
            geom.group = _HIDDEN_GROUP
        for index, visual in enumerate(visuals):
            _add_visual(spec, name, f"visual:{name}:{index}", visual)
    spec.add_texture(
        type=mujoco.mjtTexture.mjTEXTURE_SKYBOX,
        builtin=mujoco.mjtBuiltin.mjBUILTIN_GRADIENT,
        rgb1=(0.45, 0.52, 0.62),
        rgb2=(0.16, 0.19, 0.24),
        width=64,
        height=64,
    )
    spec.worldbody.add_light(
        pos=(0.9, -0.3, 2.5), dir=(-0.2, 0.1, -1.0), diffuse=(0.5, 0.5, 0.5), specular=(0.05, 0.05, 0.05)
    )
    spec.visual.headlight.ambient, spec.visual.headlight.diffuse = (0.25, 0.25, 0.25), (0.35, 0.35, 0.35)
    spec.visual.quality.shadowsize, spec.visual.quality.offsamples = 2048, 4
    _add_cameras(spec, robot)
    if robot.marker:
        _add_marker(spec, robot, robot.marker)
    return spec
