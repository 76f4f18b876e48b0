"""The robot and the objects as solid convex bodies, with bounds on how fast each can move."""

import copy
import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

import numpy as np

from mcp_robot.contracts.limits import MAX_OBJECTS
from mcp_robot.contracts.world import Attachment, Clutter, RobotState, SceneObject
from mcp_robot.kernels.forward_kinematics import AXIS, COORDINATE, MULTIPLIER, OFFSET, PARENT, SLIDES
from mcp_robot.kernels.support import CLUSTER_POINTS
from mcp_robot.model.geometry.convex import Convex, convex_of, hull
from mcp_robot.model.geometry.deterministic_math import dot, norm
from mcp_robot.model.geometry.shapes import placed_outline, solids
from mcp_robot.model.geometry.transforms import Array, to_matrix, transform
from mcp_robot.model.group import Group
from mcp_robot.model.kinematics import Kinematics
from mcp_robot.model.objects.clutter import boxes_of
from mcp_robot.model.robot import RobotModel

_CORNERS = np.array(list(itertools.product((-1.0, 1.0), repeat=3)))


@dataclass(frozen=True, eq=False)
class Body:
    """A convex shape whose bounding box is centred on `placement`, in the frame of a joint of the kinematic tree."""

    name: str
    role: Literal["link", "hand", "finger", "held", "object"]
    shape: Convex
    joint: int
    placement: Array
    # No point of the body moves faster than reach @ |rates of the tree's joints|.
    reach: Array
    object: SceneObject | None = None
    # A box of clutter has no `object`. This is the `under` of its clutter: the name that the agent gave it.
    under: str | None = None
    # Seen from the hand, no point of the body moves faster than this times the rate of the gripper's width.
    closing: float = 0.0

    @property
    def half_extents(self) -> Array:
        return self.shape.half_extents

    @property
    def radius(self) -> float:
        return self.shape.radius

    def corners(self, joint_frames: Array) -> Array:
        """Returns points (n, 3) in the base frame whose convex hull contains the body."""
        hull = self.shape.points.reshape(-1, CLUSTER_POINTS + 1, 4)[:, 1:, :3].reshape(-1, 3)
        frame = dot(joint_frames[self.joint], self.placement)
        return np.asarray(dot(hull if len(hull) else _CORNERS * self.half_extents, frame[:3, :3].T) + frame[:3, 3])


@dataclass(frozen=True, eq=False)
class LinkShape:
    """A convex piece of a link. Its box is centred on `middle` (3,), in the link's frame `origin` (4, 4)."""

    link: str
    shape: Convex
    origin: Array
    middle: Array


