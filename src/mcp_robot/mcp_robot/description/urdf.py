"""A URDF file and its shapes, read without loading a kinematics library."""

import copy
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from mcp_robot.description.packages import Packages, locate, package_in
from mcp_robot.description.urdf_mistakes import Mistake, require_no_mistake
from mcp_robot.description.xacro_file import read_description
from mcp_robot.description.xml_file import blank_lines_before
from mcp_robot.errors import ConfigError
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.link_tree import SHAPE_SIZES, LinkTree, canonical_number, solids_of
from mcp_robot.model.parts.file_limits import (
    MAX_BYTES_OF_ALL_MESHES,
    MAX_LINKS,
    MAX_MESH_BYTES,
    MAX_SHAPES,
    require_within,
)


def _placeless(key: str, text: str) -> str:
    """Strips the folder from an absolute file name, since xacro's `$(find ...)` writes a package's location there."""
    return Path(text).name if key == "filename" and text.removeprefix("file://").startswith("/") else text


@dataclass(frozen=True)
class Collision:
    """One collision shape of a link. `size` is in a scene object's form, or the scale of a `mesh`."""

    link: str
    origin: Array
    shape: str
    size: tuple[float, ...]
    mesh: Path | None = None


class Urdf(LinkTree):
    """A parsed URDF. A xacro file is expanded with `arguments`. `packages` are searched before the installed ones."""

    def __init__(
        self, path: Path, arguments: Mapping[str, str] | None = None, packages: Packages | None = None
    ) -> None:
        self.path, self.arguments, self.packages = path, arguments or {}, packages or {}
        self.description = read_description(path, self.arguments, self.packages)
        self._root, text, self.is_xacro = self.description.root, self.description.text, self.description.is_xacro
        if self.arguments and not self.is_xacro:
            raise ConfigError(f"{path} is plain URDF, so it takes no arguments")
        require_within(path, len(self._root.findall("link")), MAX_LINKS, "links")
        require_within(path, len(self._root.findall("joint")), MAX_LINKS, "joints")
        # These links have only a visual shape. It is used for collisions, or they would pass through everything.
        self.stand_ins = tuple(
            link.get("name", "")
            for link in self._root.findall("link")
            if link.find("collision") is None and solids_of(link)
        )
        require_within(
            path, sum(len(solids_of(link)) for link in self._root.findall("link")), MAX_SHAPES, "collision shapes"
        )
        try:
            require_no_mistake(text.lstrip())
        except Mistake as mistake:
            where = ", once expanded" if self.is_xacro else f", line {blank_lines_before(text) + mistake.line}"
            raise ConfigError(f"{path}{where}: {mistake}") from None
        self.name = self._root.get("name", "")
        super().__init__(str(path), self._root)

    def remove_shapes(self, links: Collection[str]) -> None:
        for link in (link for link in self._root.findall("link") if link.get("name") in links):
            link[:] = [child for child in link if child.tag not in ("collision", "visual")]
        self.stand_ins = tuple(name for name in self.stand_ins if name not in links)

    @property
    def has_masses(self) -> bool:
        return self._root.find("link/inertial/mass") is not None

    @property
    def mesh_references(self) -> list[str]:
        return [mesh.get("filename", "") for mesh in self._root.findall("link/*/geometry/mesh")]

    @property
    def packages_used(self) -> set[str]:
        named = (package_in(reference) for reference in self.mesh_references)
        return {*self.description.packages_used, *(match[1] for match in named if match)}

    def content(self) -> bytes:
        """Returns a canonical form for hashing. It covers expanded macros and included files, but not formatting."""
        said = [
            (
                element.tag,
                len(element),
                [(key, *map(canonical_number, _placeless(key, text).split())) for key, text in sorted(element.items())],
            )
            for element in self._root.iter()
        ]
        return repr(said).encode()

    def published(self) -> str:
        """Returns the text for robot_description, with absolute mesh paths so that they are found from any folder."""
        root = copy.deepcopy(self._root)
        for mesh in root.findall("link/*/geometry/mesh"):
            with suppress(ConfigError):
                mesh.set("filename", f"file://{locate(mesh.get('filename', ''), self.path, self.packages)}")
        return ElementTree.tostring(root, encoding="unicode")

    def _collision(self, link: str, element: ElementTree.Element) -> Collision:
        shape, place = element.find("geometry/*"), f"a collision of {link}"
        if shape is None or shape.tag not in SHAPE_SIZES:
            raise ConfigError(f"{self.path}: a collision of {link} is not one of: {', '.join(SHAPE_SIZES)}")
        is_mesh, count = shape.tag == "mesh", 3 if shape.tag in ("box", "mesh") else 1
        size = [
            value
            for key in SHAPE_SIZES[shape.tag]
            for value in self._numbers(shape, key, "1 1 1" * is_mesh, count, place)
        ]
        mesh = self._mesh_file(link, shape) if is_mesh else None
        return Collision(link, self._origin(element, place), shape.tag, tuple(size), mesh)

    def _mesh_file(self, link: str, mesh: ElementTree.Element) -> Path:
        try:
            file = locate(mesh.get("filename", ""), self.path, self.packages)
        except ConfigError as error:
            if link not in self.stand_ins:
                raise
            raise ConfigError(
                f"{str(error).rstrip('.')}. {link} has no <collision>, so it needs that mesh, or a <collision>."
            ) from None
        require_within(file, file.stat().st_size, MAX_MESH_BYTES, "bytes", "Simplify the mesh.")
        return file

    def collisions(self) -> list[Collision]:
        links = self._root.findall("link")
        entries = [self._collision(link.get("name", ""), entry) for link in links for entry in solids_of(link)]
        size = sum(entry.mesh.stat().st_size for entry in entries if entry.mesh)
        require_within(self.path, size, MAX_BYTES_OF_ALL_MESHES, "bytes of collision meshes", "Simplify them.")
        return entries

    def collision_meshes(self) -> list[Path]:
        return [entry.mesh for entry in self.collisions() if entry.mesh]

    def resolved(self, geometry: str = "collision") -> ElementTree.Element:
        """Returns a copy with only one kind of geometry, collision or visual, and absolute paths to its meshes."""
        root = copy.deepcopy(self._root)
        for link in root.findall("link"):
            for element in solids_of(link) if geometry == "collision" else ():
                element.tag, element[:] = "collision", [child for child in element if child.tag != "material"]
            for element in link.findall("visual" if geometry == "collision" else "collision"):
                link.remove(element)
            for mesh in link.findall("*/geometry/mesh"):
                mesh.set("filename", str(self._mesh_file(link.get("name", ""), mesh)))
        return root
