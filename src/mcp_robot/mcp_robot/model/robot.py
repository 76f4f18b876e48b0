"""A profile joined with its URDF and SRDF."""

import hashlib
import math
from functools import cached_property
from pathlib import Path

import numpy as np

from mcp_robot.contracts.control import Interface
from mcp_robot.contracts.violations import refusal, unknown_name
from mcp_robot.contracts.world import Pose
from mcp_robot.description.files import did_you_mean, read_bytes
from mcp_robot.description.packages import locate
from mcp_robot.description.srdf import Srdf
from mcp_robot.description.urdf import Urdf
from mcp_robot.description.yaml_file import YamlFile, read_yaml
from mcp_robot.errors import ConfigError
from mcp_robot.model.geometry.transforms import Array, to_matrix
from mcp_robot.model.parts.cameras import Camera, Marker
from mcp_robot.model.parts.drivers import Driver, Streaming
from mcp_robot.model.parts.lerobot_arm import LeRobotArm
from mcp_robot.model.parts.profile import Arm, Gripper, JointSettings, Profile, Stance
from mcp_robot.model.parts.units import as_degrees, as_millimetres, is_in_degrees
from mcp_robot.model.parts.vehicles import Base, Rotors, Vehicle
from mcp_robot.model.stroke import Stroke, find_stroke
from mcp_robot.runtime.determinism import StableHasher

# In metres.
_WIDEST_GRIPPER = 3.0


def _in_si(value: float, unit: str) -> str:
    return as_degrees(value) if unit == "rad" else as_millimetres(value)


