"""What every node needs from a URDF and an SRDF, read without loading a kinematics library."""

import copy
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from mcp_robot.errors import ConfigError
from mcp_robot.model.file_limits import (
    MAX_BYTES_OF_ALL_MESHES,
    MAX_LINKS,
    MAX_MESH_BYTES,
    MAX_SHAPES,
    MAX_XML_BYTES,
    require_within,
)
from mcp_robot.model.files import locate, read_text
from mcp_robot.model.portable import dot
from mcp_robot.model.transforms import Array, rotation_about, transform
from mcp_robot.model.urdf_mistakes import Mistake, require_no_mistake
from mcp_robot.model.xml_file import blank_lines_before, expand_xacro, parse_xml


@dataclass(frozen=True)
class UrdfJoint:
    """A limit that the URDF does not give is NaN."""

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
        """Whatever limits a profile adds, a driver may wrap its angle."""
        return math.isinf(self.upper)


def _canonical(word: str) -> str:
    try:
        return repr(float(word) + 0.0)
    except ValueError:
        return word


def _link_at(joint: ElementTree.Element, end: str) -> str:
    element = joint.find(end)
    return "" if element is None else element.get("link", "")


@dataclass(frozen=True)
class Collision:
    """One collision shape of a link. `size` is in a scene object's form, or the scale of a `mesh`."""

    link: str
    origin: Array
    shape: str
    size: tuple[float, ...]
    mesh: Path | None = None


_SIZES = {"box": ("size",), "cylinder": ("length", "radius"), "sphere": ("radius",), "mesh": ("scale",)}


def _has_volume(visual: ElementTree.Element) -> bool:
    """Some descriptions mark a frame with a shape of no size."""
    shape = visual.find("geometry/*")
    sizes = () if shape is None else (shape.get(key, "") for key in _SIZES.get(shape.tag, ()))
    return shape is not None and not any(set(map(_canonical, text.split())) == {"0.0"} for text in sizes)


def _solids(link: ElementTree.Element) -> list[ElementTree.Element]:
    return link.findall("collision") or list(filter(_has_volume, link.findall("visual")))


