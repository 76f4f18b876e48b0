"""The ABI, and each guard of the sandbox by what it does."""

import gc
import json
import math
import struct
import weakref

import numpy as np
import pytest

from mcp_robot.contracts.limits import MAX_CODE_BYTES
from mcp_robot.contracts.violations import Refusal
from mcp_robot.controllers import abi
from mcp_robot.controllers.sandbox.instance import Crash, Parameters, Sandbox
from tests.support.core import bodies_of
from tests.support.streaming import controller, from_tick, module, setting

STATE = np.arange(34.0)
PROCESS = '(func (export "process") (param i64))'
GET_COPY = '(import "config" "get_copy" (func $copy (param i32 i32) (result i32)))'


def sandbox(code, interface="joint_velocity", parameters=None):
    return Sandbox(bodies_of().group, controller(code, interface, parameters), STATE)


def emit(*expressions):
    return "".join(f"(call $telemetry.emit_metric {expression})" for expression in expressions)


def whole(expression):
    return f"(f64.convert_i32_s {expression})"


def is_nan(expression):
    return whole(f"(f64.ne {expression} {expression})")


def refusal_of(code):
    with pytest.raises(Refusal) as raised:
        sandbox(code)
    return raised.value.violations[0]


def test_code_that_would_keep_the_compiler_busy_for_minutes_is_refused():
    count = 400
    sets = "".join(f"(local.set {n + 1} (call $state.get (i32.const {n})))" for n in range(count))
    uses = emit(*(f"(local.get {n + 1})" for n in range(count)))
    nested = "local.get $tick i64.eqz if " * 800 + sets + "end " * 800
    violation = refusal_of(module(f"(local {'f64 ' * count}) {nested} {uses}"))
    assert violation.code == "too_large" and "to compile" in violation.message


def test_long_code_runs_as_short_code_does():
    box = sandbox(module("nop " * 1000 + emit("(f64.const 7)") + from_tick(1, "\n(unreachable)")))
    assert box.tick(0, STATE).metrics == (7,)
    with pytest.raises(Crash) as raised:
        box.tick(1, STATE)
    assert "line 5 (`(unreachable)" in raised.value.violation().message


def test_a_decimal_comma_is_named_with_its_line():
    message = refusal_of('(module\n(func (export "process") (param i64)\n(drop (f64.const 0,5))))').message
    assert "line 3" in message and "0.5" in message


def test_set_says_what_became_of_a_command_and_commands_reset():
    sets = [(0, 0.5), (1, 99), (2, -99), (7, 1), (-1, 1)]
    body = emit(*(whole(f"(call $command.set (i32.const {index}) (f64.const {value}))") for index, value in sets))
    box = sandbox(module(from_tick(1, "", body)))
    first, second = box.tick(0, STATE), box.tick(1, STATE)
    assert first.metrics == (0, -2, -2, -1, -1) and set(first.causes) == {"range", "bad_index"}
    assert first.commands[:3] == pytest.approx([0.5, 0.95 * 2.175, -0.95 * 2.175])
    assert np.isnan(first.commands[3:]).all() and np.isnan(second.commands).all() and not second.causes


def test_counts_limits_state_and_time():
    body = emit(
        whole("(call $command.count)"),
        whole("(call $state.count)"),
        "(call $command.limit_min (i32.const 0))",
        "(call $command.limit_max (i32.const 5))",
        "(call $state.get (i32.const 33))",
        "(f64.convert_i64_s (call $timing.now_ns))",
        "(f64.convert_i64_s (call $timing.sim_time_ns))",
    )
    metrics = sandbox(module(body), "tool_twist").tick(7, STATE + 1).metrics
    assert metrics == pytest.approx((6, 34, -0.95 * 1.7, 0.95 * 2.61, 34, 7e7, 7e7))


@pytest.mark.parametrize("name", ["command.limit_min", "command.limit_max", "state.get", "config.get"])
def test_a_bad_index_reads_as_nan(name):
    body = emit(*(is_nan(f"(call ${name} (i32.const {index}))") for index in (0, -1, 34, 2**31 - 1, 2**29)))
    assert sandbox(module(body), parameters=[1]).tick(0, STATE).metrics == (0, 1, 1, 1, 1)


def test_metrics_are_capped_and_finite():
    body = emit("(f64.const inf)", *(f"(f64.const {number})" for number in range(20)))
    assert sandbox(module(body)).tick(0, STATE).metrics == tuple(range(abi.METRICS_PER_TICK - 1))


