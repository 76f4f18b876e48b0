"""A profile's cameras, and the marker that calibrates one."""

from typing import Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat, PositiveInt, model_validator

from mcp_robot.contracts.base import Contract, Vector
from mcp_robot.contracts.perception import Lens
from mcp_robot.contracts.world import IDENTITY, UnitQuaternion
from mcp_robot.model.geometry.deterministic_math import cos, norms, sin
from mcp_robot.model.parts.file_limits import MAX_PICTURE_SIDE
from mcp_robot.model.parts.ros_names import RosName
from mcp_robot.model.parts.units import metres, radians

_Side = Annotated[PositiveInt, Field(le=MAX_PICTURE_SIDE)]
_COEFFICIENTS = {"plumb_bob": (4, 5), "rational_polynomial": (8, 12, 14), "equidistant": (4,)}


def require_whole(lens: Lens) -> Lens:
    if lens.distortion and len(lens.distortion) not in (counts := _COEFFICIENTS[lens.model]):
        allowed = " or ".join(map(str, counts))
        raise ValueError(f"{lens.model} distortion has {allowed} coefficients, not {len(lens.distortion)}")
    return lens


def is_compressed(topic: str) -> bool:
    """Returns whether a topic carries compressed images, by image_transport's naming convention."""
    return topic.endswith(("/compressed", "/compressedDepth"))


class Camera(Contract):
    """Its pose is that of the optical frame, with x to the right of the picture, y down and z ahead."""

    kind: Literal["camera"] = Field(description="A profile may have several.")
    name: str = Field(description="For tools and datasets.")
    topic: RosName = Field(description="The topic of the colour picture.")
    depth_topic: RosName | None = Field(default=None, description="The topic of depth that is aligned to the colour.")
    info_topic: RosName | None = Field(default=None, description="The topic of its `CameraInfo`.")
    link: str | None = Field(default=None, description="That carries it, if not the base.")
    position: Annotated[Vector, metres()] = Field(description="In that link.")
    look_at: Annotated[Vector | None, metres()] = Field(default=None, description="A point in the picture's middle.")
    orientation: UnitQuaternion | None = Field(default=None, description="In place of `look_at`.")
    resolution: tuple[_Side, _Side] = Field(description="Width and height.")
    field_of_view: Annotated[PositiveFloat | None, radians(3.0)] = Field(
        default=None, description="Vertical. For the twin, and for a camera whose lens is not known."
    )
    intrinsics: Lens | None = Field(default=None, description="Replaces any `CameraInfo`.")
    accuracy: Annotated[PositiveFloat, metres(0.1)] = Field(
        default=0.005, description="How far its calibration may misplace a point."
    )
    depth_noise: Annotated[float, metres(0.1)] = Field(
        default=0.002, ge=0.0, description="The standard deviation at 1 m, which grows with the square of the depth."
    )
    max_age: PositiveFloat = Field(default=120.0, description="Seconds for which `locate` takes a picture.")

    @model_validator(mode="after")
    def _is_determined(self) -> Self:
        if (self.look_at is None) == (self.orientation is None):
            raise ValueError("give either look_at or orientation")
        if self.look_at == self.position:
            raise ValueError("look_at is the camera's own position")
        if self.intrinsics:
            require_whole(self.intrinsics)
        elif self.field_of_view is None:
            raise ValueError("give intrinsics, or at least a rough field_of_view")
        return self

    @property
    def lens(self) -> Lens:
        """The profile's intrinsics, or else an ideal pinhole model with its field of view."""
        if self.intrinsics:
            return self.intrinsics
        width, height = self.resolution
        half = (self.field_of_view or 0.0) / 2
        focal = height / 2 * cos(half) / sin(half)
        return Lens(fx=focal, fy=focal, cx=(width - 1) / 2, cy=(height - 1) / 2)

    def axes_towards(self, target: Vector) -> NDArray[np.float64]:
        """Returns the rotation (3, 3) of an optical frame that looks at `target`, upright in the camera's link.

        If it looks straight down, the link's x axis points to the top of the picture.
        """
        ahead = np.subtract(target, self.position)
        right = np.cross(ahead, (0.0, 0.0, 1.0)) if ahead[:2].any() else np.array([0.0, -1.0, 0.0])
        axes = np.column_stack([right, np.cross(ahead, right), ahead])
        return np.asarray(axes / norms(axes.T))


class Marker(Contract):
    """A square card on the robot. Its frame is at its middle, with z out of the printed side and y to its top."""

    kind: Literal["marker"] = Field(description="A profile has at most one.")
    link: str | None = Field(default=None, description="That carries it, if not the tool's frame.")
    position: Annotated[Vector, metres(2.0)] = Field(description="Roughly, in that link.")
    orientation: UnitQuaternion = Field(default=IDENTITY, description="Roughly, in that link.")
    size: Annotated[float, metres(0.5)] = Field(
        ge=0.02, description="The side of the black pattern, without its white border."
    )

    @property
    def card(self) -> Vector:
        return 1.2 * self.size, 1.2 * self.size, 0.002
