"""Writes what an operator would for robosuite's model: a URDF, a profile, and a scene of the fixed things."""

import itertools
import json
from xml.etree import ElementTree

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

from tests.harness.robosuite.panda import ARM, CAMERA, FINGER_JOINTS, JOINTS, RESOLUTION

# robosuite has no speed limits. Its air drags so hard on the hand that a faster turn would take all the wrist's torque.
_SPEEDS = dict.fromkeys(JOINTS, 0.9) | dict.fromkeys(FINGER_JOINTS, 0.2)
# In rad/s². robosuite's joints have much more inertia than a real Panda's, which a URDF cannot say.
_ACCELERATION = 4.0
_SHAPES = {mujoco.mjtGeom.mjGEOM_BOX: "box", mujoco.mjtGeom.mjGEOM_CYLINDER: "cylinder"}
# robosuite parks the things that a task does not use far beyond this many metres.
_NEAR = 2.0


def _solids(model, body):
    solid = (model.geom_contype | model.geom_conaffinity) != 0
    return np.flatnonzero(solid & (model.geom_bodyid == body)).tolist()


def _is_link(model, body):
    return model.body(body).name.startswith(("robot0_", "gripper0_"))


def _text(values):
    return " ".join(f"{value:.9g}" for value in values)


def _add(parent, tag, **attributes):
    return ElementTree.SubElement(parent, tag, {key: str(value) for key, value in attributes.items()})


def _origin(parent, position, quaternion):
    # A turn by a right angle about y has no unique Euler angles, but any that SciPy picks is right.
    angles = Rotation.from_quat(quaternion, scalar_first=True).as_euler("xyz", suppress_warnings=True)
    _add(parent, "origin", xyz=_text(position), rpy=_text(angles))


def _corners(model, mesh):
    return model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]


def _save_mesh(model, mesh, folder):
    faces = model.mesh_face[model.mesh_faceadr[mesh] :][: model.mesh_facenum[mesh]]
    lines = [f"v {_text(corner)}" for corner in _corners(model, mesh)] + [f"f {_text(face + 1)}" for face in faces]
    (file := folder / f"{model.mesh(mesh).name}.obj").write_text("\n".join(lines) + "\n")
    return file.name


def _link(robot, model, body, folder):
    link = _add(robot, "link", name=body.name)
    _origin(inertial := _add(link, "inertial"), body.ipos, body.iquat)
    _add(inertial, "mass", value=body.mass[0])
    _add(inertial, "inertia", **dict(zip(("ixx", "iyy", "izz"), body.inertia, strict=True)), ixy=0, ixz=0, iyz=0)
    for geom in map(model.geom, _solids(model, body.id)):
        _origin(collision := _add(link, "collision"), geom.pos, geom.quat)
        if geom.type[0] == mujoco.mjtGeom.mjGEOM_MESH:
            _add(_add(collision, "geometry"), "mesh", filename=_save_mesh(model, geom.dataid[0], folder))
        else:
            _add(_add(collision, "geometry"), "box", size=_text(2 * geom.size))


def _joint(robot, model, body):
    moving = model.joint(body.jntadr[0]) if body.jntnum[0] else None
    kind = "fixed" if moving is None else "revolute" if moving.name in JOINTS else "prismatic"
    joint = _add(robot, "joint", name=moving.name if moving else f"{body.name}_mount", type=kind)
    _add(joint, "parent", link=model.body(body.parentid[0]).name)
    _add(joint, "child", link=body.name)
    _origin(joint, body.pos, body.quat)
    if moving:
        motor = model.actuator(moving.id)
        effort = (motor.ctrlrange if kind == "revolute" else motor.forcerange)[1]
        _add(joint, "axis", xyz=_text(moving.axis))
        _add(joint, "limit", lower=moving.range[0], upper=moving.range[1], effort=effort, velocity=_SPEEDS[moving.name])
        if moving.name == FINGER_JOINTS[1]:
            _add(joint, "mimic", joint=FINGER_JOINTS[0], multiplier=-1)


def _urdf(model, folder):
    _add(robot := ElementTree.Element("robot", name="robosuite_panda"), "link", name="world")
    for body in (model.body(index) for index in range(model.nbody) if _is_link(model, index)):
        _link(robot, model, body, folder)
        _joint(robot, model, body)
    return ElementTree.tostring(robot, encoding="unicode")


def _neighbours(model):
    """The pairs of links that one joint joins, and those of the two fingers, as an SRDF would list them."""
    links = [body for body in range(model.nbody) if _is_link(model, body) and _solids(model, body)]
    rigid, fingers = model.body_weldid, {model.body(name).id for name in ARM.tool_links}
    return [
        [model.body(first).name, model.body(second).name]
        for first, second in itertools.combinations(links, 2)
        if rigid[model.body_parentid[rigid[second]]] == rigid[first] or {rigid[first], rigid[second]} == fingers
    ]


