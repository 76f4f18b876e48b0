"""The same inputs give the same bytes: hashing, planning time and random numbers."""

import hashlib
import json
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from pydantic import BaseModel


@dataclass(frozen=True)
class DeterminismConfig:
    seed: int = 0
    places: int = 6


@cache
def _defaults(model: type[BaseModel]) -> dict[str, Any]:
    fields = model.model_fields.items()
    return {name: field.get_default(call_default_factory=True) for name, field in fields if not field.is_required()}


class StableHasher:
    """SHA-256 over sorted keys and rounded floats. A field at its default is left out, so a new one changes no hash."""

    def __init__(self, config: DeterminismConfig | None = None) -> None:
        self._places = (config or DeterminismConfig()).places

    def rounded(self, value: Any, keeps_defaults: bool = True) -> Any:
        """Plain data with every float on the hasher's grid. Sets are refused, as they have no order."""
        if isinstance(value, float):
            # Adding zero turns -0.0 into 0.0.
            return round(float(value), self._places) + 0.0
        if value is None or isinstance(value, str | int):
            return value
        if isinstance(value, tuple | list):
            return tuple(self.rounded(item, keeps_defaults) for item in value)
        if isinstance(value, dict):
            return {key: self.rounded(item, keeps_defaults) for key, item in value.items()}
        if isinstance(value, BaseModel):
            fields = self.rounded(value.__dict__, keeps_defaults)
            for name, default in () if keeps_defaults else _defaults(type(value)).items():
                if fields[name] == self.rounded(default, keeps_defaults):
                    del fields[name]
            return fields
        if isinstance(value, np.ndarray | np.generic):
            return self.rounded(value.tolist())
        raise TypeError(f"a {type(value).__name__} has no stable hash")

    def hash(self, value: Any) -> str:
        plain = self.rounded(value, keeps_defaults=False)
        text = json.dumps(plain, sort_keys=True, separators=(",", ":"), allow_nan=False)
        return hashlib.sha256(text.encode()).hexdigest()


@dataclass(frozen=True)
class FrozenClock:
    """Time that stands still at a sensor's stamp. Only a simulation step yields a later one."""

    now_ns: int = 0

    def now(self) -> float:
        return self.now_ns / 1e9

    def advanced(self, duration_ns: int) -> "FrozenClock":
        if duration_ns < 0:
            raise ValueError("time cannot run backwards")
        return FrozenClock(self.now_ns + duration_ns)


class DeterministicRNG:
    """Random numbers that depend on the request and the tier, never on what ran before."""

    def __init__(self, config: DeterminismConfig | None = None) -> None:
        self._seed = (config or DeterminismConfig()).seed

    def generator(self, request_key: str, tier: str) -> np.random.Generator:
        return np.random.default_rng(int(StableHasher().hash((self._seed, request_key, tier)), 16))
