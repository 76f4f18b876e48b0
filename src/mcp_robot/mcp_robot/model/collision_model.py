"""The robot and the objects as solid convex bodies, with bounds on how fast each can move."""

import copy
import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Literal, cast

import numpy as np
import pinocchio as pin

from mcp_robot.contracts.limits import MAX_OBJECTS
from mcp_robot.contracts.world import Clutter, RobotState, SceneObject, Shape
from mcp_robot.description.disabled_pairs import unchecked_pairs
from mcp_robot.description.meshes import convex_parts
from mcp_robot.description.urdf import Collision
from mcp_robot.errors import ConfigError
from mcp_robot.kernels import forward_kinematics
from mcp_robot.kernels.support import CLUSTER_POINTS
from mcp_robot.model.geometry.convex import Convex, hull, primitive
from mcp_robot.model.geometry.deterministic_math import dot, norm
from mcp_robot.model.geometry.shapes import Solid, outline, solids
from mcp_robot.model.geometry.transforms import Array, to_matrix, transform
from mcp_robot.model.kinematics import Kinematics, on_grid
from mcp_robot.model.mounts import mount_of
from mcp_robot.model.objects.clutter import boxes_of
from mcp_robot.model.parts.units import LONGEST
from mcp_robot.model.robot import RobotModel

_CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))


@dataclass(frozen=True, eq=False)
class Body:
    """A convex shape whose bounding box is centred on `placement`, in the frame of a Pinocchio joint."""

    name: str
    role: Literal["link", "hand", "finger", "held", "object"]
    shape: Convex
    joint: int
    placement: Array
    # No point of the body moves faster than reach @ |rates of Pinocchio's joints|.
    reach: Array
    object: SceneObject | None = None
    # For a box of clutter, which has no `object`.
    under: str | None = None
    # Nor faster than this times the rate of the gripper's width, as seen from the hand.
    closing: float = 0.0

    @property
    def half_extents(self) -> Array:
        return self.shape.half_extents

    @property
    def radius(self) -> float:
        return self.shape.radius

    def corners(self, joint_frames: Array) -> Array:
        """Points in the base frame whose hull contains it."""
        hull = self.shape.points.reshape(-1, CLUSTER_POINTS + 1, 4)[:, 1:, :3].reshape(-1, 3)
        frame = dot(joint_frames[self.joint], self.placement)
        return np.asarray(dot(hull if len(hull) else _CORNERS * self.half_extents, frame[:3, :3].T) + frame[:3, 3])


