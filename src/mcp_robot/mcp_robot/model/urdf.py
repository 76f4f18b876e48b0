"""What every node needs from a URDF and an SRDF, read without loading a kinematics library."""

import copy
import math
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from mcp_robot.errors import ConfigError
from mcp_robot.model.files import locate, read_bytes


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


def _parse(path: Path) -> ElementTree.Element:
    try:
        return ElementTree.fromstring(read_bytes(path))
    except ElementTree.ParseError as error:
        raise ConfigError(f"{path}: {error}") from error


class Urdf:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._root = _parse(path)
        self.links = tuple(link.get("name", "") for link in self._root.findall("link"))
        children = {child.get("link") for child in self._root.findall("joint/child")}
        self.root_link = next((link for link in self.links if link not in children), "")
        self.joints = {
            element.get("name", ""): self._joint(element)
            for element in self._root.findall("joint")
            if element.get("type") != "fixed"
        }

    def _joint(self, element: ElementTree.Element) -> UrdfJoint:
        def number(tag: str, key: str, default: float = math.nan) -> float:
            child = element.find(tag)
            text = None if child is None else child.get(key)
            try:
                return default if text is None else float(text)
            except ValueError:
                raise ConfigError(f"{self.path}: {key} of {element.get('name')} is not a number: {text!r}") from None

        mimic = element.find("mimic")
        continuous = element.get("type") == "continuous"
        return UrdfJoint(
            lower=-math.inf if continuous else number("limit", "lower"),
            upper=math.inf if continuous else number("limit", "upper"),
            velocity=number("limit", "velocity"),
            effort=number("limit", "effort"),
            unit="m" if element.get("type") == "prismatic" else "rad",
            mimics=None if mimic is None else mimic.get("joint"),
            multiplier=number("mimic", "multiplier", 1.0),
            offset=number("mimic", "offset", 0.0),
        )

    def collision_meshes(self) -> list[Path]:
        meshes = self._root.findall("link/collision/geometry/mesh")
        return [locate(mesh.get("filename", ""), self.path) for mesh in meshes]

    def resolved(self, geometry: str = "collision") -> ElementTree.Element:
        """A copy with only one kind of geometry, collision or visual, and absolute paths to its meshes."""
        root = copy.deepcopy(self._root)
        for link in root.findall("link"):
            for element in link.findall("visual" if geometry == "collision" else "collision"):
                link.remove(element)
        for mesh in root.findall("link/*/geometry/mesh"):
            mesh.set("filename", str(locate(mesh.get("filename", ""), self.path)))
        return root


def disabled_collisions(srdf: Path) -> list[tuple[str, str]]:
    return [(pair.get("link1", ""), pair.get("link2", "")) for pair in _parse(srdf).findall("disable_collisions")]
