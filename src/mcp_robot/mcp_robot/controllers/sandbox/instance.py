"""One running copy of a controller."""

import json
import math
import weakref
from dataclasses import dataclass
from functools import cache

import numpy as np
import wasmtime

from mcp_robot.contracts.control import PERIOD, PERIOD_NS, Controller, StopReason
from mcp_robot.contracts.limits import MAX_PARAMETER_BYTES, require_at_most
from mcp_robot.contracts.violations import Refusal, Violation, refusal
from mcp_robot.controllers import abi
from mcp_robot.controllers.channels import command_channels, state_channels
from mcp_robot.controllers.sandbox import host, source
from mcp_robot.controllers.sandbox.compiler import compile_controller, last_cause
from mcp_robot.controllers.sandbox.engine import engine
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.group import Group


@dataclass(frozen=True)
class Output:
    """The result of one tick. `commands` is NaN for each channel that was not set. `causes` names any clamping."""

    commands: Array
    causes: tuple[str, ...]
    metrics: tuple[float, ...]
    fuel: int
    wants_estop: bool


class Crash(Exception):
    """Raised when a tick fails. Finding the source line is too slow for a control loop, so `violation` does that."""

    def __init__(self, reason: StopReason, what: str, tick: int | None, code: str, offset: int | None = None) -> None:
        super().__init__(what)
        self.reason, self._tick, self._code, self._offset = reason, tick, code, offset

    def violation(self) -> Violation:
        line = None if self._offset is None else source.line_of(self._code, self._offset)
        when = "its start function" if self._tick is None else f"tick {self._tick}"
        where = f", in {source.quote(self._code, line)}" if line else ""
        return Violation(
            code="bad_command" if self.reason == "bad_command" else "trap",
            message=f"The controller failed in {when}{where}: {self}.",
            time=(self._tick or 0) * PERIOD,
        )


@dataclass(frozen=True)
class Parameters:
    """A controller's JSON parameters, parsed ahead of time so that applying them costs a tick nothing."""

    text: bytes
    numbers: Array

    @classmethod
    def parse(cls, text: bytes) -> "Parameters":
        require_at_most("The JSON of the parameters", len(text), MAX_PARAMETER_BYTES, "bytes")
        try:
            value = json.loads(text or b"null", parse_int=float)
        except (ValueError, RecursionError) as error:
            raise refusal("malformed", f"The parameters are not JSON: {error}") from None
        entries = value if isinstance(value, list) else []
        return cls(text, np.array([entry if isinstance(entry, float) else math.nan for entry in entries]))


@cache
def _trusted(wat: str) -> wasmtime.Module:
    return wasmtime.Module(engine(), wat)