class Urdf:
    """A xacro file is expanded, with `arguments`."""

    def __init__(self, path: Path, arguments: Mapping[str, str] | None = None) -> None:
        self.path, self.arguments = path, arguments or {}
        self._root = parse_xml(path, text := read_text(path, MAX_XML_BYTES))
        self.is_xacro = path.suffix == ".xacro" or any("xacro}" in element.tag for element in self._root.iter())
        if self.is_xacro:
            self._root = parse_xml(path, text := expand_xacro(path, text, self.arguments))
        elif self.arguments:
            raise ConfigError(f"{path} is plain URDF, so it takes no arguments")
        require_within(path, len(self._root.findall("link")), MAX_LINKS, "links")
        require_within(path, len(self._root.findall("joint")), MAX_LINKS, "joints")
        # The links that have only a visual shape. It stands in, or they would pass through everything.
        self.stand_ins = tuple(
            link.get("name", "")
            for link in self._root.findall("link")
            if link.find("collision") is None and _solids(link)
        )
        require_within(
            path, sum(len(_solids(link)) for link in self._root.findall("link")), MAX_SHAPES, "collision shapes"
        )
        try:
            require_no_mistake(text.lstrip())
        except Mistake as mistake:
            where = ", once expanded" if self.is_xacro else f", line {blank_lines_before(text) + mistake.line}"
            raise ConfigError(f"{path}{where}: {mistake}") from None
        self.name = self._root.get("name", "")
        self.links = tuple(link.get("name", "") for link in self._root.findall("link"))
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
            raise ConfigError(f"{self.path}: joint {element.get('name')} is of type {kind!r}, which is not supported")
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

    def joints_above(self, link: str) -> list[str]:
        """From the root down to a link, the fixed ones too."""
        joints: list[str] = []
        while link in self._parents:
            joint, link = self._parents[link]
            if joint in joints:
                raise ConfigError(f"{self.path}: the joints form a loop at {joint}")
            joints.insert(0, joint)
        return joints

    def joints_between(self, one: str, other: str) -> list[str]:
        """On the way through the tree from one link to another, the fixed ones too."""
        return sorted(set(self.joints_above(one)).symmetric_difference(self.joints_above(other)))

    def links_of(self, joints: list[str]) -> set[str]:
        return {link for child, (joint, parent) in self._parents.items() if joint in joints for link in (child, parent)}

    def content(self) -> bytes:
        """All that it says, with any macros and the files that they include, but not how it is written."""
        said = [
            (
                element.tag,
                len(element),
                [(key, *map(_canonical, text.split())) for key, text in sorted(element.items())],
            )
            for element in self._root.iter()
        ]
        return repr(said).encode()

    def published(self) -> str:
        """As a robot_description, whose meshes must be found from any folder."""
        root = copy.deepcopy(self._root)
        for mesh in root.findall("link/*/geometry/mesh"):
            if "://" not in (name := mesh.get("filename", "")):
                mesh.set("filename", f"file://{(self.path.parent / name).absolute()}")
        return ElementTree.tostring(root, encoding="unicode")

    def _collision(self, link: str, element: ElementTree.Element) -> Collision:
        def numbers(holder: ElementTree.Element | None, key: str, default: str, count: int) -> list[float]:
            text = default if holder is None else holder.get(key, default)
            with suppress(ValueError):
                if len(values := [float(word) for word in text.split()]) == count and np.isfinite(values).all():
                    return values
            raise ConfigError(f"{self.path}: {key} in a collision of {link} must be {count} numbers, not {text!r}")

        shape, origin = element.find("geometry/*"), element.find("origin")
        if shape is None or shape.tag not in _SIZES:
            raise ConfigError(f"{self.path}: a collision of {link} is not one of: {', '.join(_SIZES)}")
        is_mesh, count = shape.tag == "mesh", 3 if shape.tag in ("box", "mesh") else 1
        size = [value for key in _SIZES[shape.tag] for value in numbers(shape, key, "1 1 1" * is_mesh, count)]
        roll, pitch, yaw = map(rotation_about, np.eye(3), numbers(origin, "rpy", "0 0 0", 3))
        frame = transform(numbers(origin, "xyz", "0 0 0", 3), dot(yaw, pitch, roll))
        mesh = self._mesh_file(link, shape) if is_mesh else None
        return Collision(link, frame, shape.tag, tuple(size), mesh)

    def _mesh_file(self, link: str, mesh: ElementTree.Element) -> Path:
        try:
            file = locate(mesh.get("filename", ""), self.path)
        except ConfigError as error:
            if link not in self.stand_ins:
                raise
            raise ConfigError(f"{error}. {link} has no <collision>, so it needs that mesh, or a <collision>.") from None
        require_within(file, file.stat().st_size, MAX_MESH_BYTES, "bytes", "Simplify the mesh.")
        return file

    def collisions(self) -> list[Collision]:
        links = self._root.findall("link")
        entries = [self._collision(link.get("name", ""), entry) for link in links for entry in _solids(link)]
        size = sum(entry.mesh.stat().st_size for entry in entries if entry.mesh)
        require_within(self.path, size, MAX_BYTES_OF_ALL_MESHES, "bytes of collision meshes", "Simplify them.")
        return entries

    def collision_meshes(self) -> list[Path]:
        return [entry.mesh for entry in self.collisions() if entry.mesh]

    def resolved(self, geometry: str = "collision") -> ElementTree.Element:
        """A copy with only one kind of geometry, collision or visual, and absolute paths to its meshes."""
        root = copy.deepcopy(self._root)
        for link in root.findall("link"):
            for element in _solids(link) if geometry == "collision" else ():
                element.tag, element[:] = "collision", [child for child in element if child.tag != "material"]
            for element in link.findall("visual" if geometry == "collision" else "collision"):
                link.remove(element)
            for mesh in link.findall("*/geometry/mesh"):
                mesh.set("filename", str(self._mesh_file(link.get("name", ""), mesh)))
        return root


def disabled_collisions(srdf: Path) -> list[tuple[str, str]]:
    return [
        (pair.get("link1", ""), pair.get("link2", ""))
        for pair in parse_xml(srdf, read_text(srdf, MAX_XML_BYTES)).findall("disable_collisions")
    ]
