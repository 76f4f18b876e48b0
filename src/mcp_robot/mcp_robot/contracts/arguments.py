"""The types of what an agent gives to a tool or a skill."""

import math
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from mcp_robot.contracts.limits import MAX_MAGNITUDE
from mcp_robot.errors import did_you_mean

_MOST_YAW = 7.0


def _not_in_degrees(yaw: Any) -> Any:
    if isinstance(yaw, int | float) and _MOST_YAW < abs(yaw) <= 360:
        raise ValueError(f"{yaw:g} looks like degrees. In radians that is {math.radians(yaw):.4f}")
    return yaw


Number = Annotated[float, Field(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)]
# Requests are rounded to six places, so anything smaller would become zero.
Positive = Annotated[float, Field(ge=1e-6, le=MAX_MAGNITUDE)]
Text = Annotated[str, Field(min_length=1, max_length=256)]
Point = Annotated[list[Number], Field(min_length=2, max_length=2)]
Vector = Annotated[list[Number], Field(min_length=3, max_length=3)]
Quaternion = Annotated[list[Number], Field(min_length=4, max_length=4)]
Force = Annotated[Positive, Field(description="Newtons on each pad. Default: what the object needs.")]
OrientationTolerance = Annotated[Number, Field(ge=0.0, le=3.2, description="Radians. 3.14: the position alone.")]
Yaw = Annotated[
    Number,
    Field(ge=-_MOST_YAW, le=_MOST_YAW, description="Radians from x, anticlockwise. Default: keep."),
    BeforeValidator(_not_in_degrees),
]


class StrictArguments(BaseModel):
    # A misspelt `speed` must not run at the default one, nor the text "NaN" pass for a number.
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _without_misspelt_keys(cls, given: Any) -> Any:
        for key in given if isinstance(given, dict) else ():
            if key not in cls.model_fields and (meant := did_you_mean(str(key)[:64], cls.model_fields.keys() - given)):
                raise ValueError(f"{key!r:.64} is not an argument.{meant}")
        return given
