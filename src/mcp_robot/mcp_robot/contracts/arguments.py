"""The types of what an agent gives to a tool or a skill."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from mcp_robot.contracts.limits import MAX_MAGNITUDE

Number = Annotated[float, Field(ge=-MAX_MAGNITUDE, le=MAX_MAGNITUDE)]
# Requests are rounded to six places, so anything smaller would become zero.
Positive = Annotated[float, Field(ge=1e-6, le=MAX_MAGNITUDE)]
Text = Annotated[str, Field(min_length=1, max_length=256)]
Point = Annotated[list[Number], Field(min_length=2, max_length=2)]
Vector = Annotated[list[Number], Field(min_length=3, max_length=3)]
Quaternion = Annotated[list[Number], Field(min_length=4, max_length=4)]
Force = Annotated[Positive, Field(description="Newtons on each pad. Default: what the object needs.")]
OrientationTolerance = Annotated[Number, Field(ge=0.0, le=3.2, description="Radians. 3.14: the position alone.")]
Yaw = Annotated[Number, Field(ge=-7.0, le=7.0, description="Radians from x, anticlockwise. Default: keep.")]


class StrictArguments(BaseModel):
    # A misspelt `speed` must not run at the default one, nor the text "NaN" pass for a number.
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, frozen=True, defer_build=True)
