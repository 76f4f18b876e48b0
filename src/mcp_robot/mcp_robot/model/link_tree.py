"""The links and joints of a URDF: which hangs on which, which mimics which, and where that puts a link."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from xml.etree import ElementTree

import numpy as np

from mcp_robot.errors import ConfigError, did_you_mean
from mcp_robot.model.geometry.deterministic_math import dot, norm
from mcp_robot.model.geometry.rpy import from_rpy, to_rpy
from mcp_robot.model.geometry.transforms import Array, inverse, rotation_about, transform


@dataclass(frozen=True)
class UrdfJoint:
    """A movable joint of a URDF. A limit that the URDF does not give is NaN."""

    lower: float
    upper: float
    velocity: float
    effort: float
    unit: str
    mimics: str | None
    multiplier: float
    offset: float
    child: str

    @property
    def is_continuous(self) -> bool:
        """Whether the URDF gives it no upper limit. A driver may then wrap its angle, whatever a profile adds."""
        return math.isinf(self.upper)


def _link_at(joint: ElementTree.Element, end: str) -> str:
    element = joint.find(end)
    return "" if element is None else element.get("link", "")


def canonical_number(word: str) -> str:
    """Returns the same text for every spelling of one number. Any other word is left as it is."""
    try:
        return repr(float(word) + 0.0)
    except ValueError:
        return word


SHAPE_SIZES = {"box": ("size",), "cylinder": ("length", "radius"), "sphere": ("radius",), "mesh": ("scale",)}


def _has_volume(visual: ElementTree.Element) -> bool:
    """Returns whether a visual has a shape with a size. Some descriptions mark a frame with a shape of no size."""
    shape = visual.find("geometry/*")
    sizes = () if shape is None else (shape.get(key, "") for key in SHAPE_SIZES.get(shape.tag, ()))
    return shape is not None and not any(set(map(canonical_number, text.split())) == {"0.0"} for text in sizes)


def solids_of(link: ElementTree.Element) -> list[ElementTree.Element]:
    """A link's collision elements. If it has none, its visual ones stand in."""
    return link.findall("collision") or list(filter(_has_volume, link.findall("visual")))


