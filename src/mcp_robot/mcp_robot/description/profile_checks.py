"""Checks that a profile fits its URDF. Each function raises a ConfigError with the profile's line."""

import math

from mcp_robot.description.urdf import Urdf
from mcp_robot.description.yaml_file import YamlFile
from mcp_robot.errors import ConfigError, did_you_mean
from mcp_robot.model.group import joint_limits
from mcp_robot.model.parts.cameras import Camera, Marker
from mcp_robot.model.parts.profile import Arm, Gripper, Profile
from mcp_robot.model.parts.suction import Suction
from mcp_robot.model.parts.units import as_degrees, as_millimetres, is_in_degrees
from mcp_robot.model.parts.vehicles import Base
from mcp_robot.model.robot import RobotModel, arm_that_carries, hands_by_arm
from mcp_robot.model.stroke_fitting import find_stroke

# A gripper that opens by this many metres or more shows that the URDF is in millimetres.
_WIDEST_GRIPPER = 3.0


def _in_si(value: float, unit: str) -> str:
    return as_degrees(value) if unit == "rad" else as_millimetres(value)


def check_names(file: YamlFile, profile: Profile, urdf: Urdf) -> None:
    joints, links = list[str](), list[str]()
    for arm in profile.parts_of(Arm):
        joints += [joint.name for joint in arm.joints]
        links.append(arm.tool_origin.link if arm.tool_origin else arm.tool_frame)
    joints += profile.posture
    for gripper in profile.parts_of(Gripper):
        joints += [gripper.joint, *gripper.mimic]
        links += gripper.fingers
    links += [cup.link for cup in profile.parts_of(Suction)]
    if base := profile.part(Base):
        joints += base.wheels
    links += [*profile.shapeless_links, *(link for pair in profile.ignore_collisions for link in pair)]
    mounted: tuple[Camera | Marker, ...] = (*profile.parts_of(Camera), *profile.parts_of(Marker))
    tools = [arm.tool_frame for arm in profile.parts_of(Arm)]
    links += [part.link for part in mounted if part.link is not None and part.link not in tools]
    meshes = sorted({mesh.name for mesh in urdf.collision_meshes()}) if profile.sliced_meshes else []
    kinds = (
        ("movable joint", joints, list(urdf.joints)),
        ("link", links, list(urdf.links)),
        ("collision mesh", list(profile.sliced_meshes), meshes),
    )
    for kind, names, known in kinds:
        for name in names:
            if name not in known:
                advice = did_you_mean(name, known) or f" It has: {', '.join(known)}"
                raise file.error_about(name, f"the URDF has no {kind} {name!r}.{advice}")
    urdf.require_one_tree()
    if profile.base_frame != urdf.root_link:
        raise file.error(["base_frame"], f"base_frame must be the URDF's root link, {urdf.root_link!r}")


def check_tools(file: YamlFile, profile: Profile, urdf: Urdf) -> None:
    """Checks that no arm names the tool of another."""
    for arm in profile.parts_of(Arm):
        if (carrier := arm_that_carries(profile, urdf, arm.tool_frame)) and carrier is not arm:
            problem = f"{arm.tool_frame} is not at the end of the arm `{arm.name}`, but of `{carrier.name}`"
            raise file.error(["parts", profile.parts.index(arm), "tool_frame"], problem)


def check_limits(file: YamlFile, profile: Profile, urdf: Urdf) -> None:
    """Checks that every commanded joint has all its limits, in SI units."""
    for name, given in urdf.joints.items():
        # The reach of a link is bounded by the travel of each slide that carries it.
        if given.unit == "m" and not math.isfinite(given.upper - given.lower):
            raise ConfigError(f"{urdf.path}: the prismatic joint {name} needs a <limit> with both lower and upper.")
    for joint in (joint for arm in profile.parts_of(Arm) for joint in arm.joints):
        given = urdf.joints[joint.name]
        for limit in (joint.lower, joint.upper):
            # A limit in degrees beyond the URDF's would be ignored, and the joint would go where it is forbidden.
            if limit and is_in_degrees(limit) and (given.is_continuous or not given.lower <= limit <= given.upper):
                raise file.error_about(joint.name, f"a limit of {joint.name}: {_in_si(limit, given.unit)}.")
        limits = dict(zip(("lower", "upper", "velocity", "torque"), joint_limits(joint, given), strict=True))
        for name, limit in limits.items():
            if math.isnan(limit):
                raise file.error_about(joint.name, f"{joint.name} has no {name} limit, here or in the URDF")
        if math.isinf(limits["lower"]) != math.isinf(limits["upper"]):
            raise file.error_about(joint.name, f"{joint.name} is continuous, so give both lower and upper, or neither")


def check_stroke(file: YamlFile, profile: Profile, urdf: Urdf) -> None:
    """Checks that each gripper's joint opens its fingers, and by a plausible width."""
    hands = hands_by_arm(profile, urdf)
    for arm, gripper in hands:
        if sum(carrier is arm for carrier, _ in hands) > 1:
            place = gripper.link if isinstance(gripper, Suction) else gripper.joint
            raise file.error_about(place, f"the arm `{arm.name}` carries several grippers, and can have only one")
        if isinstance(gripper, Suction):
            if not urdf.is_rigid(gripper.link, arm.tool_frame):
                raise file.error_about(gripper.link, f"{gripper.link} is not fixed to the tool, {arm.tool_frame}")
            continue
        try:
            width = find_stroke(urdf, gripper, arm.tool_frame).max_width
        except ConfigError as error:
            raise file.error_about(gripper.joint, str(error)) from None
        if width >= _WIDEST_GRIPPER:
            problem = f"the gripper opens to {as_millimetres(width)}. Correct the limits of {gripper.joint}."
            raise file.error_about(gripper.joint, problem)


def check_targets(file: YamlFile, robot: RobotModel) -> None:
    """Checks that the named targets and the posture are within the joints' limits."""

    def require_within(place: tuple[str | int, ...], joint: str, position: float, lower: float, upper: float) -> None:
        is_foreign = is_in_degrees(position) and math.isinf(upper)
        if position < lower or position > upper or is_foreign:
            unit = robot.urdf.joints[joint].unit
            converted = math.radians(position) if unit == "rad" else position / 1000
            hint = f" {_in_si(position, unit)}." if abs(position) > math.tau and lower <= converted <= upper else ""
            where = "" if is_foreign else f", outside {lower:g} to {upper:g}"
            raise file.error(place, f"{place[-1]!r} puts {joint} at {position:g}{where}.{hint}")

    for group, (name, positions) in ((arm, target) for arm in robot.arms for target in arm.named_targets.items()):
        targets = ("parts", robot.profile.parts.index(group.arm), "named_targets")
        for entry in zip(group.joint_names, positions, group.lower, group.upper, strict=True):
            require_within((*targets, name), *entry)
    for name, position in robot.profile.posture.items():
        joint = robot.urdf.joints[name]
        require_within(("posture", name), name, position, joint.lower, joint.upper)