class RobotModel:
    """Limits as arrays in the order of `joint_names`. A missing limit is a ConfigError.

    `exact` says that the robot is always where it was told to be, as in kinematic mode. `latency` is the
    longest from a command being sent to its effect being seen, for a robot that does not wait for us.
    """

    def __init__(
        self, path: Path, exact: bool = False, latency: float = 0.0, driver: Path | None = None, measuring: bool = False
    ) -> None:
        self.path, self.driver = path, driver
        self.exact, self.latency, self.on_hardware = exact, latency, latency > 0.0
        self._file = YamlFile(path)
        self.profile = self._file.parse(Profile)
        if driver:
            self.profile = self.profile.driven_by(read_yaml(driver, Driver))
        if measuring:
            self.profile = self.profile.loosened()
        self.safety = self.profile.safety
        self.arm = next(iter(self.profile.parts_of(Arm)), Arm.absent(self.profile.base_frame))
        self.base = next(iter(self.profile.parts_of(Base)), None)
        self.rotors = next(iter(self.profile.parts_of(Rotors)), None)
        self.vehicle: Vehicle | None = self.base or self.rotors
        self.gripper = next(iter(self.profile.parts_of(Gripper)), None)
        self.stance = next(iter(self.profile.parts_of(Stance)), None)
        self.cameras = self.profile.parts_of(Camera)
        self.marker = next(iter(self.profile.parts_of(Marker)), None)
        packages = {name: self._package(folder) for name, folder in self.profile.packages.items()}
        self.urdf = Urdf(locate(self.profile.urdf, path, packages), self.profile.xacro_arguments, packages)
        self.srdf_path = locate(self.profile.srdf, path, packages) if self.profile.srdf else None
        self.joint_names = tuple(joint.name for joint in self.arm.joints)
        self._check_names()
        self._amend_urdf()

        joints = self.arm.joints
        self.units = tuple(self.urdf.joints[name].unit for name in self.joint_names)
        limits = np.array([self._limits(joint) for joint in joints]).reshape(-1, 4)
        self.lower, self.upper, self.velocity, self.torque = limits.T
        self.continuous = np.isinf(self.lower) & np.isinf(self.upper)
        self._any_continuous = bool(self.continuous.any())
        self.acceleration = np.array([joint.acceleration for joint in joints])
        tracking = [joint.tracking or self.arm.tracking for joint in joints]
        self.tracking_at_rest = np.array([0.0 if exact else bound.at_rest for bound in tracking])
        self.tracking_per_speed = np.array([0.0 if exact else bound.per_speed for bound in tracking])
        self.stroke = self._stroke(self.gripper) if self.gripper else Stroke(0.0, 1.0, 0.0, 0.0)
        self.min_width, self.max_width = self.stroke.min_width, self.stroke.max_width
        self.fixed_finger = self.stroke.fixed_finger
        # Drivers of two fingers count effort in newtons on each pad. A jaw's is a torque.
        self.effort_per_newton = abs(self.stroke.width_per_unit) if self.fixed_finger else 1.0
        self._check_targets()

    def _package(self, folder: str) -> Path:
        if not (found := self.path.parent / Path(folder).expanduser()).is_dir():
            raise self._file.error_about(folder, f"there is no folder {found}. Correct it, if the package has moved.")
        return found.resolve()

    @property
    def tool_link(self) -> str:
        """The tool frame, or the link that carries it if the robot's own description has no such frame."""
        return self.arm.tool_origin.link if self.arm.tool_origin else self.arm.tool_frame

    def _amend_urdf(self) -> None:
        self.urdf.remove_shapes(self.profile.shapeless_links)
        if origin := self.arm.tool_origin:
            if self.arm.tool_frame in self.urdf.links:
                problem = f"the URDF has {self.arm.tool_frame} already. Give tool_frame a new name, or remove this."
                raise self._file.error_about("tool_origin", problem)
            pose = Pose(position=origin.position, orientation=origin.orientation)
            self.urdf.add_frame(self.arm.tool_frame, origin.link, to_matrix(pose))
        for name, multiplier in self.gripper.mimic.items() if self.gripper else ():
            if name in (*self.joint_names, self.require_gripper().joint) or not multiplier:
                raise self._file.error_about("mimic", f"{name} must be a joint that is not commanded, and must move")
            self.urdf.add_mimic(name, self.require_gripper().joint, multiplier)

    def _stroke(self, gripper: Gripper) -> Stroke:
        try:
            stroke = find_stroke(self.urdf, gripper, self.arm.tool_frame)
            if stroke.max_width >= _WIDEST_GRIPPER:
                raise ConfigError(
                    f"the gripper opens to {as_millimetres(stroke.max_width)}. Correct the limits of {gripper.joint}."
                )
            return stroke
        except ConfigError as error:
            raise self._file.error_about(gripper.joint, str(error)) from None

    @cached_property
    def finger_links(self) -> tuple[tuple[str, ...], ...]:
        """For each finger, its link and, if it moves, those that are fixed to it, such as a pad."""

        def fixed_to(finger: str) -> tuple[str, ...]:
            return tuple(link for link in self.urdf.links if self.urdf.is_rigid(finger, link))

        fingers = self.gripper.fingers if self.gripper else ()
        return tuple((finger,) if finger == self.fixed_finger else fixed_to(finger) for finger in fingers)

    def _check_names(self) -> None:
        joints = [*self.joint_names, *self.profile.posture, *([self.gripper.joint] if self.gripper else [])]
        joints += self.base.wheels if self.base else ()
        joints += self.gripper.mimic if self.gripper else ()
        links = [self.tool_link, *(self.gripper.fingers if self.gripper else ())]
        links += self.profile.shapeless_links
        links += [link for pair in self.profile.ignore_collisions for link in pair]
        links += [
            part.link for part in (*self.cameras, self.marker) if part and part.link not in (None, self.arm.tool_frame)
        ]
        meshes = sorted({mesh.name for mesh in self.urdf.collision_meshes()}) if self.profile.sliced_meshes else []
        kinds = (
            ("movable joint", joints, list(self.urdf.joints)),
            ("link", links, list(self.urdf.links)),
            ("collision mesh", list(self.profile.sliced_meshes), meshes),
        )
        for kind, names, known in kinds:
            for name in names:
                if name not in known:
                    advice = did_you_mean(name, known) or f" It has: {', '.join(known)}"
                    raise self._file.error_about(name, f"the URDF has no {kind} {name!r}.{advice}")
        if self.profile.base_frame != self.urdf.root_link:
            raise self._file.error(["base_frame"], f"base_frame must be the URDF's root link, {self.urdf.root_link!r}")

    def _limits(self, joint: JointSettings) -> list[float]:
        given = self.urdf.joints[joint.name]
        for limit in (joint.lower, joint.upper):
            # Beyond the URDF's it would be ignored, and the joint would go where its owner has forbidden.
            if limit and is_in_degrees(limit) and (given.is_continuous or not given.lower <= limit <= given.upper):
                raise self._file.error_about(joint.name, f"a limit of {joint.name}: {_in_si(limit, given.unit)}.")
        limits = {
            "lower": np.fmax(given.lower, math.nan if joint.lower is None else joint.lower),
            "upper": np.fmin(given.upper, math.nan if joint.upper is None else joint.upper),
            # URDF exporters write zero for a limit that they do not know.
            "velocity": np.fmin(given.velocity or math.nan, joint.velocity or math.nan),
            "torque": np.fmin(given.effort or math.nan, joint.torque or math.nan),
        }
        for name, limit in limits.items():
            if math.isnan(limit):
                raise self._file.error_about(joint.name, f"{joint.name} has no {name} limit, here or in the URDF")
        if math.isinf(limits["lower"]) != math.isinf(limits["upper"]):
            raise self._file.error_about(
                joint.name, f"{joint.name} is continuous, so give both lower and upper, or neither"
            )
        return list(limits.values())

    def _require_within(self, place: tuple[str | int, ...], joint: str, position: float, *limits: float) -> None:
        lower, upper = limits
        is_foreign = is_in_degrees(position) and math.isinf(upper)
        if position < lower or position > upper or is_foreign:
            unit = self.urdf.joints[joint].unit
            converted = math.radians(position) if unit == "rad" else position / 1000
            hint = f" {_in_si(position, unit)}." if abs(position) > math.tau and lower <= converted <= upper else ""
            where = "" if is_foreign else f", outside {lower:g} to {upper:g}"
            raise self._file.error(place, f"{place[-1]!r} puts {joint} at {position:g}{where}.{hint}")

    def _check_targets(self) -> None:
        for name, positions in self.arm.named_targets.items():
            targets = ("parts", self.profile.parts.index(self.arm), "named_targets")
            for entry in zip(self.joint_names, positions, self.lower, self.upper, strict=True):
                self._require_within((*targets, name), *entry)
        for name, position in self.profile.posture.items():
            joint = self.urdf.joints[name]
            self._require_within(("posture", name), name, position, joint.lower, joint.upper)

    def turns_between(self, positions: Array, reference: Array) -> Array:
        """The whole turns of continuous joints, in radians, that bring positions nearest to a reference."""
        return np.where(self.continuous, np.round((reference - positions) / math.tau) * math.tau, 0.0)

    def nearest(self, positions: Array, reference: Array) -> Array:
        """The same posture, with each continuous joint within half a turn of the reference."""
        return positions + self.turns_between(positions, reference) if self._any_continuous else positions

    def tracking_bounds(self, velocities: Array) -> Array:
        """How far each joint may be from its command. Even an exact robot's state is rounded."""
        return np.asarray(self.tracking_at_rest + self.tracking_per_speed * np.abs(velocities) + 1e-6)

    @property
    def has_arm(self) -> bool:
        return bool(self.joint_names)

    @property
    def can_weigh(self) -> bool:
        """True if its wrench feels what it holds. Nothing weighs on an exact robot."""
        return bool(self.arm.wrench_topic) and not self.exact

    @property
    def start_positions(self) -> Array:
        return np.array(self.arm.named_targets[self.arm.start_target] if self.has_arm else ())

    @property
    def ground_height(self) -> float | None:
        """In the map, unless the robot is bolted down."""
        return next((part.ground_height for part in (self.stance, self.rotors) if part), None)

    @cached_property
    def interfaces(self) -> dict[Interface, float]:
        """Those that a controller may use, with the longest that it may run."""
        streaming, offered = self.arm.streaming, dict[Interface, float]()
        if streaming:
            offered |= dict.fromkeys(("joint_velocity", "joint_position", "tool_twist"), streaming.max_duration)
        if self.vehicle:
            offered["body_twist"] = self.vehicle.max_duration
        return offered

    def longest_run(self, interface: Interface) -> float:
        if not self.interfaces:
            raise refusal("unavailable", f"The profile of the {self.profile.name} names no streaming controller.")
        if interface not in self.interfaces:
            offered = ", ".join(self.interfaces)
            raise refusal("malformed", f"The {self.profile.name} has no interface {interface}. It has: {offered}.")
        return self.interfaces[interface]

    def require_arm(self) -> Arm:
        if not self.has_arm:
            raise refusal("unavailable", f"The {self.profile.name} has no arm.")
        return self.arm

    def require_vehicle(self, skill: str | None = None) -> Vehicle:
        if self.vehicle is None:
            raise refusal("unavailable", f"The {self.profile.name} has neither a base nor rotors.")
        if skill not in (None, *self.vehicle.skills):
            skills = ", ".join(self.vehicle.skills)
            raise refusal("unavailable", f"The {self.profile.name} has no skill {skill}. It travels by: {skills}.")
        return self.vehicle

    def require_gripper(self) -> Gripper:
        if self.gripper is None:
            raise refusal("unavailable", f"The {self.profile.name} has no gripper.")
        return self.gripper

    def require_lerobot(self) -> LeRobotArm:
        if self.profile.lerobot is None:
            raise ConfigError(f"{self.path} has no `lerobot` section. Is --robot that of an arm that LeRobot drives?")
        return self.profile.lerobot

    def camera(self, name: str | None) -> Camera:
        """By default the first."""
        for camera in self.cameras:
            if name in (None, camera.name):
                return camera
        raise unknown_name("camera", name or "", (camera.name for camera in self.cameras))

    def require_streaming(self) -> Streaming:
        if self.arm.streaming is None:
            raise refusal("unavailable", f"The profile of the {self.profile.name} names no streaming controller.")
        return self.arm.streaming

    @cached_property
    def ignored_pairs(self) -> frozenset[frozenset[str]]:
        pairs = frozenset(map(frozenset, self.profile.ignore_collisions))
        if self.srdf_path is None:
            return pairs
        return pairs | Srdf(self.srdf_path, self.urdf.arguments, self.urdf.packages).disabled_pairs(self.urdf.links)

    @cached_property
    def digest(self) -> str:
        """Covers all that decides a plan or a verdict, but not the folder that the files were found in."""
        meshes = map(read_bytes, self.urdf.collision_meshes())
        contents = [hashlib.sha256(data).hexdigest() for data in (self.urdf.content(), *meshes)]
        contents += sorted(" ".join(sorted(pair)) for pair in self.ignored_pairs)
        profile = self.profile.model_dump_json(exclude={"urdf", "srdf", "packages"}, exclude_defaults=True)
        return StableHasher().hash((profile, self.exact, self.on_hardware, contents))
