"""The parts of a profile that move the whole robot: a base or rotors. docs/vehicles.md explains each figure."""

from abc import abstractmethod
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from mcp_robot.contracts.base import Contract, Twist
from mcp_robot.contracts.planning import TravelSkill
from mcp_robot.contracts.violations import Violation
from mcp_robot.contracts.world import VehicleState
from mcp_robot.model.geometry.deterministic_math import norm
from mcp_robot.model.parts.ros_names import RosName
from mcp_robot.model.parts.units import metres, radians
from mcp_robot.model.vehicles.map_frame import tilt_of

_FURTHEST = 450.0
_TILT_AT_TAKEOFF = 0.2
_Corner = Annotated[tuple[float, float], metres(_FURTHEST)]


class Fence(Contract):
    lower: _Corner = Field(description="A corner, as `[x, y]` in the map.")
    upper: _Corner = Field(description="The opposite one.")

    @model_validator(mode="after")
    def _encloses_something(self) -> Self:
        if any(low >= high for low, high in zip(self.lower, self.upper, strict=True)):
            raise ValueError("each number of `lower` must be less than that of `upper`")
        return self


class Vehicle(Contract):
    # The first of these skills is the one that "go to" means.
    skills: ClassVar[tuple[TravelSkill, ...]]

    fence: Fence = Field(description="All of the robot stays inside it.")
    speed: Annotated[PositiveFloat, metres()] = Field(description="The speed limit.")
    acceleration: Annotated[PositiveFloat, metres()] = Field(
        description="The acceleration limit, which it also brakes with."
    )
    turn_rate: Annotated[PositiveFloat, radians(10.0)] = Field(description="The limit on the yaw rate.")
    turn_acceleration: Annotated[PositiveFloat, radians(30.0)] = Field(description="The limit on the yaw acceleration.")
    clearance: Annotated[float, metres(10.0)] = Field(default=0.1, ge=0.05, description="From objects and the fence.")
    tolerance: Annotated[PositiveFloat, metres(5.0)] = Field(default=0.1, description="Within which it has arrived.")
    yaw_tolerance: Annotated[PositiveFloat, radians(3.2)] = Field(default=0.1, description="The same for its heading.")
    delay: float = Field(default=0.1, ge=0.02, le=1.0, description="How long it may be behind its command.")
    command_timeout: float = Field(
        default=0.5, gt=0.0, le=2.0, description="After which it stops by itself if commands end. Its driver's setting."
    )
    max_duration: PositiveFloat = Field(
        default=600.0, description="The longest that one journey or controller may last."
    )
    map_frame: str = Field(default="map", description="The TF frame of the fence, the scene and all goals.")
    odometry_topic: RosName
    rest_speed: float
    drift: float

    @property
    @abstractmethod
    def speeds(self) -> Twist: ...

    @property
    def margin(self) -> float:
        return self.clearance

    @property
    def heights(self) -> tuple[float, float] | None:
        """The heights of the ground and the ceiling, or None for a vehicle that cannot fly."""
        return None

    def is_moving(self, state: VehicleState) -> bool:
        """Returns whether it is faster than `rest_speed`. A rotation counts as the speed of a point one metre out."""
        return norm(state.velocity) > self.rest_speed

    def objections(self, state: VehicleState, skill: TravelSkill | None) -> list[Violation]:
        """Returns the reasons not to begin `skill` in this state. A skill of None stands for an agent's controller."""
        return []


