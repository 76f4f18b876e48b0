"""The trusted module that serves a controller's imports. A call into Python would take 40 µs each time.

Python and this module talk through its memory. A controller is linked to its functions only.
"""

import numpy as np

from mcp_robot.contracts.control import PERIOD_NS
from mcp_robot.contracts.limits import MAX_PARAMETER_BYTES
from mcp_robot.controllers.abi import METRICS_PER_TICK
from mcp_robot.controllers.sandbox.elementary import FUNCTIONS

NAME = "mcp_robot_host"
_MOST_CHANNELS = 1024
# These are the bits of `flags`.
CLAMPED, BAD_INDEX, NOT_FINITE, ESTOP = 1, 2, 4, 8

LAYOUT = np.dtype(
    [
        ("now_ns", "<i8"),
        ("flags", "<i4"),
        ("not_finite_channel", "<i4"),
        ("commands_count", "<i4"),
        ("states_count", "<i4"),
        ("numbers_count", "<i4"),
        ("metrics_count", "<i4"),
        ("json_length", "<i4"),
        ("metrics", "<f8", METRICS_PER_TICK),
        ("commands", "<f8", _MOST_CHANNELS),
        ("lower", "<f8", _MOST_CHANNELS),
        ("upper", "<f8", _MOST_CHANNELS),
        ("states", "<f8", _MOST_CHANNELS),
        # A number in a JSON list takes at least two bytes.
        ("numbers", "<f8", MAX_PARAMETER_BYTES // 2),
    ],
    align=True,
)


def _address(field: str) -> str:
    assert LAYOUT.fields is not None
    return f"(i32.const {LAYOUT.fields[field][1]})"


def _entry(array: str) -> str:
    return f"(i32.add {_address(array)} (i32.shl (local.get $index) (i32.const 3)))"


def _is_below(count: str) -> str:
    # The comparison is unsigned, so that a negative index counts as a very large one.
    return f"(i32.lt_u (local.get $index) (i32.load {_address(count)}))"


def _getter(export: str, array: str, count: str) -> str:
    return f"""(func (export "{export}") (param $index i32) (result f64)
  (if (result f64) {_is_below(count)} (then (f64.load {_entry(array)})) (else (f64.const nan))))"""


WAT = f"""(module ${NAME}
(memory (export "memory") {-(-LAYOUT.itemsize // 65536)})

(func $flag (param $bit i32) (i32.store {_address("flags")} (i32.or (i32.load {_address("flags")}) (local.get $bit))))

(func (export "command.set") (param $index i32) (param $value f64) (result i32) (local $kept f64)
  (if (i32.eqz {_is_below("commands_count")})
    (then (call $flag (i32.const {BAD_INDEX})) (return (i32.const -1))))
  (if (i32.eqz (f64.lt (f64.abs (local.get $value)) (f64.const inf)))
    (then (call $flag (i32.const {NOT_FINITE}))
          (i32.store {_address("not_finite_channel")} (local.get $index))
          (return (i32.const -1))))
  (local.set $kept (f64.max (f64.load {_entry("lower")}) (f64.min (f64.load {_entry("upper")}) (local.get $value))))
  (f64.store {_entry("commands")} (local.get $kept))
  (if (f64.ne (local.get $kept) (local.get $value))
    (then (call $flag (i32.const {CLAMPED})) (return (i32.const -2))))
  (i32.const 0))

{_getter("command.limit_min", "lower", "commands_count")}
{_getter("command.limit_max", "upper", "commands_count")}
{_getter("state.get", "states", "states_count")}
{_getter("config.get", "numbers", "numbers_count")}
(func (export "command.count") (result i32) (i32.load {_address("commands_count")}))
(func (export "state.count") (result i32) (i32.load {_address("states_count")}))
(func (export "config.get_len") (result i32) (i32.load {_address("json_length")}))
(func (export "timing.now_ns") (export "timing.sim_time_ns") (result i64) (i64.load {_address("now_ns")}))
(func (export "safety.request_estop") (call $flag (i32.const {ESTOP})))

(func (export "telemetry.emit_metric") (param $value f64) (local $index i32)
  (local.set $index (i32.load {_address("metrics_count")}))
  (if (i32.lt_u (local.get $index) (i32.const {METRICS_PER_TICK}))
    (then (f64.store {_entry("metrics")} (local.get $value))
          (i32.store {_address("metrics_count")} (i32.add (local.get $index) (i32.const 1))))))
{FUNCTIONS})
"""

# This module calls the controller with its tick number. Passing that from Python would take longer than most ticks.
CALLER_WAT = f"""(module ${NAME}
(import "" "" (func $now_ns (result i64)))
(import "" "" (func $process (param i64)))
(func (export "tick") (call $process (i64.div_u (call $now_ns) (i64.const {PERIOD_NS})))))
"""
# That call costs this much fuel, which is not charged to the controller.
CALLER_FUEL = 8
