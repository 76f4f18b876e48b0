"""The format of a robot profile: what a URDF and an SRDF leave out."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from mcp_robot.contracts.base import Contract, Floats, Vector
from mcp_robot.contracts.world import IDENTITY, UnitQuaternion
from mcp_robot.model.parts.cameras import Camera, Marker
from mcp_robot.model.parts.drivers import ArmLink, Driver, GripperLink
from mcp_robot.model.parts.file_limits import MAX_PARTS
from mcp_robot.model.parts.lerobot_arm import LeRobotArm
from mcp_robot.model.parts.ros_names import PartName, RosName
from mcp_robot.model.parts.suction import Suction
from mcp_robot.model.parts.tolerances import Safety, Tracking
from mcp_robot.model.parts.units import metres, radians
from mcp_robot.model.parts.vehicles import Base, Rotors, Vehicle

MAX_GRIP_FORCE = 100.0
MIN_STABILITY = 0.4
_TIGHTENS = "It can only tighten the URDF's."

_LOOSEST_AT_REST = 0.01


class JointSettings(Contract):
    name: str = Field(description="The joint's name in the URDF.")
    acceleration: Annotated[PositiveFloat, radians(90.0)] = Field(description="The joint's acceleration limit.")
    lower: float | None = Field(default=None, description=_TIGHTENS)
    upper: float | None = Field(default=None, description=_TIGHTENS)
    velocity: Annotated[PositiveFloat | None, radians(30.0)] = Field(default=None, description=_TIGHTENS)
    torque: PositiveFloat | None = Field(default=None, description=_TIGHTENS)
    tracking: Tracking | None = Field(default=None, description="Replaces the arm's.")


class Workspace(Contract):
    lower: Annotated[Vector, metres()] = Field(description="A corner.")
    upper: Annotated[Vector, metres()] = Field(description="The opposite one.")


class ToolOrigin(Contract):
    """Where a tool frame is that the URDF lacks."""

    link: str = Field(description="That carries it.")
    position: Annotated[Vector, metres(2.0)] = Field(description="In that link.")
    orientation: UnitQuaternion = Field(default=IDENTITY, description="In that link.")


class Arm(ArmLink):
    kind: Literal["arm"] = Field(description="There may be several, unless the robot is a vehicle.")
    name: PartName = Field(default="arm", description="Its `group` in tools and steps. Each arm needs its own.")
    tool_frame: str = Field(
        description="A link. With a gripper it has z out of the hand, and lies between the closed pads, "
        "or on the pad of a fixed finger."
    )
    tool_origin: ToolOrigin | None = Field(default=None, description="Adds `tool_frame` to the URDF as a new link.")
    joints: tuple[JointSettings, ...] = Field(min_length=1, description="Those that are commanded.")
    tracking: Tracking = Field(description="The bound on tracking error, for each joint with none of its own.")
    tool_speed: Annotated[PositiveFloat, metres()] = Field(description="The tool's speed limit.")
    stiffness: PositiveFloat = Field(
        default=40_000.0,
        description="N/m at the tool, which turns a contact's depth into force. It must not be less than the real one.",
    )
    stand_off: Annotated[PositiveFloat, metres(2.0)] = Field(
        default=0.1, description="How far the tool backs off before and after it handles an object."
    )
    workspace: Workspace = Field(description="The box for the tool point.")
    named_targets: dict[str, Floats] = Field(description="Joint positions by name.")
    start_target: str = Field(description="Where the twin starts.")
    safe_target: str = Field(description="Where `stabilize` goes.")

    @model_validator(mode="after")
    def _targets_fit(self) -> Self:
        names = [joint.name for joint in self.joints]
        if len(set(names)) != len(names):
            raise ValueError("a joint is listed twice")
        for name, positions in self.named_targets.items():
            if len(positions) != len(names):
                raise ValueError(f"target {name!r} has {len(positions)} positions for {len(names)} joints")
        for name in (self.start_target, self.safe_target):
            if name not in self.named_targets:
                raise ValueError(f"{name!r} is not among named_targets: {', '.join(self.named_targets)}")
        return self


class Gripper(GripperLink):
    """Two fingers that slide or are swung by a linkage, or a jaw that pushes an object over to a fixed finger."""

    kind: Literal["gripper"] = Field(description="Each arm may carry one. The URDF shows which arm that is.")
    name: PartName = Field(default="gripper", description="Each gripper needs its own.")
    joint: str = Field(description="The driven joint.")
    mimic: dict[str, float] = Field(
        default_factory=dict,
        description="Joints that follow it though the URDF does not say so, with their multipliers.",
    )
    closed_position: float = Field(default=0.0, description="The position of `joint` when the gripper is closed.")
    min_width: Annotated[float, metres(1.0)] = Field(default=0.0, ge=0.0, description="The opening that is left there.")
    open_position: float | None = Field(
        default=None, description="Above or below that. By default the upper limit, unless it closes there."
    )
    width_per_unit: Annotated[PositiveFloat | None, metres(10.0)] = Field(
        default=None,
        description="The opening per unit of that joint, for sliding fingers or a jaw. "
        "Without it, and always for a linkage, the opening follows from the URDF.",
    )
    fingers: tuple[str, str] = Field(description="The two links with the pads.")
    opens_along: Vector = Field(
        default=(0.0, 1.0, 0.0), description="Across the fingers in the tool's frame, from a fixed one to the jaw."
    )
    grasp_depth: Annotated[PositiveFloat, metres(1.0)] = Field(
        description="How far an object may reach into the hand beyond the tool point."
    )
    speed: Annotated[PositiveFloat, metres(5.0)] = Field(description="How fast the opening changes.")
    max_force: float = Field(gt=0.0, le=MAX_GRIP_FORCE, description="On each pad.")
    min_force: float = Field(
        default=0.0,
        ge=0.0,
        description="The least that it squeezes with, or that moves its fingers. A gentler grip is raised to this.",
    )
    holding_force: PositiveFloat | None = Field(
        default=None, description="The most that it can be relied on to keep up, if that is less than `max_force`."
    )
    default_force: PositiveFloat = Field(description="When no object is gripped.")
    friction: PositiveFloat = Field(description="The pads' coefficient of friction.")

    @model_validator(mode="after")
    def _opens_across_the_tool(self) -> Self:
        if self.opens_along[2] or abs(math.hypot(*self.opens_along) - 1.0) > 1e-6:
            raise ValueError("opens_along must be a unit vector with no z")
        return self

    @model_validator(mode="after")
    def _has_a_range_of_forces(self) -> Self:
        if self.min_force > self.max_force:
            raise ValueError("min_force must not be more than max_force")
        return self

    def force_if_told(self, force: float) -> float:
        """Returns the newtons with which it really squeezes."""
        return max(force, self.min_force if self.enforces_force else self.max_force)

    @property
    def lasting_force(self) -> float:
        return min(self.holding_force or math.inf, self.max_force)


class Stance(Contract):
    """For a robot that is not bolted down. It gives the twin a free base, and every scene a `ground`."""

    kind: Literal["stance"] = Field(description="A profile has at most one.")
    ground_height: Annotated[float, metres()] = Field(description="The ground's height in the base frame.")
    support_polygon: tuple[Annotated[tuple[float, float], metres()], ...] = Field(
        min_length=3, description="Convex, as `[x, y]` corners in anticlockwise order."
    )
    min_score: float = Field(
        default=MIN_STABILITY, ge=MIN_STABILITY, lt=1.0, description="The least stability score that a motion may have."
    )

    @model_validator(mode="after")
    def _is_convex(self) -> Self:
        corners = self.support_polygon
        for index, ((ax, ay), (bx, by)) in enumerate(zip(corners, (*corners[1:], corners[0]), strict=True)):
            others = (corners[(index + step) % len(corners)] for step in range(2, len(corners)))
            if any((bx - ax) * (y - ay) - (by - ay) * (x - ax) <= 0.0 for x, y in others):
                raise ValueError("support_polygon must be convex, with its corners in anticlockwise order")
        return self


class Profile(Contract):
    """A file for `--robot`."""

    format: Literal[1] = Field(description="The version of this format.")
    name: str = Field(description="The robot's name.")
    urdf: str = Field(description="A `package://` URL, or a path from the profile's folder. It may be xacro.")
    xacro_arguments: dict[str, str] = Field(default_factory=dict, description="Their values by name, as text.")
    srdf: str | None = Field(
        default=None, description="Found and expanded like the URDF. It names pairs of links that may touch."
    )
    packages: dict[str, str] = Field(
        default_factory=dict,
        description="The folder of each ROS package that is not installed, by name, from the profile's folder.",
    )
    base_frame: str = Field(description="The URDF's root link.")
    tf_topic: RosName = Field(default="tf", description="For a scene's `tf_frame`s; with `_static` for static ones.")
    default_scene: str = Field(default="empty", description="A bundled name, or a path from the profile's folder.")
    posture: dict[str, float] = Field(
        default_factory=dict,
        description="The positions of uncommanded joints, if not zero. What the driver reports counts instead.",
    )
    shapeless_links: tuple[str, ...] = Field(
        default=(), description="Links whose shapes only mark a frame, as between the pads. They collide with nothing."
    )
    sliced_meshes: dict[str, Annotated[int, Field(ge=1, le=32)]] = Field(
        default_factory=dict,
        description="For a collision mesh whose hull would fill a gap, such as a jaw's: by file name, into how many "
        "slices to cut it across its longest side. Each slice gets its own hull.",
    )
    ignore_collisions: tuple[tuple[str, str], ...] = Field(
        default=(), description="More such pairs. One that can collide is checked all the same."
    )
    parts: tuple[
        Annotated[Arm | Gripper | Suction | Camera | Marker | Stance | Base | Rotors, Field(discriminator="kind")], ...
    ] = Field(max_length=MAX_PARTS, description="Each says its `kind`.")
    safety: Safety = Field(default_factory=Safety, description="Margins and limits on contact.")
    plugins: tuple[str, ...] = Field(
        default=(),
        max_length=MAX_PARTS,
        description="Skills and checks of your own: installed modules, or `.py` files from the profile's folder.",
    )
    lerobot: LeRobotArm | None = Field(default=None, description="For `--driver lerobot`.")

    @model_validator(mode="after")
    def _has_a_supported_body(self) -> Self:
        kinds: list[str] = [part.kind for part in self.parts if part.kind != "camera"]
        if not {"arm", "base", "rotors"}.intersection(kinds):
            raise ValueError("parts needs an arm, a base or rotors")
        for kind in ("marker", "stance", "base", "rotors", *(("arm",) if "base" in kinds else ())):
            if kinds.count(kind) > 1:
                raise ValueError(f"{'a base carries' if kind == 'arm' else 'parts takes'} at most one {kind}")
        for kind, needed in (("gripper", "arm"), ("suction", "arm"), ("marker", "arm"), ("base", "stance")):
            if kind in kinds and needed not in kinds:
                raise ValueError(f"a {kind} needs a part of the kind {needed}")
        if "rotors" in kinds and len(kinds) > 1:
            raise ValueError("rotors can carry only cameras")
        for vehicle in (part for part in self.parts if isinstance(part, Vehicle)):
            if any(camera.depth_topic and not (camera.link and "arm" in kinds) for camera in self.parts_of(Camera)):
                raise ValueError("a vehicle's camera takes a depth_topic only on a `link` of a base with an arm")
            if "arm" in kinds and vehicle.drift + self.safety.pose_tolerance > self.safety.clearance:
                raise ValueError("safety.clearance has to absorb both the base's drift and safety.pose_tolerance")
        return self

    @model_validator(mode="after")
    def _shares_nothing(self) -> Self:
        arms, grippers = self.parts_of(Arm), self.parts_of(Gripper)
        links: tuple[Arm | Gripper, ...] = (*arms, *grippers)
        claims = {
            "cameras have the same name": [camera.name for camera in self.parts_of(Camera)],
            "arms have the same `name`": [arm.name for arm in arms],
            "grippers have the same `name`": [part.name for part in self.hands],
            "cups have the same `valve`": [f"{cup.gpio}/{cup.valve}" for cup in self.parts_of(Suction)],
            "parts command the same joint": [j.name for arm in arms for j in arm.joints] + [g.joint for g in grippers],
            "arms have the same `tool_frame`": [arm.tool_frame for arm in arms],
            "parts have the same `controller`": [part.controller for part in links],
            "arms have the same streaming `controller`": [arm.streaming.controller for arm in arms if arm.streaming],
            "arms have the same `wrench_topic`": [arm.wrench_topic for arm in arms if arm.wrench_topic],
        }
        for problem, names in claims.items():
            if repeated := [name for name in names if names.count(name) > 1]:
                raise ValueError(f"two {problem}, {repeated[0]}")
        return self

    @property
    def hands(self) -> tuple[Gripper | Suction, ...]:
        return *self.parts_of(Gripper), *self.parts_of(Suction)

    @property
    def scene_frame(self) -> str:
        return next((part.map_frame for part in self.parts if isinstance(part, Vehicle)), self.base_frame)

    def parts_of[T](self, kind: type[T]) -> tuple[T, ...]:
        return tuple(part for part in self.parts if isinstance(part, kind))

    def part[T](self, kind: type[T]) -> T | None:
        """The first part of that kind, if there is one."""
        return next(iter(self.parts_of(kind)), None)

    def loosened(self) -> Self:
        """Returns the profile with loose tracking bounds, for measuring how well an arm follows.

        One joint moves at a time in that measurement, so no lag can take the arm off its path.
        """

        def loose(bound: Tracking) -> Tracking:
            return bound.but(at_rest=max(bound.at_rest, _LOOSEST_AT_REST))

        def of_the_arm(arm: Arm) -> Arm:
            joints = tuple(joint.but(tracking=joint.tracking and loose(joint.tracking)) for joint in arm.joints)
            return arm.but(joints=joints, tracking=loose(arm.tracking), delay=0.5)

        return self.but(parts=tuple(of_the_arm(part) if isinstance(part, Arm) else part for part in self.parts))

    def driven_by(self, driver: Driver) -> Self:
        changes, safety = {"arm": dict(driver.arm), "gripper": dict(driver.gripper or {})}, self.safety
        if driver.served_by and self.lerobot:
            changes["arm"]["tracking"] = self.lerobot.tracking
            for gripper in self.parts_of(Gripper):
                lasting = round(self.lerobot.lasting_share * gripper.max_force, 6)
                changes["gripper"]["holding_force"] = min(gripper.lasting_force, lasting)
            safety = safety.but(step_tolerance=self.lerobot.step_tolerance)
        return self.but(parts=tuple(part.but(**changes.get(part.kind, {})) for part in self.parts), safety=safety)
