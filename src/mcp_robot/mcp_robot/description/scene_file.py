"""The format of a scene file."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, ValidationError, model_validator

from mcp_robot.contracts.base import Contract, Floats, Vector
from mcp_robot.contracts.limits import MAX_OBJECTS
from mcp_robot.contracts.world import IDENTITY, SIZE_LAYOUT, Pose, SceneObject, Shape, UnitQuaternion
from mcp_robot.description.decomposition.loader import object_mesh
from mcp_robot.description.packages import locate
from mcp_robot.description.yaml_file import YamlFile
from mcp_robot.errors import ConfigError
from mcp_robot.model.geometry.mesh_origin import centre_pose
from mcp_robot.model.geometry.shapes import piece
from mcp_robot.model.parts.file_limits import MAX_PIECES_IN_A_SCENE, require_within
from mcp_robot.model.parts.ros_names import RosName
from mcp_robot.model.parts.units import LONGEST, as_millimetres, metres, radians
from mcp_robot.model.robot import RobotModel

GROUND = "ground"
_LARGEST_MOVABLE = 3.0
# A mesh that is no thicker than these metres has no inside.
_FLAT = 0.00015


class SceneEntry(Contract):
    """With none of `graspable`, `pushable` and `touchable`, it is a fixed obstacle."""

    name: str = Field(description='For instructions. "red cube" finds `red_cube`, and so does "cube" if it is alone.')
    shape: Shape = Field(
        description="With `wall`, a box or a cylinder is a container. A mesh is one if it holds water."
    )
    size: Floats = Field(
        default=(), description="`[x, y, z]` of a box, `[height, radius]` of a cylinder, `[radius]` of a sphere."
    )
    mesh: str | None = Field(
        default=None, description="An STL, OBJ, DAE or GLB file: a path from this file, or a `package://` URL."
    )
    scale: PositiveFloat | tuple[PositiveFloat, PositiveFloat, PositiveFloat] | None = Field(
        default=None, description="Of the mesh: one factor, or `[x, y, z]`. It is 0.001 for a file in millimetres."
    )
    position: Vector = Field(description="The position of its centre, or of a mesh's origin.")
    orientation: UnitQuaternion = Field(default=IDENTITY, description="`[x, y, z, w]`.")
    wall: Annotated[float | None, metres(1.0)] = Field(default=None, description="Thickness; the top is open.")
    graspable: bool = Field(default=False, description="The fingers may grip it.")
    pushable: bool = Field(default=False, description="The tool may push it. Give it a source of its pose.")
    touchable: bool = Field(default=False, description="The tool may press on it.")
    mass: float = Field(default=0.1, description="Kilograms.")
    friction: float = Field(default=0.5, description="Its coefficient of friction.")
    max_force: float | None = Field(default=None, description="That it bears, if it is fragile.")
    max_tilt: Annotated[float | None, radians(math.pi + 1e-3)] = Field(
        default=None, description="From upright, while it is held. A container has 0.2 unless it is poured."
    )
    tf_frame: str | None = Field(default=None, description="A source of its pose. The twin publishes it.")
    pose_topic: RosName | None = Field(default=None, description="Or a `PoseStamped` topic.")
    color: Vector = Field(default=(0.6, 0.6, 0.6), description="`[r, g, b]` from 0 to 1, for the twin.")
    unknown: bool = Field(default=False, description="It exists only in the twin, for the cameras to find.")
    keep_out: bool = Field(
        default=False, description="A zone that the robot must not enter. The twin has nothing there."
    )

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if (self.shape == "mesh") != bool(self.mesh) or (self.scale and not self.mesh):
            raise ValueError("`shape: mesh` needs the file as `mesh`, and only it has a `mesh` and a `scale`")
        if self.mesh and (self.size or self.wall):
            raise ValueError("a mesh has no size and no wall. Use `scale` to resize it")
        if not (self.mesh or self.size):
            raise ValueError(f"a {self.shape} needs its size: [{', '.join(SIZE_LAYOUT[self.shape])}]")
        if self.tf_frame and self.pose_topic:
            raise ValueError("give tf_frame or pose_topic, not both")
        if self.unknown and (self.tf_frame or self.pose_topic):
            raise ValueError("an unknown object has no tf_frame or pose_topic")
        if self.keep_out and (self.graspable or self.pushable or self.touchable or self.tf_frame or self.pose_topic):
            raise ValueError("a keep_out zone stays where it is, and is not graspable, pushable or touchable")
        if (self.graspable or self.pushable) and max(self.size, default=0.0) >= _LARGEST_MOVABLE:
            raise ValueError(f"for a thing that is moved, the size {as_millimetres(*self.size)}")
        return self


class Scene(Contract):
    """A file for `--scene`."""

    format: Literal[1] = Field(description="The version of this format.")
    complete: bool | None = Field(
        default=None,
        description="Nothing else is in reach, so no depth camera is asked. "
        "It is assumed only in a simulation with no `unknown` objects.",
    )
    objects: tuple[SceneEntry, ...] = Field(
        max_length=MAX_OBJECTS, description="Their poses are in the robot's base frame, or a vehicle's map."
    )


@dataclass(frozen=True)
class SceneItem:
    """An object, with where its pose comes from and how the twin draws it."""

    object: SceneObject
    tf_frame: str | None = None
    pose_topic: str | None = None
    color: Vector = (0.6, 0.6, 0.6)

    @property
    def tracked(self) -> bool:
        return bool(self.tf_frame or self.pose_topic)


def _item(entry: SceneEntry, path: Path, longest: float) -> SceneItem:
    shared = entry.model_dump(include=set(SceneObject.model_fields), exclude_none=True)
    if entry.mesh:
        x, y, z = entry.scale if isinstance(entry.scale, tuple) else (entry.scale or 1.0,) * 3
        longest = _LARGEST_MOVABLE if entry.graspable or entry.pushable else longest
        mesh = object_mesh(locate(entry.mesh, path), (x, y, z), longest)
        if min(piece(mesh.hull).size) <= _FLAT:
            raise ConfigError(f"{entry.mesh} is flat. Give it a thickness, or use a thin box.")
        shared |= {"mesh": mesh, "size": piece(mesh.hull).size}
    item = SceneObject(pose=Pose(position=entry.position, orientation=entry.orientation), **shared)
    return SceneItem(item.but(pose=centre_pose(item, item.pose)), entry.tf_frame, entry.pose_topic, entry.color)


def load_scene(path: Path, robot: RobotModel, with_unknown: bool = False) -> tuple[SceneItem, ...]:
    """Returns the file's objects, after the ground if the robot stands on one. Only the twin asks for unknown ones."""
    items: dict[str, SceneItem] = {}
    trackers: dict[tuple[str | None, str | None], SceneEntry] = {}
    longest = LONGEST
    if (height := robot.ground_height) is not None:
        corners = (*robot.vehicle.fence.lower, *robot.vehicle.fence.upper) if robot.vehicle else (0.0,)
        side, pose = 2 * max(map(abs, corners)) + 10.0, Pose(position=(0.0, 0.0, height - 0.05))
        longest = max(longest, side)
        items[GROUND] = SceneItem(
            SceneObject(name=GROUND, shape="box", size=(side, side, 0.1), pose=pose, friction=1.0)
        )
    entries = (file := YamlFile(path)).parse(Scene).objects
    for index, entry in enumerate(entries):
        for key in ("size", "position"):
            if max(map(abs, values := getattr(entry, key)), default=0.0) >= longest:
                raise file.error(("objects", index, key), f"{as_millimetres(*values)}. It must be under {longest:g}")
        if entry.name in items or entry.name in robot.urdf.links:
            message = f"{entry.name!r}: another object or a link of the robot has that name. Rename it."
            raise file.error(("objects", index, "name"), message)
        if file.is_blank(place := ("objects", index, "max_force")):
            raise file.error(place, "max_force has no value. Give the newtons that it bears, or remove the key.")
        first = trackers.setdefault((entry.tf_frame, entry.pose_topic), entry)
        if (entry.tf_frame or entry.pose_topic) and first.position != entry.position:
            message = f"{first.name!r} is elsewhere, but has the same source of its pose. Give each its own."
            raise file.error(("objects", index, "tf_frame" if entry.tf_frame else "pose_topic"), message)
        try:
            items[entry.name] = _item(entry, path, longest)
        except ValidationError as error:
            raise file.invalid(error, SceneObject, ("objects", index)) from error
        except ConfigError as error:
            raise file.error(("objects", index, "mesh"), str(error).removeprefix(f"{path}: ")) from None
    pieces = sum(len(item.object.mesh.pieces) for item in items.values() if item.object.mesh)
    require_within(path, pieces, MAX_PIECES_IN_A_SCENE, "convex pieces of meshes", "Use simpler or fewer meshes.")
    hidden = {entry.name for entry in entries if entry.unknown and not with_unknown}
    return tuple(item for name, item in items.items() if name not in hidden)


def is_complete(path: Path, robot: RobotModel) -> bool:
    """Whether nothing can be in reach that the scene does not declare, so that depth need not be consulted."""
    scene = (file := YamlFile(path)).parse(Scene)
    if scene.complete is None:
        return not (robot.on_hardware or any(entry.unknown for entry in scene.objects))
    if scene.complete and (unknown := [entry.name for entry in scene.objects if entry.unknown]):
        raise file.error(["complete"], f"it says `complete: true`, but {unknown[0]!r} is unknown. Remove one of them.")
    return scene.complete
