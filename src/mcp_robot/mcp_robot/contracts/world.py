"""The state of the robot and the scene. Units are SI, in the robot's base frame, but for a vehicle's own pose."""

import math
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from mcp_robot.contracts.base import Contract, Floats, Quaternion, Twist, Vector
from mcp_robot.contracts.limits import MAX_NAME_LENGTH
from mcp_robot.contracts.meshes import Mesh
from mcp_robot.contracts.violations import refusal, unknown_name

Shape = Literal["box", "cylinder", "sphere", "mesh"]
SIZE_LAYOUT = {"box": ("x", "y", "z"), "cylinder": ("height", "radius"), "sphere": ("radius",), "mesh": ("x", "y", "z")}
IDENTITY: Quaternion = (0.0, 0.0, 0.0, 1.0)
# No arm could be proven to keep a smaller tilt, in radians.
LEAST_MAX_TILT = 0.03
# Only a sensor may set these fields of an object.
SENSED_FLAGS = ("measured", "weighed", "top_seen", "missing")


def _unit_length(quaternion: Quaternion) -> Quaternion:
    # The tolerance is loose enough for [0.71, 0, 0, 0.71], but tight enough to catch angles given by mistake.
    if abs((length := math.hypot(*quaternion)) - 1.0) > 0.02:
        raise ValueError(f"an orientation is a unit quaternion [x, y, z, w], but this one has length {length:.3g}")
    return quaternion


def _readable(name: str) -> str:
    if not name.isprintable() or name != name.strip() or not any(letter.isalnum() for letter in name):
        raise ValueError("a name needs a letter or digit, and no control characters or outer blanks")
    return name


Name = Annotated[str, Field(max_length=MAX_NAME_LENGTH), AfterValidator(_readable)]
UnitQuaternion = Annotated[Quaternion, AfterValidator(_unit_length)]


class Pose(Contract):
    position: Vector
    orientation: UnitQuaternion = IDENTITY


class SceneObject(Contract):
    """`pose` is that of its centre of mass. The `size` of a mesh is that of the box around it."""

    name: Name
    shape: Shape
    size: tuple[Annotated[float, Field(ge=1e-4, le=1000.0)], ...]
    pose: Pose
    wall: float | None = Field(default=None, gt=0.0)
    graspable: bool = False
    pushable: bool = False
    touchable: bool = False
    mass: float = Field(default=0.1, ge=1e-4)
    friction: float = Field(default=0.5, ge=0.01)
    max_force: float | None = Field(default=None, ge=1e-3)
    added_by_agent: bool = False
    keep_out: bool = False
    mesh: Mesh | None = None
    max_tilt: float | None = Field(default=None, ge=LEAST_MAX_TILT, le=math.pi)
    # These flags say what sensors have found out about the object. Only the world model sets them.
    measured: bool = False
    weighed: bool = False
    top_seen: bool = False
    missing: bool = False

    @model_validator(mode="after")
    def _fits_its_shape(self) -> Self:
        layout = SIZE_LAYOUT[self.shape]
        if len(self.size) != len(layout):
            raise ValueError(f"the size of a {self.shape} is [{', '.join(layout)}], not {len(self.size)} numbers")
        if (self.mesh is None) == (self.shape == "mesh"):
            raise ValueError("the shape mesh, and no other, needs a `mesh`")
        sides = (self.size[0], 2 * self.size[1]) if self.shape == "cylinder" else self.size
        if self.wall is not None and (self.shape not in ("box", "cylinder") or 2 * self.wall >= min(sides)):
            raise ValueError("wall needs a box or a cylinder that is more than twice as long every way")
        return self

    @property
    def is_container(self) -> bool:
        return self.wall is not None or bool(self.mesh and self.mesh.cavity)

    @property
    def movable(self) -> bool:
        return self.graspable or self.pushable

    @property
    def counts_as_support(self) -> bool:
        """Whether it is trusted as a support. One that the agent added needs a depth camera to have seen its top."""
        return not self.missing and (self.top_seen or not self.added_by_agent)

    def as_declared(self) -> Self:
        """Returns the object with all flags cleared that only a sensor may set."""
        return self.but(**dict.fromkeys(SENSED_FLAGS, False))