class CollisionModel:
    """The robot's bodies, and the pairs of them that must not collide."""

    def __init__(self, robot: RobotModel, every_pair: bool = False) -> None:
        self.robot = robot
        self.kinematics = kinematics = Kinematics(robot)
        model = kinematics.model
        # moves[j, i]: joint value i moves whatever is fixed to joint j.
        self.moves = np.zeros((model.njoints, model.nv), dtype=bool)
        for joint in range(1, model.njoints):
            self.moves[joint] = self.moves[model.parents[joint]]
            self.moves[joint, model.joints[joint].idx_v] = True
        self._steepest, self._straight_width = robot.stroke.steepest, robot.stroke.straightened(robot.max_width)
        self._hulls: dict[tuple[Path, tuple[float, ...]], list[tuple[Convex, Array]]] = {}
        self._standing = lru_cache(maxsize=2 * MAX_OBJECTS)(self._of_object)
        self.of_clutter = lru_cache(maxsize=32)(self._of_clutter)
        card = [Collision(*mount_of(robot, robot.marker), "box", robot.marker.card)] if robot.marker else []
        self._entries = (*robot.urdf.collisions(), *card)
        self.links = self._links()
        self._with_kinematics = lru_cache(maxsize=8)(self._moved)
        if not self.links:
            raise ConfigError(f"{self.robot.urdf.path} has no collision geometry")
        self.self_pairs = [
            (i, j) for (i, a), (j, b) in itertools.combinations(enumerate(self.links), 2) if a.joint != b.joint
        ]
        # The survey behind this needs the bodies as they are so far.
        unchecked = set() if every_pair else set(map(frozenset, unchecked_pairs(robot, self)))
        names = [body.name for body in self.links]
        self.self_pairs = [(i, j) for i, j in self.self_pairs if frozenset((names[i], names[j])) not in unchecked]

    def _links(self) -> tuple[Body, ...]:
        return tuple(body for entry in self._entries for body in self._link_bodies(entry))

    def as_in(self, state: RobotState) -> "CollisionModel":
        """With the joints that are not commanded where that state has them."""
        kinematics = self.kinematics.as_in(state)
        return self if kinematics is self.kinematics else self._with_kinematics(kinematics)

    def _moved(self, kinematics: Kinematics) -> "CollisionModel":
        moved = copy.copy(self)
        moved.kinematics = kinematics
        moved.links = moved._links()
        return moved

    def reach(self, joint: int, centre: Array, radius: float) -> Array:
        """Sweeps a bounding sphere through each joint in turn, from the body down to the base."""
        model = self.kinematics.model
        reach = np.zeros(model.nv)
        while joint:
            column, limit = model.joints[joint].idx_v, model.joints[joint].idx_q
            row = self.kinematics.chain[joint]
            axis = row[forward_kinematics.AXIS : forward_kinematics.AXIS + 3]
            if not row[forward_kinematics.SLIDES]:
                on_axis = axis * (dot(axis, centre))
                radius += norm(centre - on_axis)
                centre, reach[column] = on_axis, radius
            else:
                lower, upper = model.lowerPositionLimit[limit], model.upperPositionLimit[limit]
                radius += (upper - lower) / 2
                centre, reach[column] = centre + axis * (upper + lower) / 2, 1.0
            centre, joint = (
                dot(np.append(centre, 1.0), row[: forward_kinematics.AXIS].reshape(4, 3)),
                model.parents[joint],
            )
        return reach

    def _in_the_gripper(self, joint: int) -> bool:
        return bool(
            joint and self.kinematics.chain[joint, forward_kinematics.COORDINATE] == len(self.robot.joint_names)
        )

    def _closing_speed(self, joint: int, centre: Array, radius: float) -> float:
        """Unlike `reach`, this sees that the turns of a parallel linkage cancel, so that its pad only slides."""
        rows, joints = self.kinematics.chain, list[int]()
        while self._in_the_gripper(joint):
            joints.insert(0, joint)
            joint = int(rows[joint, forward_kinematics.PARENT])
        # `spin` is that of the link so far, in its own frame. `skew` bounds the rest, whose direction is not fixed.
        speed, spin, skew = 0.0, np.zeros(3), 0.0
        for row in rows[joints]:
            *axes, origin = row[: forward_kinematics.AXIS].reshape(4, 3)
            axis, multiplier = (
                row[forward_kinematics.AXIS : forward_kinematics.AXIS + 3],
                float(row[forward_kinematics.MULTIPLIER]),
            )
            speed += (norm(spin) + skew) * norm(origin)
            spin = dot(np.array(axes), spin)
            if row[forward_kinematics.SLIDES]:
                travel = np.abs(
                    row[forward_kinematics.OFFSET] + multiplier * np.array([0.0, self._straight_width])
                ).max()
                speed += abs(multiplier) + (norm(spin) + skew) * float(travel)
            else:
                along = axis * dot(axis, spin)
                spin, skew = along + axis * multiplier, skew + norm(spin - along)
        return (speed + (norm(spin) + skew) * (norm(centre) + radius)) * self._steepest

    def _link_bodies(self, entry: Collision) -> Iterator[Body]:
        model = self.kinematics.model
        frame = model.frames[model.getFrameId(entry.link, pin.FrameType.BODY)]
        in_the_hand = frame.parentJoint == self.kinematics.tool_joint or self._in_the_gripper(frame.parentJoint)
        role: Literal["link", "hand", "finger"] = "hand" if in_the_hand else "link"
        if any(entry.link in links for links in self.robot.finger_links):
            role = "finger"
        for shape, middle in self._shapes(entry):
            placement = dot(on_grid(frame.placement.homogeneous), entry.origin, transform(middle))
            reach = self.reach(frame.parentJoint, placement[:3, 3], shape.radius)
            closing = self._closing_speed(frame.parentJoint, placement[:3, 3], shape.radius)
            yield Body(entry.link, role, shape, frame.parentJoint, placement, reach, closing=closing)

    def _shapes(self, entry: Collision) -> list[tuple[Convex, Array]]:
        if entry.mesh is None:
            return [(primitive(Solid(cast(Shape, entry.shape), entry.size, np.eye(4))), np.zeros(3))]
        # A mesh is only a surface: a small object wholly inside it would count as clear.
        key = entry.mesh, entry.size
        if key not in self._hulls:
            parts = convex_parts(entry.mesh, self.robot.profile.sliced_meshes.get(entry.mesh.name, 1))
            try:
                self._hulls[key] = [hull(points * entry.size) for points in parts]
            except (ValueError, RuntimeError) as error:
                raise ConfigError(f"{entry.mesh} has no convex hull; is it flat? {error}") from error
            if (across := 2 * max(shape.radius for shape, _ in self._hulls[key])) >= LONGEST:
                raise ConfigError(
                    f"{self.robot.urdf.path}: {entry.mesh.name} is {across:.0f} m across, which looks like "
                    'millimetres. Give its <mesh> scale="0.001 0.001 0.001".'
                )
        return self._hulls[key]

    def of_object(self, item: SceneObject, in_tool: Array | None = None) -> list[Body]:
        """An object where it stands, or held at a transform in the tool's frame."""
        return self._standing(item) if in_tool is None else self._of_object(item, in_tool)

    def _of_object(self, item: SceneObject, in_tool: Array | None = None) -> list[Body]:
        joint = 0 if in_tool is None else self.kinematics.tool_joint
        frame = to_matrix(item.pose) if in_tool is None else dot(self.kinematics.tool_offset, in_tool)
        role: Literal["object", "held"] = "object" if in_tool is None else "held"
        bodies = []
        for solid in solids(item):
            shape, placement = primitive(solid), dot(frame, solid.placement)
            reach = self.reach(joint, placement[:3, 3], shape.radius)
            bodies.append(Body(item.name, role, shape, joint, placement, reach, item))
        return bodies

    def _of_clutter(self, clutter: Clutter) -> list[Body]:
        return [replace(self._of_object(box)[0], object=None, under=clutter.under) for box in boxes_of(clutter)]

    def of_swept_object(self, item: SceneObject, travel: Array) -> Body:
        """All the space that an object's bounding box passes through as it slides."""
        frame = to_matrix(item.pose)
        corners = dot(_CORNERS * outline(item).half_extents, frame[:3, :3].T) + frame[:3, 3]
        shape, middle = hull(np.unique([*corners, *corners + travel], axis=0))
        still = np.zeros(self.kinematics.model.nv)
        return Body(item.name, "object", shape, 0, transform(middle), still, item)