class Sandbox:
    """A controller's WebAssembly instance.

    The constructor compiles the code and runs its start function, which sees `state`. Either step may raise a Refusal.
    """

    def __init__(self, group: Group, controller: Controller, state: Array) -> None:
        self._code, module = controller.code, compile_controller(controller.code)
        self._store = store = wasmtime.Store(engine())
        store.set_limits(memory_size=abi.MEMORY_BYTES, table_elements=abi.TABLE_ELEMENTS, tables=1, memories=2)
        store.set_fuel(abi.FUEL)
        served = wasmtime.Instance(store, _trusted(host.WAT), []).exports(store)
        memory = served["memory"]
        assert isinstance(memory, wasmtime.Memory)
        # The host's memory never grows, so this view stays valid.
        record = np.frombuffer(memory.get_buffer_ptr(store), host.LAYOUT, 1)
        self._shared = shared = record[0]
        # The fields that each tick uses are kept as memoryviews, which are quicker to access.
        self._now_ns, self._flags, self._metrics_count, self._metrics = (
            memoryview(record[name].reshape(-1)) for name in ("now_ns", "flags", "metrics_count", "metrics")
        )
        self._channels = channels = command_channels(group, controller.interface)
        shared["commands_count"], shared["states_count"] = len(channels), len(state_channels(group))
        shared["lower"][: len(channels)] = [channel.lower for channel in channels]
        shared["upper"][: len(channels)] = [channel.upper for channel in channels]
        self._commands, self._states = shared["commands"][: len(channels)], shared["states"][: len(state)]
        self._states[:] = state
        self._json = text = bytearray()
        self.tune(Parameters.parse(controller.parameters))

        # wasmtime keeps the callback until the store is freed, so the callback must not keep the store alive.
        fuelled = weakref.proxy(store)

        def get_copy(caller: wasmtime.Caller, address: int, most: int) -> int:
            fuelled.set_fuel(max(fuelled.get_fuel() - abi.GET_COPY_FUEL, 0))
            return _copy_out(caller, text, address, most)

        i32 = wasmtime.ValType.i32()
        copier = wasmtime.Func(store, wasmtime.FuncType([i32, i32], [i32]), get_copy, access_caller=True)
        paths = [f"{wanted.module}.{wanted.name}" for wanted in module.imports]
        try:
            guest = wasmtime.Instance(store, module, [copier if p == "config.get_copy" else served[p] for p in paths])
        except wasmtime.Trap as trap:
            raise Refusal([self._crash(trap, None).violation()]) from None
        except wasmtime.WasmtimeError as error:
            limits = f"one memory of {abi.MEMORY_BYTES // 65536} pages and one table of {abi.TABLE_ELEMENTS} elements"
            raise refusal("too_large", f"The module is refused: {last_cause(error)}. It may have {limits}.") from None
        called = [served["timing.now_ns"], guest.exports(store)["process"]]
        process = wasmtime.Instance(store, _trusted(host.CALLER_WAT), called).exports(store)["tick"]
        assert isinstance(process, wasmtime.Func)
        self._process = process

    def tune(self, parameters: Parameters) -> None:
        shared, self._json[:] = self._shared, parameters.text
        shared["json_length"], shared["numbers_count"] = len(parameters.text), len(parameters.numbers)
        shared["numbers"][: len(parameters.numbers)] = parameters.numbers

    def tick(self, tick: int, state: Array) -> Output:
        """Runs one tick on the `state` vector. It may raise a Crash, after which it must not be called again."""
        shared, store = self._shared, self._store
        self._states[:], self._commands[:] = state, np.nan
        self._now_ns[0], self._metrics_count[0] = tick * PERIOD_NS, 0
        self._flags[0] &= host.ESTOP
        store.set_fuel(abi.FUEL + host.CALLER_FUEL)
        try:
            self._process(store)
        except wasmtime.Trap as trap:
            raise self._crash(trap, tick) from None
        flags, fuel_left = self._flags[0], store.get_fuel()
        # Fuel is checked only at calls and loops, so one large copy can overdraw it unnoticed.
        if not fuel_left:
            raise self._out_of_fuel(tick, None)
        if flags & host.NOT_FINITE:
            index = int(shared["not_finite_channel"])
            what = f"it set command {index} ({self._channels[index].name}) to NaN or infinity"
            raise Crash("bad_command", what, tick, self._code)
        return Output(
            commands=self._commands.copy(),
            causes=tuple(name for bit, name in ((host.CLAMPED, "range"), (host.BAD_INDEX, "bad_index")) if flags & bit),
            metrics=tuple(filter(math.isfinite, self._metrics[: self._metrics_count[0]])),
            fuel=abi.FUEL - fuel_left,
            wants_estop=self.wants_estop,
        )

    @property
    def wants_estop(self) -> bool:
        """True if the controller has asked for an emergency stop, even if it crashed later in the same tick."""
        return bool(self._flags[0] & host.ESTOP)

    def _out_of_fuel(self, tick: int | None, offset: int | None) -> Crash:
        what = f"it ran out of fuel, of which there is {abi.FUEL:,} (about one for each instruction)"
        return Crash("out_of_fuel", what, tick, self._code, offset)

    def _crash(self, trap: wasmtime.Trap, tick: int | None) -> Crash:
        offsets = [frame.module_offset for frame in trap.frames if frame.module_name != host.NAME]
        offset = next((offset for offset in offsets if 0 < offset < 2**32), None)
        if trap.trap_code == wasmtime.TrapCode.OUT_OF_FUEL:
            return self._out_of_fuel(tick, offset)
        return Crash("trap", last_cause(trap), tick, self._code, offset)


def _copy_out(caller: wasmtime.Caller, text: bytearray, address: int, most: int) -> int:
    memory, address, length = caller["memory"], address % 2**32, min(len(text), most % 2**32)
    assert isinstance(memory, wasmtime.Memory)
    if not length or address + length > memory.data_len(caller):
        return 0
    memory.write(caller, text[:length], address)
    return length