def test_parameters_come_as_numbers_and_as_json_and_can_be_retuned():
    copies = (
        f"(call $copy (i32.const {at}) (i32.const {most}))" for at, most in ((0, 99), (200, 2), (65535, 9), (-1, 9))
    )
    body = emit("(call $config.get (i32.const 1))", whole("(call $config.get_len)"), *map(whole, copies))
    body += emit(whole("(i32.load8_u (i32.const 1))"), whole("(i32.load8_u (i32.const 202))"))
    box = sandbox(module(body, GET_COPY + '(memory (export "memory") 1)'), parameters=[7, 2.5])
    assert box.tick(0, STATE).metrics == (2.5, 8, 8, 2, 0, 0, ord("7"), 0)
    box.tune(Parameters.parse(json.dumps({"gain": 1}).encode()))
    assert box.tick(1, STATE).metrics == (11, 11, 2, 0, 0, ord('"'), 0)


def test_a_dropped_sandbox_is_freed():
    store = weakref.ref(sandbox(module("", GET_COPY + '(memory (export "memory") 1)'))._store)
    gc.collect()
    assert store() is None


@pytest.mark.parametrize(
    ("body", "reason", "cause"),
    [
        ("(loop (br 0))", "out_of_fuel", "fuel"),
        ("(loop (drop (memory.grow (i32.const 1))) (br 0))", "out_of_fuel", "fuel"),
        ("(memory.fill (i32.const 0) (i32.const 1) (i32.const 131072))", "out_of_fuel", "fuel"),
        ("(drop (call $copy (i32.const 0) (i32.const 1)))" * 11, "out_of_fuel", "fuel"),
        ("(call $recurse)", "trap", "call stack exhausted"),
        ("(drop (i32.load (i32.const -4)))", "trap", "out of bounds"),
        ("(drop (i32.div_u (i32.const 1) (i32.const 0)))", "trap", "divide by zero"),
        (setting(2, "(f64.const nan)"), "bad_command", "panda_joint3/velocity"),
        (setting(0, "(f64.const -inf)") + setting(0, 0.0), "bad_command", "panda_joint1/velocity"),
    ],
)
def test_a_bad_tick_is_a_crash_with_its_cause(body, reason, cause):
    box = sandbox(module(from_tick(1, body), GET_COPY + '(memory (export "memory") 2) (func $recurse (call $recurse))'))
    box.tick(0, STATE)
    with pytest.raises(Crash) as raised:
        box.tick(1, STATE)
    violation = raised.value.violation()
    assert (raised.value.reason, violation.code) == (reason, "bad_command" if reason == "bad_command" else "trap")
    assert cause in violation.message and "tick 1" in violation.message


def test_fuel_is_for_one_tick_and_a_trap_names_its_line():
    following = "(local.tee $n (i32.add (local.get $n) (i32.const 1)))"
    count = f"(local $n i32) (loop (br_if 0 (i32.ne (i32.const 9000) {following})))"
    box = sandbox(module(f"{count}\n{from_tick(3, '\n(unreachable)')}"))
    fuel = {box.tick(tick, STATE).fuel for tick in range(3)}
    assert len(fuel) == 1 and abi.FUEL / 2 < fuel.pop() < abi.FUEL
    with pytest.raises(Crash) as raised:
        box.tick(3, STATE)
    assert "line 6 (`(unreachable)" in raised.value.violation().message


def test_memory_and_tables_cannot_grow_past_their_caps():
    pages = abi.MEMORY_BYTES // 65536
    grown = (f"(memory.grow (i32.const {pages - 1}))", "(memory.grow (i32.const 1))")
    body = emit(*map(whole, (*grown, f"(table.grow (ref.null func) (i32.const {abi.TABLE_ELEMENTS}))")))
    assert sandbox(module(body, "(memory 1) (table 1 funcref)")).tick(0, STATE).metrics == (1, -1, -1)


def test_every_nan_has_the_same_bits():
    # x86 would give this one a sign, and ARM would not.
    nan = "(f64.sqrt (f64.neg (call $state.get (i32.const 1))))"
    (high,) = (
        sandbox(module(emit(f"(f64.convert_i64_u (i64.shr_u (i64.reinterpret_f64 {nan}) (i64.const 32)))")))
        .tick(0, STATE)
        .metrics
    )
    assert int(high) == struct.unpack("<II", struct.pack("<d", math.nan))[1] == 0x7FF80000