class CollisionModel:
    """The robot's bodies as one group moves them, and the pairs that must not collide then.

    `digest` is a hash of the files that it came from. `by_group` has the models of all groups, and is shared by them.
    """

    def __init__(
        self, group: Group, shapes: Sequence[LinkShape], digest: str, by_group: dict[str, "CollisionModel"]
    ) -> None:
        self.group, self.robot, self.shapes, self.digest, self.by_group = group, group.robot, shapes, digest, by_group
        self.kinematics = Kinematics(group)
        # moves[j, i - 1] says whether joint i moves whatever is fixed to joint j.
        self.moves = np.zeros((len(parents := self.kinematics.parents), len(parents) - 1), dtype=bool)
        for joint in range(1, len(parents)):
            self.moves[joint] = self.moves[parents[joint]]
            self.moves[joint, joint - 1] = True
        self._standing = lru_cache(maxsize=2 * MAX_OBJECTS)(self._of_object)
        self.of_clutter = lru_cache(maxsize=32)(self._of_clutter)
        self._with_kinematics = lru_cache(maxsize=8)(self._moved)
        self.links = self._links()
        self.self_pairs = [
            (i, j) for (i, a), (j, b) in itertools.combinations(enumerate(self.links), 2) if a.joint != b.joint
        ]

    @classmethod
    def of_robot(cls, robot: RobotModel, shapes: Sequence[LinkShape], digest: str) -> "CollisionModel":
        """Makes a model for each of the robot's groups, and returns that of the first."""
        by_group: dict[str, CollisionModel] = {}
        by_group |= {name: cls(group, shapes, digest, by_group) for name, group in robot.groups.items()}
        return by_group[robot.group().name]

    def of_group(self, name: str | None) -> "CollisionModel":
        """Returns the model for the group of that name, or for the first if it is None."""
        group = self.robot.group(name)
        return self if group is self.group else self.by_group[group.name]

    def leave_unchecked(self, pairs: Iterable[tuple[str, str]]) -> None:
        """Takes pairs of links out of `self_pairs`. Only the loader calls it, before the model is used."""
        unchecked, names = set(map(frozenset, pairs)), [body.name for body in self.links]
        self.self_pairs = [(i, j) for i, j in self.self_pairs if frozenset((names[i], names[j])) not in unchecked]

    def _links(self) -> tuple[Body, ...]:
        return tuple(map(self._link_body, self.shapes))

    def as_in(self, state: RobotState) -> "CollisionModel":
        """Returns the model with its uncommanded joints at the positions that `state` gives them."""
        return self.in_posture(dict(zip(state.posture_names, state.posture_positions, strict=True)))

    def in_posture(self, posture: Mapping[str, float]) -> "CollisionModel":
        kinematics = self.kinematics.in_posture(tuple(posture.items()))
        return self if kinematics is self.kinematics else self._with_kinematics(kinematics)

    def _moved(self, kinematics: Kinematics) -> "CollisionModel":
        moved = copy.copy(self)
        moved.kinematics = kinematics
        moved.links = moved._links()
        return moved

    def reach(self, joint: int, centre: Array, radius: float) -> Array:
        """Returns, for each joint, a bound on the speed of a sphere's points per unit of that joint's rate.

        The sphere is swept through each joint in turn, from the body down to the base.
        """
        reach = np.zeros(self.moves.shape[1])
        while joint:
            column, row = joint - 1, self.kinematics.chain[joint]
            axis = row[AXIS : AXIS + 3]
            if not row[SLIDES]:
                on_axis = axis * (dot(axis, centre))
                radius += norm(centre - on_axis)
                centre, reach[column] = on_axis, radius
            else:
                lower, upper = self.kinematics.slide_range(joint)
                radius += (upper - lower) / 2
                centre, reach[column] = centre + axis * (upper + lower) / 2, 1.0
            centre, joint = (
                dot(np.append(centre, 1.0), row[:AXIS].reshape(4, 3)),
                self.kinematics.parents[joint],
            )
        return reach

    def _in_the_gripper(self, joint: int) -> bool:
        hand = self.group.end_effector
        return bool(joint and hand and self.kinematics.chain[joint, COORDINATE] == hand.column)

    def _closing_speed(self, joint: int, centre: Array, radius: float) -> float:
        """Bounds the speed of a sphere's points, relative to the hand, per unit rate of the gripper's width.

        Unlike `reach`, this accounts for the rotations of a parallel linkage cancelling, so that its pad only slides.
        """
        if not self._in_the_gripper(joint):
            return 0.0
        rows, joints, stroke = self.kinematics.chain, list[int](), self.group.hand.stroke
        while self._in_the_gripper(joint):
            joints.insert(0, joint)
            joint = int(rows[joint, PARENT])
        # `spin` is this link's angular velocity, in its own frame. `skew` bounds the part with no fixed direction.
        speed, spin, skew = 0.0, np.zeros(3), 0.0
        for row in rows[joints]:
            *axes, origin = row[:AXIS].reshape(4, 3)
            axis, multiplier = (
                row[AXIS : AXIS + 3],
                float(row[MULTIPLIER]),
            )
            speed += (norm(spin) + skew) * norm(origin)
            spin = dot(np.array(axes), spin)
            if row[SLIDES]:
                travel = np.abs(row[OFFSET] + multiplier * np.array([0.0, stroke.straightened(stroke.max_width)])).max()
                speed += abs(multiplier) + (norm(spin) + skew) * float(travel)
            else:
                along = axis * dot(axis, spin)
                spin, skew = along + axis * multiplier, skew + norm(spin - along)
        return (speed + (norm(spin) + skew) * (norm(centre) + radius)) * stroke.steepest

    def _link_body(self, piece: LinkShape) -> Body:
        joint, link_pose = self.kinematics.links[piece.link]
        in_the_hand = joint == self.kinematics.tool_joint or self._in_the_gripper(joint)
        role: Literal["link", "hand", "finger"] = "hand" if in_the_hand else "link"
        hand = self.group.end_effector
        if any(piece.link in links for links in (hand.finger_links if hand else (self.group.tool_links,))):
            role = "finger"
        placement = dot(link_pose, piece.origin, transform(piece.middle))
        sphere = joint, placement[:3, 3], piece.shape.radius
        return Body(
            piece.link, role, piece.shape, joint, placement, self.reach(*sphere), closing=self._closing_speed(*sphere)
        )

    def of_object(self, item: SceneObject, in_tool: Array | None = None) -> list[Body]:
        """Returns an object's bodies where it stands, or held at the pose `in_tool` (4, 4) in the tool's frame."""
        return self._standing(item) if in_tool is None else self._of_object(item, in_tool)

    def _of_object(self, item: SceneObject, in_tool: Array | None = None) -> list[Body]:
        joint = 0 if in_tool is None else self.kinematics.tool_joint
        frame = to_matrix(item.pose) if in_tool is None else dot(self.kinematics.tool_offset, in_tool)
        role: Literal["object", "held"] = "object" if in_tool is None else "held"
        bodies = []
        for solid in solids(item):
            shape, placement = convex_of(solid), dot(frame, solid.placement)
            reach = self.reach(joint, placement[:3, 3], shape.radius)
            bodies.append(Body(item.name, role, shape, joint, placement, reach, item))
        return bodies

    def _of_clutter(self, clutter: Clutter) -> list[Body]:
        return [replace(self._of_object(box)[0], object=None, under=clutter.under) for box in boxes_of(clutter)]

    def of_attachment(self, attachment: Attachment) -> list[Body]:
        """Returns the bodies of what another group holds. They have no `object`, so nothing may touch them."""
        return [replace(body, object=None) for body in self._standing(attachment.object)]

    def of_swept_object(self, item: SceneObject, travel: Array) -> Body:
        """Returns the swept volume of an object's box, or of a mesh's hull, as it slides by `travel` (3,)."""
        solid, frame = placed_outline(item)
        corners = solid.polytope.corners if solid.polytope else _CORNERS * solid.half_extents
        corners = dot(corners, frame[:3, :3].T) + frame[:3, 3]
        shape, middle = hull(np.unique([*corners, *corners + travel], axis=0))
        still = np.zeros(self.moves.shape[1])
        return Body(item.name, "object", shape, 0, transform(middle), still, item)
