"""The base of every contract."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict

Floats = tuple[float, ...]
Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]
# A vehicle's twist is its forward, leftward and upward velocity, and its yaw rate.
Twist = tuple[float, float, float, float]


class Contract(BaseModel):
    """Immutable, with no coercion, no unknown fields and no NaN or infinity."""

    # Each node uses a few contracts; building validators on first use shortens start-up.
    model_config = ConfigDict(frozen=True, strict=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    def but(self, **changes: Any) -> Self:
        """Returns a validated copy with some fields changed."""
        return type(self)(**{**self.__dict__, **changes})