@pytest.mark.parametrize(
    ("code", "expected", "cause"),
    [
        ("", "compile_error", "at least one module field"),
        ("def process(tick): pass", "compile_error", "line 1"),
        ("(module)", "compile_error", "exports no process"),
        ('(module (func (export "process") (param i32)))', "compile_error", "process is (func (param i32)); expected"),
        ('(module (memory (export "process") 1))', "compile_error", "process is a memory"),
        (
            f'(module (import "wasi_snapshot_preview1" "fd_write" (func)) {PROCESS})',
            "compile_error",
            "no import 'wasi_snapshot_preview1.fd_write'. There are: command.set, command.count",
        ),
        (f'(module (import "command" "memory" (memory 1)) {PROCESS})', "compile_error", "no import"),
        (f'(module (import "command.set" "" (func)) {PROCESS})', "compile_error", "no import"),
        (
            f'(module (import "math" "sin" (func)) {PROCESS})',
            "compile_error",
            "expected (func (param f64) (result f64))",
        ),
        (f"(module {GET_COPY} {PROCESS})", "compile_error", "exported memory"),
        ('(module (;;) binary "\\00asm\\01\\00\\00\\00")', "compile_error", "as text"),
        (f"(module (memory 1) (memory 1) {PROCESS})", "compile_error", "multiple memories"),
        (f"(module (memory 1 1 shared) {PROCESS})", "compile_error", "threads"),
        (f"(module (memory i64 1) {PROCESS})", "compile_error", "memory64"),
        (f"(module (type (array i8)) {PROCESS})", "compile_error", "gc"),
        (
            module("(drop (f32x4.relaxed_min (v128.const i64x2 0 0) (v128.const i64x2 0 0)))"),
            "compile_error",
            "relaxed",
        ),
        (f"(module (memory 65) {PROCESS})", "too_large", "64 pages"),
        (f"(module (table 2000 funcref) {PROCESS})", "too_large", "1024 elements"),
        (f"(module (table 1 funcref) (table 1 funcref) {PROCESS})", "too_large", "one table"),
        (f"(module {PROCESS}) ;;" + "é" * (MAX_CODE_BYTES // 2), "too_large", "bytes"),
        (module("(loop" * 16_000 + ")" * 16_000), "too_large", "16000 loops; the most is 500"),
        (module("loop end " * 501), "too_large", "501 loops"),
        (f"(module (func $spin (loop (br 0))) (start $spin) {PROCESS})", "trap", "its start function"),
        (f'(module (memory 1) (data (i32.const 65536) "x") {PROCESS})', "trap", "out of bounds"),
    ],
    ids=lambda value: value[:30],
)
def test_what_breaks_the_rules_is_refused_with_the_cause(code, expected, cause):
    violation = refusal_of(code)
    assert violation.code == expected and cause in violation.message


@pytest.mark.parametrize(
    ("body", "line", "cause"),
    [
        ("(drop\n(f64.addd (f64.const 1)))", 5, "expected an instruction"),
        ("(nop)\n(call $nothing)", 5, "failed to find name `$nothing`"),
        ("(drop\n(f64.add\n(i32.const 1)\n(f64.const 1)))\n(nop)", 5, "expected f64, found i32"),
        ("i32.const 1 ;; (f64.neg\nnop\n(; é (; ) ;) ;)\nf64.neg\ndrop", 7, "expected f64, found i32"),
        ("(if (i32.const 1)\n(then (nop))\n(else\n(drop (i64.eqz (f64.const 0)))))", 7, "expected i64, found f64"),
        ("(nop)\n(if\n(f64.const 1)\n(then (nop)))", 5, "expected i32, found f64"),
        ("(call $command.set (i32.const 0) (f64.const 1))\n", 5, "values remaining on stack"),
    ],
)
def test_a_compile_error_gives_the_line_and_what_was_expected(body, line, cause):
    message = refusal_of(module(body)).message
    assert f"line {line} " in message and cause in message


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("sin", [*np.linspace(-7, 7, 57), 1e-300, 1860.031, -654321.123]),
        ("cos", [*np.linspace(-7, 7, 57), math.pi / 2, 123456.789]),
        ("exp", [*np.linspace(-30, 30, 61), 1e-9, -700.0, 709.0, -1e9, -math.inf]),
        ("tanh", [*np.linspace(-3, 3, 61), 1e-12, 0.17, 400.0, -math.inf]),
    ],
)
def test_the_functions_agree_with_libm(name, values):
    box = sandbox(module(emit(f"(call $math.{name} (call $state.get (i32.const 0)))")))
    for value in values:
        assert box.tick(0, STATE * 0 + value).metrics == pytest.approx((getattr(math, name)(value),), 4e-15, 1e-300)


def test_atan2_agrees_with_libm_in_every_quadrant():
    box, state = (
        sandbox(module(emit("(call $math.atan2 (call $state.get (i32.const 0)) (call $state.get (i32.const 1)))"))),
        STATE.copy(),
    )
    values = [sign * size for sign in (1, -1) for size in (0.0, 1e-9, 0.3, 1.0, 2.5, 1e200, math.inf)]
    for state[0] in values:
        for state[1] in values:
            assert box.tick(0, state).metrics == pytest.approx((math.atan2(*state[:2]),), 4e-15, 1e-300)


def test_the_functions_never_trap_and_pass_nan_on():
    calls = [f"(call $math.{name} (call $state.get (i32.const 0)))" for name in ("sin", "cos", "exp", "tanh")]
    box = sandbox(module(emit(*map(is_nan, calls), *calls[:2])))
    assert box.tick(0, STATE * math.nan).metrics == (1, 1, 1, 1)
    assert box.tick(0, STATE + math.inf).metrics == (1, 1, 0, 0)
    assert max(map(abs, box.tick(0, STATE + 1e300).metrics[4:])) <= 1.0
