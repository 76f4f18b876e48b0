"""What a controller may import and use. The sandbox enforces this, and the guide is written from it."""

from dataclasses import dataclass

# A tick has this much fuel. One unit pays for about one instruction, or one byte that is copied.
FUEL = 100_000
MEMORY_BYTES = 4 * 2**20
TABLE_ELEMENTS = 1024
STACK_BYTES = 256 * 2**10
METRICS_PER_TICK = 8
# config.get_copy is the only import that calls Python, which takes as long as this much fuel does.
GET_COPY_FUEL = 10_000


@dataclass(frozen=True)
class Import:
    module: str
    name: str
    parameters: tuple[str, ...]
    result: str | None
    meaning: str

    @property
    def path(self) -> str:
        return f"{self.module}.{self.name}"

    @property
    def signature(self) -> str:
        return signature(self.parameters, (self.result,) if self.result else ())


def signature(parameters: tuple[str, ...], results: tuple[str, ...]) -> str:
    """Returns a function's type as it is written in WAT."""
    parts = [f"({word} {' '.join(types)})" for word, types in (("param", parameters), ("result", results)) if types]
    return " ".join(["(func", *parts]) + ")"


IMPORTS = (
    Import("command", "set", ("i32", "f64"), "i32", "0 accepted, -1 bad index or not finite, -2 clamped to the range"),
    Import("command", "count", (), "i32", "The number of command channels"),
    Import("command", "limit_min", ("i32",), "f64", "NaN for a bad index"),
    Import("command", "limit_max", ("i32",), "f64", "NaN for a bad index"),
    Import("state", "get", ("i32",), "f64", "NaN for a bad index, or for what the robot does not measure"),
    Import("state", "count", (), "i32", "The number of state channels"),
    Import("math", "sin", ("f64",), "f64", ""),
    Import("math", "cos", ("f64",), "f64", ""),
    Import("math", "atan2", ("f64", "f64"), "f64", "Of y and x"),
    Import("math", "exp", ("f64",), "f64", ""),
    Import("math", "tanh", ("f64",), "f64", ""),
    Import("timing", "now_ns", (), "i64", "The tick times the period"),
    Import("timing", "sim_time_ns", (), "i64", "The same"),
    Import("safety", "request_estop", (), None, "Latches the emergency stop when the tick returns"),
    Import("telemetry", "emit_metric", ("f64",), None, f"The first {METRICS_PER_TICK} of a tick appear in the trace"),
    Import("config", "get", ("i32",), "f64", "An entry of `parameters`, if that is a list of numbers; otherwise NaN"),
    Import("config", "get_len", (), "i32", "The length of `parameters` as JSON"),
    Import(
        "config",
        "get_copy",
        ("i32", "i32"),
        "i32",
        f"Copies up to so many bytes of that JSON to an address in the exported `memory`, and returns how many. "
        f"Costs {GET_COPY_FUEL:,} fuel.",
    ),
)
