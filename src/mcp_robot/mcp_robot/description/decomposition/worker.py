"""The process that reads a mesh and decomposes it. Both libraries are large, and CoACD can crash or take minutes."""

import io
from typing import Any

import numpy as np
import trimesh

from mcp_robot.contracts.limits import MAX_PIECES
from mcp_robot.contracts.meshes import Mesh
from mcp_robot.description.decomposition.cavity import cavity_of
from mcp_robot.description.decomposition.pieces import FINENESS, convex_pieces, mass_properties, small_triangles
from mcp_robot.description.decomposition.polytope_fitting import around, hull_as_text, widest_faces
from mcp_robot.model.geometry.transforms import vector
from mcp_robot.runtime.worker_process import serve

_FACES_OF_A_PIECE, _FACES_OF_THE_WHOLE = 48, 160
# Each piece may have more faces, the fewer there are.
_FACES_OF_ALL_PIECES = 1500


class Decomposer:
    """`read` comes first."""

    def read(self, data: bytes, kind: str, scale: tuple[float, float, float]) -> tuple[int, float]:
        """Returns the number of a file's triangles, and its longest side in metres. That is NaN if any number is."""
        try:
            scene: Any = trimesh.load_scene(io.BytesIO(data), kind, process=False, skip_materials=True)
        except ModuleNotFoundError:
            # trimesh would now guess at an encoding, with a library that is not installed.
            raise ValueError("it is cut short, or it is text that is not in UTF-8") from None
        # Of these formats, only COLLADA says what its unit is.
        scene = scene.convert_units("meters") if kind == "dae" and scene.units and not scene.is_empty else scene
        parts = [part.triangles for part in scene.dump() if isinstance(part, trimesh.Trimesh)]
        triangles = np.vstack([np.empty((0, 3, 3)), *parts])
        self._triangles = triangles * scale
        return len(triangles), float(np.ptp(self._triangles.reshape(-1, 3), axis=0).max()) if len(triangles) else 0.0

    def _mesh(self) -> Any:
        mesh = trimesh.Trimesh(corners := self._triangles.reshape(-1, 3), np.arange(len(corners)).reshape(-1, 3))
        # A mirrored or carelessly exported mesh is inside out.
        if mesh.is_watertight and mesh.volume < 0.0:
            mesh.invert()
        return mesh

    def as_object(self) -> str:
        """Returns a Mesh as JSON."""
        mesh = self._mesh()
        pieces = convex_pieces(mesh, MAX_PIECES)
        centre, inertia = mass_properties(mesh, pieces)
        centre = centre.round(6)
        # With the faces that the whole can stand on, no piece sticks out beyond one of them.
        faces, most = widest_faces(np.vstack(pieces), 6), max(_FACES_OF_A_PIECE, _FACES_OF_ALL_PIECES // len(pieces))
        pieces = [around(piece - centre, min(most, _FACES_OF_THE_WHOLE), faces) for piece in pieces]
        spacing = FINENESS * mesh.extents.max()
        water = cavity_of(small_triangles(mesh.triangles, spacing).reshape(-1, 3) - centre, spacing)
        return Mesh(
            pieces=tuple(sorted(map(hull_as_text, pieces))),
            hull=hull_as_text(around(np.vstack(pieces), _FACES_OF_THE_WHOLE, faces) if pieces[1:] else pieces[0]),
            inertia=tuple(inertia.round(9).ravel().tolist()),
            origin=vector(-centre + 0.0),
            cavity=water and hull_as_text(around(water[0], _FACES_OF_A_PIECE)),
            up=vector(water[1]) if water else (0.0, 0.0, 1.0),
        ).model_dump_json()


if __name__ == "__main__":
    serve(Decomposer)
