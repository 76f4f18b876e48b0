"""The entries of a recording: every input of a control loop, with checksums of what it made of each reading."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from pydantic import ConfigDict, Field

from mcp_robot.contracts.base import Contract, Floats
from mcp_robot.contracts.control import StopReason
from mcp_robot.contracts.world import Snapshot, VehicleState
from mcp_robot.model.reading import Reading

# A tick has a checksum for each stage: what the controller is shown, what it asks for, and what is sent.
STAGES = ("world", "sandbox", "filter")


class _Stored(Contract):
    """What a robot does not measure is NaN."""

    model_config = ConfigDict(allow_inf_nan=True, ser_json_inf_nan="constants")


class Sensed(_Stored):
    """A Reading, as it is stored."""

    stamp_ns: int
    positions: Floats
    velocities: Floats
    gripper_width: float
    gripper_speed: float
    grip_force: float | None
    wrench: Floats | None
    wrench_frame: str
    efforts: Floats | None
    vehicle: VehicleState | None = None
    posture: dict[str, float] = Field(default_factory=dict)

    @classmethod
    def of(cls, reading: Reading) -> "Sensed":
        fields: dict[str, Any] = {
            k: tuple(v.tolist()) if isinstance(v, np.ndarray) else v for k, v in vars(reading).items()
        }
        return cls.model_construct(**fields)

    def reading(self) -> Reading:
        fields: dict[str, Any] = {k: np.array(v) if isinstance(v, tuple) else v for k, v in vars(self).items()}
        return Reading(**fields)


class Deployed(_Stored):
    """`state` is what its start function saw. The journal has the code."""

    kind: Literal["deployed"] = "deployed"
    key: str
    state: Floats


class Began(_Stored):
    kind: Literal["began"] = "began"
    format: Literal[1] = 1
    deployed: Deployed
    snapshot: Snapshot
    reading: Sensed


class Seen(_Stored):
    kind: Literal["seen"] = "seen"
    snapshot: Snapshot


class ParametersSet(_Stored):
    kind: Literal["retuned"] = "retuned"
    parameters: bytes


class Ticked(_Stored):
    """`ended` is why the controller had stopped before this tick. There is a checksum for each stage."""

    kind: Literal["ticked"] = "ticked"
    reading: Sensed | None
    ended: StopReason | None
    checksums: tuple[int, int, int]


class Ended(_Stored):
    kind: Literal["ended"] = "ended"


type Entry = Began | Deployed | Seen | ParametersSet | Ticked | Ended
# A Note takes a function that makes an entry, and may call it later and on another thread.
type Note = Callable[[Callable[[], Entry]], None]