def _profile(model, data):
    view = data.camera(CAMERA)
    # MuJoCo's camera looks along -z with y up, and an optical frame along z with y down.
    optical = Rotation.from_matrix(view.xmat.reshape(3, 3) * (1, -1, -1))
    arm = {
        "kind": "arm",
        "controller": "arm_controller/follow_joint_trajectory",
        "wrench_topic": "force_torque_sensor_broadcaster/wrench",
        "tool_frame": ARM.tool_frame,
        "joints": [{"name": name, "acceleration": _ACCELERATION} for name in JOINTS],
        "tracking": {"at_rest": 0.001, "per_speed": 0.002},
        "tool_speed": 1.7,
        "workspace": {"lower": [-1.0, -1.0, 0.7], "upper": [1.0, 1.0, 2.0]},
        "named_targets": {"ready": [0.0, 0.196, 0.0, -2.618, 0.0, 2.942, 0.785]},
        "start_target": "ready",
        "safe_target": "ready",
    }
    gripper = {
        "kind": "gripper",
        "controller": "gripper_controller/gripper_cmd",
        "joint": FINGER_JOINTS[0],
        "width_per_unit": 2.0,
        "fingers": ARM.tool_links,
        "opens_along": [1.0, 0.0, 0.0],
        "grasp_depth": 0.025,
        "speed": 0.08,
        "max_force": 20.0,
        # Each finger has 1 N of friction, which also stops it short of fully open, and much damping.
        "min_force": 5.0,
        "open_position": 0.0385,
        "default_force": 10.0,
        "friction": 1.0,
    }
    camera = {
        "kind": "camera",
        "name": CAMERA,
        "topic": "camera/image_raw",
        "depth_topic": "camera/depth/image_raw",
        "position": view.xpos.tolist(),
        "orientation": optical.as_quat().tolist(),
        "field_of_view": float(np.radians(model.camera(CAMERA).fovy[0])),
        "resolution": RESOLUTION,
        # Its pose is exact, and its depth is only rounded to millimetres.
        "accuracy": 0.002,
        "depth_noise": 0.0003,
    }
    files = {"format": 1, "name": "robosuite", "urdf": "panda.urdf", "base_frame": "world"}
    return files | {"ignore_collisions": _neighbours(model), "parts": [arm, gripper, camera]}


def _entry(model, data, geom, name):
    """A scene's object for a solid. A mesh, which only the can is, becomes the upright cylinder around it."""
    shape, half = _SHAPES.get(model.geom_type[geom]), model.geom_size[geom]
    rotation = data.geom_xmat[geom] if shape else data.xmat[model.geom_bodyid[geom]]
    if not shape:
        shape, half = "cylinder", (half[:2].max(), half[2])
    return {
        "name": name,
        "shape": shape,
        "size": (2 * half).tolist() if shape == "box" else [float(2 * half[1]), float(half[0])],
        "position": data.geom_xpos[geom].tolist(),
        "orientation": Rotation.from_matrix(rotation.reshape(3, 3)).as_quat().tolist(),
    }


def _bodies(model, data):
    """Yields each body that is near, solid and no part of the arm, with an entry for each of its solids."""
    for body in map(model.body, range(1, model.nbody)):
        solids, name = _solids(model, body.id), body.name.removesuffix("_main").removeprefix("fixed_mount0_").lower()
        if solids and not _is_link(model, body.id) and abs(data.xpos[body.id, 0]) < _NEAR:
            names = [name, *(f"{name}_wall_{number}" for number in range(1, len(solids)))]
            yield body, [_entry(model, data, *each) for each in zip(solids, names, strict=True)]


def entries_of(model, data):
    """For the referee: one entry for each loose thing, table and bin. The pedestal is of the robot's own tree."""
    return [
        entries[0] | {"body": body.name, "mass": float(body.mass[0]), "unknown": bool(body.dofnum[0])}
        for body, entries in _bodies(model, data)
        if body.rootid[0] == body.id
    ]


def write_files(model, data, folder):
    """JSON is YAML too. `given.yaml` says that nothing else is there, and `seen.yaml` leaves that to the camera."""
    (folder / "panda.urdf").write_text(_urdf(model, folder))
    (folder / "panda.yaml").write_text(json.dumps(_profile(model, data)))
    fixed = [entry for body, entries in _bodies(model, data) if not body.dofnum[0] for entry in entries]
    for name, is_complete in (("given", True), ("seen", False)):
        (folder / f"{name}.yaml").write_text(json.dumps({"format": 1, "complete": is_complete, "objects": fixed}))