class Base(Vehicle):
    """Two driven wheels, under Nav2. It needs a `stance`."""

    skills = ("navigate_to",)

    kind: Literal["base"] = Field(description="A profile has at most one base or rotors.")
    wheels: tuple[str, str] = Field(description="The left one's joint and the right one's, for the twin.")
    navigator: RosName = Field(default="navigate_to_pose", description="Nav2's action.")
    navigator_topic: RosName = Field(default="cmd_vel", description="Nav2's last output. Only the filter may listen.")
    navigator_stamped: bool = Field(default=False, description="Whether that is a `TwistStamped`, or a `Twist`.")
    command_topic: RosName = Field(default="mobile_base_controller/cmd_vel", description="The base's input.")
    command_stamped: bool = Field(default=True, description="Whether that is a `TwistStamped`, or a `Twist`.")
    odometry_topic: RosName = Field(
        default="mobile_base_controller/odom", description="An `Odometry`, in the map or in a child of it in TF."
    )
    tracking: Annotated[PositiveFloat, metres(2.0)] = Field(
        default=0.1, description="How far its speed may be from its command, and the rate of turn three times as far."
    )
    rest_speed: Annotated[PositiveFloat, metres(1.0)] = Field(default=0.01, description="A slower base is at rest.")
    drift: Annotated[PositiveFloat, metres(1.0)] = Field(
        default=0.001, description="A base that moves further voids a certificate, and stops its arm."
    )

    @model_validator(mode="after")
    def _is_behind_the_filter(self) -> Self:
        if self.navigator_topic == self.command_topic:
            raise ValueError("navigator_topic and command_topic must differ, or Nav2 would drive the base unchecked")
        return self

    @property
    def speeds(self) -> Twist:
        return self.speed, 0.0, 0.0, self.turn_rate


class Rotors(Vehicle):
    """A multicopter under PX4, through MAVROS. It carries no arm."""

    skills = ("fly_to", "takeoff", "land")

    kind: Literal["rotors"] = Field(description="A profile has at most one base or rotors.")
    ground_height: Annotated[float, metres()] = Field(
        description="The ground's height in the map, where the drone starts at zero."
    )
    ceiling: Annotated[PositiveFloat, metres(_FURTHEST)] = Field(description="All of the robot stays below it.")
    climb_rate: Annotated[PositiveFloat, metres()] = Field(description="The limit on vertical speed, up and down.")
    landing_speed: Annotated[PositiveFloat, metres()] = Field(default=0.7, description="PX4's `MPC_LAND_SPEED`.")
    endurance: PositiveFloat = Field(description="Seconds of flight on a full battery.")
    reserve: float = Field(
        default=0.15, ge=0.05, lt=1.0, description="The share of the battery that must be left after landing."
    )
    mavros: RosName = Field(default="mavros", description="The namespace of MAVROS.")
    odometry_topic: RosName = Field(default="mavros/local_position/odom", description="An `Odometry` in the map.")
    tracking: Annotated[PositiveFloat, metres(5.0)] = Field(
        default=0.15, description="How far it may stray from its setpoint."
    )
    rest_speed: Annotated[PositiveFloat, metres(1.0)] = Field(default=0.1, description="A slower drone holds still.")
    drift: Annotated[PositiveFloat, metres(5.0)] = Field(
        default=0.1, description="A drone that moves further voids a certificate."
    )

    @property
    def speeds(self) -> Twist:
        return self.speed, self.speed, self.climb_rate, self.turn_rate

    @property
    def margin(self) -> float:
        # PX4 goes on with the last setpoint's acceleration until its time-out.
        return self.clearance + self.tracking + self.acceleration * self.command_timeout * self.command_timeout / 2

    @property
    def heights(self) -> tuple[float, float]:
        return self.ground_height, self.ceiling

    def seconds_to_land(self, height: float) -> float:
        """Estimates a landing's duration, with the braking before it, the mode changes and the slow last metre."""
        return max(height - self.ground_height, 0.0) / self.landing_speed + self.speed / self.acceleration + 10.0

    def battery_needed(self, seconds: float, height: float) -> float:
        """Returns the share of the battery needed to fly for `seconds`, land from `height` and keep the reserve."""
        return self.reserve + (seconds + self.seconds_to_land(height)) / self.endurance

    def objections(self, state: VehicleState, skill: TravelSkill | None) -> list[Violation]:
        if skill == "takeoff" and not state.airborne and (tilt := tilt_of(state.pose)) > _TILT_AT_TAKEOFF:
            message = f"The drone is tilted by {tilt:.2f} rad, of {_TILT_AT_TAKEOFF:g} at most. Have it set level."
            return [Violation(code="unstable", message=message, value=tilt, limit=_TILT_AT_TAKEOFF, unit="rad")]
        if state.airborne != (skill == "takeoff"):
            return []
        text = {"takeoff": "in the air already; use go_to", "land": "on the ground already"}.get(skill or "")
        return [Violation(code="not_permitted", message=f"The drone is {text or 'on the ground; take off first'}.")]
