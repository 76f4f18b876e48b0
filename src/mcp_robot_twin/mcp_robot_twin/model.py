"""Builds the MuJoCo model from the robot's URDF and the scene."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import mujoco
import numpy as np

from mcp_robot.contracts.world import Pose, SceneObject
from mcp_robot.description.collision_loader import unchecked_pairs
from mcp_robot.description.meshes import convex_parts
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.description.scene_file import GROUND, SceneItem
from mcp_robot.errors import ConfigError
from mcp_robot.model.geometry.mesh_origin import origin_pose
from mcp_robot.model.geometry.shapes import inertia, solids
from mcp_robot.model.geometry.transforms import GRAVITY, to_pose
from mcp_robot.model.group import Group
from mcp_robot.model.parts.suction import Suction

TIMESTEP = 0.002
# A joint's servo reaches its torque limit at this error, in radians.
_FULL_TORQUE_ERROR = 0.004
SERVO_DAMPING_TIME = 0.02
_FINGER_STIFFNESS = 20_000.0
_FINGER_DAMPING = 100.0
_ARMATURE = 0.1
# The gears of a linkage, and of a swinging jaw, feel like these kilograms at each pad. With less, the pads chatter.
_LINKAGE_MASS, _JAW_MASS = 0.3, 1.0
# The gears of a jaw's position servo lose this share of its force to friction, which keeps it still on a light thing.
_GEAR_FRICTION = 0.12
# A joint gets at least this torque, in N m, if its URDF gives none. That is for the wheels of a robot with no arm.
_WHEEL_TORQUE = 1.0
_CONTACT_SOLREF = (0.006, 1.0)
_CONTACT_SOLIMP = (0.95, 0.99, 0.001, 0.5, 2.0)
_RIGID_IMPEDANCE = 0.9999
# Two flat fingertips meet a surface at their corners.
_POINTS_OF_A_TOUCH = 8
_TOUCH_IMPEDANCE = 0.5
# With more damping, MuJoCo's friction lifts a sliding tool off the surface. The servos damp the contact anyway.
_TOUCH_DAMPING_TIME = 0.001
# These are the pads' resistance to twisting and a round object's to rolling, both in metres.
_TORSIONAL_FRICTION = 0.005
_ROLLING_FRICTION = 0.002
_GEOM_TYPES = {
    "box": mujoco.mjtGeom.mjGEOM_BOX,
    "cylinder": mujoco.mjtGeom.mjGEOM_CYLINDER,
    "sphere": mujoco.mjtGeom.mjGEOM_SPHERE,
    "mesh": mujoco.mjtGeom.mjGEOM_MESH,
}


def object_body(name: str) -> str:
    return f"object:{name}"


def wxyz(pose: Pose) -> list[float]:
    return [pose.orientation[3], *pose.orientation[:3]]


def finger_joints(group: Group) -> dict[str, tuple[float, float]]:
    """Returns the gripper's driven joint and then those that mimic it, each with its multiplier and offset."""
    return group.robot.urdf.followers_of(group.gripper.joint) if group.gripper else {}


def _add_meshes(spec: Any, robot: LoadedRobot) -> None:
    """Adds the same convex hulls that the verifier uses. MuJoCo itself reads neither COLLADA nor STL as text."""
    names: dict[tuple[Path, tuple[float, ...], int], str] = {}
    for entry in robot.urdf.collisions():
        if entry.mesh is None:
            continue
        pose = to_pose(entry.origin)
        for index, points in enumerate(convex_parts(entry.mesh, robot.profile.sliced_meshes.get(entry.mesh.name, 1))):
            if (key := (entry.mesh, entry.size, index)) not in names:
                names[key] = spec.add_mesh(name=f"hull{len(names)}", uservert=(points * entry.size).ravel()).name
            geom = spec.body(entry.link).add_geom(pos=pose.position, quat=wxyz(pose))
            geom.type, geom.meshname = mujoco.mjtGeom.mjGEOM_MESH, names[key]


def _make_possible(tensor: ElementTree.Element) -> None:
    """Repairs an inertia tensor that MuJoCo would refuse. URDFs give tiny links such tensors as all ones."""
    matrix = [[float(tensor.get(f"i{min(a, b)}{max(a, b)}", 0.0)) for a in "xyz"] for b in "xyz"]
    if np.any(matrix) and np.linalg.eigvalsh(matrix)[0] <= 1e-14:
        tensor.attrib |= {"ixy": "0", "ixz": "0", "iyz": "0"}
        tensor.attrib |= {f"i{axis * 2}": repr(max(matrix[i][i], 1e-9)) for i, axis in enumerate("xyz")}