class LinkTree:
    """The tree of a parsed URDF. `source` names the file in errors, and `joints` has the joints that can move."""

    def __init__(self, source: str, root: ElementTree.Element) -> None:
        self.source, self._root = source, root
        self._index()
        for name, element in self._elements.items():
            for link in (_link_at(element, end) for end in ("parent", "child")):
                if link not in self.links:
                    raise ConfigError(
                        f"{source}: joint {name}: there is no link {link!r}.{did_you_mean(link, self.links)}"
                    )
            if name in self.joints and not any(self._axis(name)):
                raise ConfigError(f"{source}: the axis of {name} is zero. Give it a direction, such as 0 0 1.")

    def require_one_tree(self) -> None:
        """Every link must hang on the root by exactly one chain of joints."""
        for name, element in self._elements.items():
            if (other := self._parents[child := _link_at(element, "child")][0]) != name:
                raise ConfigError(f"{self.source}: {child} is the child of both {name} and {other}. Remove one.")
        for link in self.links:
            if not self.joints_above(link) and link != self.root_link:
                raise ConfigError(f"{self.source}: no joint leads from {self.root_link} to {link}. Add a fixed one.")

    @property
    def solid_links(self) -> list[str]:
        """The links that have a shape to collide with."""
        return [link.get("name", "") for link in self._root.findall("link") if solids_of(link)]

    def children_of(self, link: str) -> list[tuple[str, str]]:
        """Returns (joint, child link) for each joint whose parent is `link`, sorted by the joint's name."""
        return sorted((joint, child) for child, (joint, parent) in self._parents.items() if parent == link)

    def inertia_of(self, link: str) -> tuple[float, Array, Array]:
        """Returns a link's mass in kg, its centre of mass (3,) and the inertia tensor (3, 3) about it, in its frame."""
        inertial, place = self._links[link].find("inertial"), f"the inertial of {link}"
        if inertial is None:
            return 0.0, np.zeros(3), np.zeros((3, 3))
        frame, keys = self._origin(inertial, place), [f"i{min(a, b)}{max(a, b)}" for a in "xyz" for b in "xyz"]
        tensor = np.reshape([self._numbers(inertial.find("inertia"), key, "0", 1, place) for key in keys], (3, 3))
        (mass,) = self._numbers(inertial.find("mass"), "value", "0", 1, place)
        return mass, frame[:3, 3], dot(frame[:3, :3], tensor, frame[:3, :3].T)

    def require_leaders(self) -> None:
        for name, joint in self.joints.items():
            if joint.mimics and joint.mimics not in self._elements:
                advice = did_you_mean(joint.mimics, self.joints)
                raise ConfigError(f"{self.source}: {name} mimics {joint.mimics!r}, which is no joint.{advice}")

    def _index(self) -> None:
        self._elements = {joint.get("name", ""): joint for joint in self._root.findall("joint")}
        self._links = {link.get("name", ""): link for link in self._root.findall("link")}
        self.links = tuple(self._links)
        self._parents = {
            _link_at(joint, "child"): (joint.get("name", ""), _link_at(joint, "parent"))
            for joint in self._root.findall("joint")
        }
        self.root_link = next((link for link in self.links if link not in self._parents), "")
        self.joints = {
            element.get("name", ""): self._joint(element)
            for element in self._root.findall("joint")
            if element.get("type") != "fixed"
        }

    def _joint(self, element: ElementTree.Element) -> UrdfJoint:
        def number(tag: str, key: str, default: float = math.nan) -> float:
            child = element.find(tag)
            text = None if child is None else child.get(key)
            return default if text is None else float(text)

        mimic = element.find("mimic")
        if (kind := element.get("type")) not in ("revolute", "continuous", "prismatic"):
            raise ConfigError(f"{self.source}: joint {element.get('name')} is of type {kind!r}, which is not supported")
        continuous = kind == "continuous"
        return UrdfJoint(
            lower=-math.inf if continuous else number("limit", "lower"),
            upper=math.inf if continuous else number("limit", "upper"),
            velocity=number("limit", "velocity"),
            effort=number("limit", "effort"),
            unit="m" if kind == "prismatic" else "rad",
            mimics=None if mimic is None else mimic.get("joint"),
            multiplier=number("mimic", "multiplier", 1.0),
            offset=number("mimic", "offset", 0.0),
            child=_link_at(element, "child"),
        )

    def add_frame(self, name: str, link: str, origin: Array) -> None:
        """Adds a frame as a link without a shape, fixed to `link` at the pose `origin` (4, 4)."""
        ElementTree.SubElement(self._root, "link", name=name)
        joint = ElementTree.SubElement(self._root, "joint", name=f"{link} to {name}", type="fixed")
        ElementTree.SubElement(joint, "parent", link=link)
        ElementTree.SubElement(joint, "child", link=name)
        xyz, rpy = (" ".join(map(repr, values)) for values in (origin[:3, 3].tolist(), to_rpy(origin)))
        ElementTree.SubElement(joint, "origin", xyz=xyz, rpy=rpy)
        self._index()

    def add_mimic(self, joint: str, leader: str, multiplier: float) -> None:
        element = self._elements[joint]
        element[:] = [child for child in element if child.tag != "mimic"]
        ElementTree.SubElement(element, "mimic", joint=leader, multiplier=repr(multiplier))
        self._index()

    def followers_of(self, leader: str) -> dict[str, tuple[float, float]]:
        """Returns the multiplier and offset of `leader` and of each joint that mimics it, directly or not."""
        found, waiting = {leader: (1.0, 0.0)}, [leader]
        for followed in waiting:
            multiplier, offset = found[followed]
            for name, joint in self.joints.items():
                if joint.mimics == followed and name not in found:
                    found[name] = multiplier * joint.multiplier, offset * joint.multiplier + joint.offset
                    waiting.append(name)
        return found

    def parent_of(self, link: str) -> str:
        return self._parents[link][1]

    def _axis(self, joint: str) -> list[float]:
        return self._numbers(self._elements[joint].find("axis"), "xyz", "1 0 0", 3, f"the axis of {joint}")

    def axis_of(self, joint: str) -> Array:
        """Returns a joint's unit axis (3,) in its child link's frame."""
        axis = np.array(self._axis(joint))
        return np.asarray(axis / norm(axis))

    def placement(self, joint: str, position: float) -> Array:
        """The pose (4, 4) of a joint's child link in its parent link, with the joint at that position."""
        origin = self._origin(self._elements[joint], f"the origin of {joint}")
        if not position:
            return origin
        axis, slides = self.axis_of(joint), self.joints[joint].unit == "m"
        return dot(
            origin, transform(axis * position) if slides else transform(0 * axis, rotation_about(axis, position))
        )

    def pose_of(self, link: str, frame: str, positions: Mapping[str, float]) -> Array:
        """Returns the pose (4, 4) of `link` in the link `frame`.

        Joints that are not in `positions`, and mimic none that is, are at zero.
        """
        values = {
            name: multiplier * position + offset
            for leader, position in positions.items()
            for name, (multiplier, offset) in self.followers_of(leader).items()
        }
        between = self.joints_between(link, frame)
        ends = (
            [self.placement(joint, values.get(joint, 0.0)) for joint in self.joints_above(end) if joint in between]
            for end in (frame, link)
        )
        start, end = (dot(np.eye(4), *placements) for placements in ends)
        return dot(inverse(start), end)

    def joints_above(self, link: str) -> list[str]:
        """Returns the joints from the root down to a link, including fixed ones."""
        joints: list[str] = []
        while link in self._parents:
            joint, link = self._parents[link]
            if joint in joints:
                raise ConfigError(f"{self.source}: the joints form a loop at {joint}")
            joints.insert(0, joint)
        return joints

    def joints_between(self, one: str, other: str) -> list[str]:
        """Returns the joints on the path between two links, including fixed ones, sorted by name."""
        return sorted(set(self.joints_above(one)).symmetric_difference(self.joints_above(other)))

    def is_rigid(self, one: str, other: str) -> bool:
        """True if only fixed joints lie between two links."""
        return self.joints.keys().isdisjoint(self.joints_between(one, other))

    def links_of(self, joints: list[str]) -> set[str]:
        return {link for child, (joint, parent) in self._parents.items() if joint in joints for link in (child, parent)}

    def _numbers(
        self, holder: ElementTree.Element | None, key: str, default: str, count: int, place: str
    ) -> list[float]:
        text = default if holder is None else holder.get(key, default)
        with suppress(ValueError):
            if len(values := [float(word) for word in text.split()]) == count and np.isfinite(values).all():
                return values
        raise ConfigError(f"{self.source}: {key} in {place} must be {count} numbers, not {text!r}")

    def _origin(self, element: ElementTree.Element, place: str) -> Array:
        xyz, rpy = (self._numbers(element.find("origin"), key, "0 0 0", 3, place) for key in ("xyz", "rpy"))
        return transform(xyz, from_rpy(rpy))
