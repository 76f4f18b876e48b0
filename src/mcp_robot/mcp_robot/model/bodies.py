"""The robot and the objects as solid convex bodies, with bounds on how fast each can move."""

import itertools
from dataclasses import dataclass
from typing import Literal

import coal
import numpy as np
import pinocchio as pin

from mcp_robot.contracts.world import SceneObject
from mcp_robot.errors import ConfigError
from mcp_robot.model.kinematics import Kinematics
from mcp_robot.model.robot import Robot
from mcp_robot.model.shapes import Solid, outline, solids
from mcp_robot.model.transforms import Array, to_matrix, transform

_CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))


@dataclass(frozen=True, eq=False)
class Body:
    """A convex shape whose bounding box is centred on `placement`, in the frame of a Pinocchio joint."""

    name: str
    role: Literal["link", "hand", "finger", "held", "object"]
    shape: coal.CollisionGeometry
    joint: int
    placement: Array
    half_extents: Array
    radius: float
    # No point of the body moves faster than reach @ |rates of Pinocchio's joints|.
    reach: Array
    object: SceneObject | None = None


def _hull(points: Array) -> tuple[coal.CollisionGeometry, Array, Array, float]:
    """The convex hull about the middle of its bounding box, with that middle, the half extents and the radius."""
    middle = (points.max(axis=0) + points.min(axis=0)) / 2
    centred = np.unique(points - middle, axis=0)
    vertices = coal.StdVec_Vec3s()
    vertices.extend(list(centred))
    shape = coal.Convex.convexHull(vertices, True, "Qt")
    return shape, middle, centred.max(axis=0), float(np.linalg.norm(centred, axis=1).max())


def _primitive(solid: Solid) -> tuple[coal.CollisionGeometry, float]:
    if solid.shape == "box":
        return coal.Box(*solid.size), float(np.linalg.norm(solid.half_extents))
    if solid.shape == "cylinder":
        return coal.Cylinder(solid.size[1], solid.size[0]), float(np.hypot(solid.size[1], solid.size[0] / 2))
    return coal.Sphere(solid.size[0]), solid.size[0]


class Bodies:
    """The robot's bodies, and the pairs of them that must not collide."""

    def __init__(self, robot: Robot) -> None:
        self.robot = robot
        self.kinematics = kinematics = Kinematics(robot)
        model = kinematics.model
        self._axes = self._joint_axes()
        # moves[j, i]: joint value i moves whatever is fixed to joint j.
        self.moves = np.zeros((model.njoints, model.nv), dtype=bool)
        for joint in range(1, model.njoints):
            self.moves[joint] = self.moves[model.parents[joint]]
            self.moves[joint, model.joints[joint].idx_v] = True
        try:
            geometry = pin.buildGeomFromUrdfString(model, kinematics.urdf_text, pin.GeometryType.COLLISION)
        except (ValueError, RuntimeError) as error:
            raise ConfigError(f"{self.robot.urdf.path}: {error}") from error
        self.links = tuple(self._link_body(entry) for entry in geometry.geometryObjects)
        if not self.links:
            raise ConfigError(f"{self.robot.urdf.path} has no collision geometry")
        self.self_pairs = [
            (i, j)
            for (i, a), (j, b) in itertools.combinations(enumerate(self.links), 2)
            if a.joint != b.joint and frozenset((a.name, b.name)) not in self.robot.ignored_pairs
        ]

    def _joint_axes(self) -> Array:
        """Each joint value's motion in its joint's own frame: linear part, then angular."""
        model, data = self.kinematics.model, self.kinematics.data
        pin.computeJointJacobians(model, data, pin.neutral(model))
        axes = np.zeros((model.nv, 6))
        for joint in range(1, model.njoints):
            column = model.joints[joint].idx_v
            axes[column] = pin.getJointJacobian(model, data, joint, pin.ReferenceFrame.LOCAL).reshape(6, -1)[:, column]
        return axes

    def reach(self, joint: int, centre: Array, radius: float) -> Array:
        """Sweeps a bounding sphere through each joint in turn, from the body down to the base."""
        model = self.kinematics.model
        reach = np.zeros(model.nv)
        while joint:
            column, limit = model.joints[joint].idx_v, model.joints[joint].idx_q
            slide, axis = self._axes[column, :3], self._axes[column, 3:]
            if axis.any():
                on_axis = axis * (axis @ centre)
                radius += float(np.linalg.norm(centre - on_axis))
                centre, reach[column] = on_axis, radius
            else:
                lower, upper = model.lowerPositionLimit[limit], model.upperPositionLimit[limit]
                radius += (upper - lower) / 2
                centre, reach[column] = centre + slide * (upper + lower) / 2, 1.0
            centre, joint = model.jointPlacements[joint].act(centre), model.parents[joint]
        return reach

    def _link_body(self, entry: pin.GeometryObject) -> Body:
        name = self.kinematics.model.frames[entry.parentFrame].name
        joint, placement, shape = entry.parentJoint, entry.placement.homogeneous, entry.geometry
        if isinstance(shape, coal.BVHModelBase):
            # A mesh is only a surface: a small object wholly inside it would count as clear.
            shape, middle, half_extents, radius = _hull(np.array(shape.vertices()))
            placement = placement @ transform(middle)
        else:
            shape = shape.clone()
            shape.computeLocalAABB()
            half_extents = np.array(shape.aabb_local.max_)
            radius = shape.radius if isinstance(shape, coal.Sphere) else float(np.linalg.norm(half_extents))
        role: Literal["link", "hand", "finger"] = "hand" if joint == self.kinematics.tool_joint else "link"
        if self.robot.gripper and name in self.robot.gripper.fingers:
            role = "finger"
        reach = self.reach(joint, placement[:3, 3], radius)
        return Body(name, role, shape, joint, placement, half_extents, radius, reach)

    def of_object(self, item: SceneObject, in_tool: Array | None = None) -> list[Body]:
        """An object where it stands, or held at a transform in the tool's frame."""
        joint = 0 if in_tool is None else self.kinematics.tool_joint
        frame = to_matrix(item.pose) if in_tool is None else self.kinematics.tool_offset @ in_tool
        role: Literal["object", "held"] = "object" if in_tool is None else "held"
        bodies = []
        for solid in solids(item):
            (shape, radius), placement = _primitive(solid), frame @ solid.placement
            reach = self.reach(joint, placement[:3, 3], radius)
            bodies.append(Body(item.name, role, shape, joint, placement, solid.half_extents, radius, reach, item))
        return bodies

    def of_swept_object(self, item: SceneObject, travel: Array) -> Body:
        """All the space that an object's bounding box passes through as it slides."""
        frame = to_matrix(item.pose)
        corners = (_CORNERS * outline(item).half_extents) @ frame[:3, :3].T + frame[:3, 3]
        shape, middle, half_extents, radius = _hull(np.vstack([corners, corners + travel]))
        still = np.zeros(self.kinematics.model.nv)
        return Body(item.name, "object", shape, 0, transform(middle), half_extents, radius, still, item)