def _robot_spec(robot: LoadedRobot) -> Any:
    root = robot.urdf.resolved()
    for settings in root.findall("mujoco"):
        root.remove(settings)
    for joint in root.findall("joint"):
        # The fingers are coupled below, and the servos stand in for friction.
        for element in (*joint.findall("mimic"), *joint.findall("dynamics")):
            joint.remove(element)
    options = {
        "fusestatic": "false",
        "discardvisual": "false",
        "strippath": "false",
        "balanceinertia": "true",
        "boundmass": "1e-6",
        "boundinertia": "1e-9",
    }
    ElementTree.SubElement(ElementTree.SubElement(root, "mujoco"), "compiler", options)
    for tensor in root.findall("link/inertial/inertia"):
        _make_possible(tensor)
    for link in root.findall("link"):
        for collision in link.findall("collision/geometry/mesh/../.."):
            link.remove(collision)
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(root, encoding="unicode"))
    _add_meshes(spec, robot)
    return spec


def _add_servos(spec: Any, robot: LoadedRobot) -> None:
    """Adds a servo to each joint. Its force is control - stiffness * position, less damping * velocity for fingers."""
    hands = {name: group for group in robot.arms for name in finger_joints(group)}
    strongest = max(float(group.torque.max(initial=_WHEEL_TORQUE)) for group in robot.groups.values())
    for name, described in robot.urdf.joints.items():
        joint = spec.joint(name)
        effort = described.effort if described.effort > 0.0 else strongest
        stiffness, damping = effort / _FULL_TORQUE_ERROR, 0.0
        # Implicit damping is this much more inertia. Left to MuJoCo's integrator, its contact solver would not
        # know of it, and would throw a held object about whenever the arm's acceleration changed.
        joint.armature = _ARMATURE + TIMESTEP * SERVO_DAMPING_TIME * stiffness
        if name in hands:
            fingers, hand = finger_joints(hands[name]), hands[name].hand
            stroke = hand.stroke
            # The fingers' constants hold at each pad, which may be at the end of a lever. All the joints share the
            # work.
            lever = stroke.width_per_unit / stroke.pads / (fingers[name][0] or 1.0)
            mass = _JAW_MASS if hand.fixed_finger else _LINKAGE_MASS if stroke.is_linkage else _ARMATURE
            at_the_joint = np.array([_FINGER_STIFFNESS, _FINGER_DAMPING, mass]) * lever**2
            stiffness, damping, joint.armature = (at_the_joint * (stroke.pads / len(fingers))).tolist()
            if hand.fixed_finger and not hand.gripper.enforces_force:
                joint.frictionloss = _GEAR_FRICTION * hand.gripper.max_force * hand.effort_per_newton
        servo = spec.add_actuator(name=name, target=name, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        servo.biastype = mujoco.mjtBias.mjBIAS_AFFINE
        servo.biasprm[:3] = 0.0, -stiffness, -damping
        servo.forcelimited, servo.forcerange = True, (-effort, effort)


def _couple_the_fingers(spec: Any, group: Group) -> None:
    for name, (multiplier, offset) in list(finger_joints(group).items())[1:]:
        driven = group.hand.gripper.joint
        coupling = spec.add_equality(type=mujoco.mjtEq.mjEQ_JOINT, name1=name, name2=driven, solref=_CONTACT_SOLREF)
        coupling.data[:5] = offset, multiplier, 0.0, 0.0, 0.0
        if group.hand.stroke.is_linkage:
            # The couplings stand in for its bars, so they bear the grip. Its followers' limits are often made up.
            coupling.solimp[:2], spec.joint(name).limited = _RIGID_IMPEDANCE, mujoco.mjtLimited.mjLIMITED_FALSE


def _add_welds(spec: Any, cup: Suction, items: Sequence[SceneItem]) -> None:
    """Each is made active while the cup holds that object."""
    for name in (object_body(item.object.name) for item in items if item.object.movable):
        weld = spec.add_equality(type=mujoco.mjtEq.mjEQ_WELD, objtype=mujoco.mjtObj.mjOBJ_BODY, active=False)
        weld.name1, weld.name2, weld.solref, weld.solimp = cup.link, name, _CONTACT_SOLREF, _CONTACT_SOLIMP
        weld.data[10] = 1.0


def _add_object(spec: Any, robot: LoadedRobot, item: SceneObject, color: Sequence[float]) -> None:
    """The body's frame is the one that a tracker reports, so a mesh's centre of mass is not at its origin."""
    pose, centre = origin_pose(item), -np.array(item.mesh.origin if item.mesh else (0.0, 0.0, 0.0))
    body = spec.worldbody.add_body(name=object_body(item.name), pos=pose.position, quat=wxyz(pose))
    if item.movable:
        body.add_freejoint()
        body.explicitinertial, body.mass, body.ipos = True, item.mass, centre + 0.0
        if item.mesh:
            body.fullinertia = inertia(item)[(0, 1, 2, 0, 0, 1), (0, 1, 2, 1, 2, 2)]
        else:
            body.inertia = inertia(item).diagonal()
    pads = [hand.gripper.friction for hand in robot.end_effectors.values() if item.graspable]
    friction = min([item.friction, *pads])
    for index, solid in enumerate(solids(item)):
        half = solid.half_extents
        geom = body.add_geom(
            type=_GEOM_TYPES[solid.shape],
            size=(half[0], half[2], 0.0) if solid.shape == "cylinder" else half,
            pos=solid.placement[:3, 3] + centre,
            quat=wxyz(to_pose(solid.placement)),
            rgba=(*color, 1.0),
            friction=(friction, _TORSIONAL_FRICTION, _ROLLING_FRICTION),
            condim=(4 if solid.shape == "box" else 6) if item.movable else 3,
            # In a contact, a movable object's own friction counts.
            priority=2 if item.movable else 1,
        )
        if solid.polytope:
            geom.meshname = spec.add_mesh(name=f"{body.name}:{index}", uservert=solid.polytope.corners.ravel()).name


def _let_it_roll(spec: Any, robot: LoadedRobot) -> None:
    """Makes the ground a plane, which gives a wheel steadier contacts than a box. Casters (spheres) slide."""
    ground = spec.body(object_body(GROUND)).geoms[0]
    ground.type, ground.pos = mujoco.mjtGeom.mjGEOM_PLANE, (0.0, 0.0, ground.size[2])
    wheels = [robot.urdf.joints[name].child for name in robot.base.wheels] if robot.base else []
    for geom in spec.geoms if wheels else ():
        if geom.type == mujoco.mjtGeom.mjGEOM_CYLINDER and geom.parent.name in wheels:
            # A flat tyre would scrub on its two edges in every turn, and hop.
            geom.type, geom.size = mujoco.mjtGeom.mjGEOM_ELLIPSOID, geom.size[[0, 0, 1]]
        elif geom.type == mujoco.mjtGeom.mjGEOM_SPHERE and geom.parent.name in set(robot.urdf.links) - set(wheels):
            geom.condim, geom.priority = 1, 3


def build_spec(robot: LoadedRobot, items: Sequence[SceneItem]) -> Any:
    spec = _robot_spec(robot)
    option = spec.option
    option.timestep, option.gravity = TIMESTEP, (0.0, 0.0, -GRAVITY)
    option.integrator, option.cone = mujoco.mjtIntegrator.mjINT_IMPLICITFAST, mujoco.mjtCone.mjCONE_ELLIPTIC
    # Soft contacts let a held object creep out of the fingers; these two stop that.
    option.impratio, option.noslip_iterations = 10.0, 3
    if robot.ground_height is not None:
        spec.body(robot.profile.base_frame).add_freejoint()
    _add_servos(spec, robot)
    for group in robot.arms:
        _couple_the_fingers(spec, group)
    for one, other in unchecked_pairs(robot):
        spec.add_exclude(bodyname1=one, bodyname2=other)
    for item in (item for item in items if not item.object.keep_out):
        _add_object(spec, robot, item.object, item.color)
    for cup in robot.profile.parts_of(Suction):
        _add_welds(spec, cup, items)
    if robot.vehicle:
        _let_it_roll(spec, robot)
    for geom in spec.geoms:
        geom.solref, geom.solimp = _CONTACT_SOLREF, _CONTACT_SOLIMP
    return spec


def _touch_stiffness(model: Any, group: Group) -> float:
    tool = model.body(next(iter(group.tool_links), group.tool_frame))
    # MuJoCo's stiffness is for each point of contact, and relative to the body's mean inverse mass.
    return float(group.arm.stiffness / _POINTS_OF_A_TOUCH * tool.invweight0[0] * (1.0 - _TOUCH_IMPEDANCE))


def _give_to_the_touch(model: Any, robot: LoadedRobot, items: Sequence[SceneItem]) -> None:
    """Makes a touch no stiffer than the profile says of any arm. The bare servos are up to eight times as stiff."""
    stiffness = min(_touch_stiffness(model, group) for group in robot.arms)
    for item in (item.object for item in items if item.object.touchable and not item.object.movable):
        geoms = model.geom_bodyid == model.body(object_body(item.name)).id
        model.geom_solref[geoms] = -stiffness, -stiffness * _TOUCH_DAMPING_TIME
        model.geom_solimp[geoms, :2] = _TOUCH_IMPEDANCE


def build_model(robot: LoadedRobot, items: Sequence[SceneItem]) -> Any:
    try:
        model = build_spec(robot, items).compile()
    except ValueError as error:
        raise ConfigError(f"MuJoCo cannot simulate {robot.path}: {error}") from error
    if robot.arms:
        _give_to_the_touch(model, robot, items)
    return model
