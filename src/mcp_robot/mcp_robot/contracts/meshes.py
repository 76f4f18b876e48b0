"""A mesh's shape as convex pieces. It travels with its object, so no tier opens a file."""

import base64
import struct
from functools import lru_cache
from typing import Annotated

from pydantic import AfterValidator, Field

from mcp_robot.contracts.base import Contract, Floats, Vector
from mcp_robot.contracts.limits import MAX_PIECES

# A polytope's corners are whole multiples of this many metres.
GRID = 1e-6


def unpacked(polytope: str) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Returns the corners' coordinates in steps of GRID, and the indices of the triangles' corners."""
    data = base64.b64decode(polytope, validate=True)
    corners = int.from_bytes(data[:2], "little")
    indices, rest = divmod(len(data) - 2 - 12 * corners, 2)
    if not corners or indices < 0 or indices % 3 or rest:
        raise ValueError("a polytope has a count of corners, the corners, and then its triangles")
    numbers = struct.unpack_from(f"<{3 * corners}i{indices}H", data, 2)
    if max(numbers[3 * corners :], default=0) >= corners:
        raise ValueError("a triangle names a corner that is not there")
    return numbers[: 3 * corners], numbers[3 * corners :]


def packed(coordinates: list[int], indices: list[int]) -> str:
    layout = f"<H{len(coordinates)}i{len(indices)}H"
    return base64.b64encode(struct.pack(layout, len(coordinates) // 3, *coordinates, *indices)).decode()


@lru_cache(maxsize=4096)
def _well_formed(polytope: str) -> str:
    unpacked(polytope)
    return polytope


# A convex polytope as text, which is hashed, compared and stored far faster than thousands of numbers.
Packed = Annotated[str, AfterValidator(_well_formed)]


class Mesh(Contract):
    """All is in the object's frame, which is at its centre of mass and has the axes of the mesh's file.

    `pieces` together contain the surface, and `hull` contains them all. `origin` is the origin of the file, and
    `inertia` the tensor (3, 3) for one kilogram. A `cavity` is what it holds of water while `up` points upwards.
    """

    pieces: tuple[Packed, ...] = Field(min_length=1, max_length=MAX_PIECES)
    hull: Packed
    inertia: Floats = Field(min_length=9, max_length=9)
    origin: Vector = (0.0, 0.0, 0.0)
    cavity: Packed | None = None
    up: Vector = (0.0, 0.0, 1.0)