class VehicleState(Contract):
    pose: Pose
    velocity: Twist = (0.0, 0.0, 0.0, 0.0)
    acceleration: Twist = (0.0, 0.0, 0.0, 0.0)
    airborne: bool = False
    motors_on: bool = False
    mode: str = ""
    battery: float | None = None


class RobotState(Contract):
    """The state of one group. `group` names it if the robot has several."""

    joint_names: tuple[str, ...]
    positions: Floats
    velocities: Floats
    tool_pose: Pose
    gripper_width: float = 0.0
    grip_force: float | None = None
    wrench: Floats = ()
    held: str | None = None
    vehicle: VehicleState | None = None
    # These are the uncommanded joints that are reported elsewhere than the profile's `posture` has them.
    posture_names: tuple[str, ...] = ()
    posture_positions: Floats = ()
    squeezing: bool = False
    supported: bool = False
    # This is a real controller's setpoint for the joints, if it reports one that stands still.
    commanded: Floats = ()
    group: str | None = None


class Attachment(Contract):
    """An object in the hand of another group. Only that hand may touch it, and it bears nothing."""

    object: SceneObject
    group: str


class Clutter(Contract):
    """Boxes around what a depth camera has seen, six numbers each. `under` is the agent's name for it, if any.

    With `unseen`, they are around the space that no camera has seen into. That is an obstacle too, unless `under` names
    the surface that it lies over: then the hand may enter it slowly.
    """

    under: str | None = None
    boxes: Floats
    unseen: bool = False

    @property
    def may_be_entered(self) -> bool:
        return self.unseen and self.under is not None


class Snapshot(Contract):
    """The world state: all that a tier may know. `id` is empty in a snapshot that was predicted, not measured.

    `robot` is the state of one group, and `others` has those of the rest. `seen_by` changes which is which.
    """

    id: str = ""
    stamp_ns: int = 0
    robot: RobotState
    objects: tuple[SceneObject, ...]
    clutter: tuple[Clutter, ...] = ()
    others: tuple[RobotState, ...] = ()
    attachments: tuple[Attachment, ...] = ()

    @property
    def states(self) -> tuple[RobotState, ...]:
        return self.robot, *self.others

    @property
    def every_object(self) -> tuple[SceneObject, ...]:
        return *self.objects, *(attachment.object for attachment in self.attachments)

    def seen_by(self, group: str | None) -> Self:
        """Returns the same world with that group's state as `robot`, and what the others hold as `attachments`."""
        if not self.others:
            return self
        states = {state.group: state for state in sorted(self.states, key=lambda state: state.group or "")}
        if group is not None and group not in states:
            raise unknown_name("group", group, filter(None, states))
        own = states.pop(group or self.robot.group)
        holders = {state.held: name for name, state in states.items() if name and state.held != own.held}
        objects = sorted(self.every_object, key=lambda item: item.name)
        return self.but(
            robot=own,
            others=tuple(states.values()),
            objects=tuple(item for item in objects if item.name not in holders),
            attachments=tuple(Attachment(object=i, group=holders[i.name]) for i in objects if i.name in holders),
        )

    def find(self, name: str) -> SceneObject:
        for item in self.objects:
            if item.name == name:
                return item
        for attachment in self.attachments:
            if attachment.object.name == name:
                message = f"The group {attachment.group} holds {name}, and no other may use it. Put it down first."
                raise refusal("not_permitted", message, bodies=(name,))
        raise unknown_name("object", name, (item.name for item in self.objects))

    @property
    def held_object(self) -> SceneObject | None:
        return None if self.robot.held is None else self.find(self.robot.held)


class CameraImage(Contract):
    camera: str
    mime_type: str
    data: bytes
