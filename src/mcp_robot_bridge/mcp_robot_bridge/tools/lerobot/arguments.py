"""The argument types that LeRobot's tools share."""

from typing import Annotated, Any, ClassVar

from pydantic import Field

from mcp_robot_bridge.tool import Arguments

Timeout = Annotated[float, Field(ge=1, le=604_800, description="Seconds, after which it is ended.")]
UseUv = Annotated[bool, Field(description="Ignored: the environment's own Python is used.")]
Options = Annotated[dict[str, Any] | None, Field(description='Nested or dotted, as {"policy": {"type": "act"}}.')]
Variables = Annotated[dict[str, str] | None, Field(description="Harmless ones only, such as CUDA_VISIBLE_DEVICES.")]


class LeRobotArguments(Arguments):
    takes_null: ClassVar[bool] = True
