"""Implements sin, cos, atan2, exp and tanh in WebAssembly, which unlike libm is the same on every machine.

Each reduces its argument to a small range and sums a Taylor series there, to about 1e-15.
"""

import math
from fractions import Fraction

_HALF_PI = Fraction("1.5707963267948966192313216916397514420985846996875529")
_LOG_TWO = Fraction("0.6931471805599453094172321214581765680755001343602553")


def _number(value: float) -> str:
    return f"(f64.const {float(value).hex()})"


def _series(variable: str, coefficients: list[float]) -> str:
    text = _number(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        text = f"(f64.add {_number(coefficient)} (f64.mul (local.get {variable}) {text}))"
    return text


def _remainder(constant: Fraction) -> str:
    """Returns WAT for $x - $k * constant. The constant is split into parts so short that $k times each is exact."""
    text = "(local.get $x)"
    for bits in (26, 52, 110):
        part = float(Fraction(round(constant * 2**bits), 2**bits))
        text, constant = f"(f64.sub {text} (f64.mul (local.get $k) {_number(part)}))", constant - Fraction(part)
    return text


def _power_of_two(exponent: str) -> str:
    return f"(f64.reinterpret_i64 (i64.shl (i64.add (i64.trunc_sat_f64_s {exponent}) (i64.const 1023)) (i64.const 52)))"


_SINE = [(-1) ** n / math.factorial(2 * n + 1) for n in range(9)]
_COSINE = [(-1) ** n / math.factorial(2 * n) for n in range(10)]
_EXP_LESS_ONE = [1 / math.factorial(n + 1) for n in range(14)]
_ARCTANGENT = [(-1) ** n / (2 * n + 1) for n in range(20)]

FUNCTIONS = f"""
(func $sine_after_quarter_turns (param $x f64) (param $turns i64) (result f64) (local $k f64) (local $square f64)
  (local.set $k (f64.nearest (f64.div (local.get $x) {_number(math.pi / 2)})))
  ;; The clamp acts only on angles so large that doubles no longer resolve a turn.
  (local.set $x (f64.max (f64.const -1) (f64.min (f64.const 1) {_remainder(_HALF_PI)})))
  (local.set $square (f64.mul (local.get $x) (local.get $x)))
  (local.set $turns (i64.add (local.get $turns) (i64.trunc_sat_f64_s (local.get $k))))
  (f64.mul
    (select (f64.const -1) (f64.const 1) (i32.wrap_i64 (i64.and (local.get $turns) (i64.const 2))))
    (if (result f64) (i32.wrap_i64 (i64.and (local.get $turns) (i64.const 1)))
      (then {_series("$square", _COSINE)})
      (else (f64.mul (local.get $x) {_series("$square", _SINE)})))))

(func (export "math.sin") (param f64) (result f64) (call $sine_after_quarter_turns (local.get 0) (i64.const 0)))
(func (export "math.cos") (param f64) (result f64) (call $sine_after_quarter_turns (local.get 0) (i64.const 1)))

(func $small_exp_less_one (param $x f64) (result f64) (f64.mul (local.get $x) {_series("$x", _EXP_LESS_ONE)}))

(func $exp (export "math.exp") (param $x f64) (result f64) (local $k f64) (local $half f64)
  (local.set $x (f64.max (f64.const -800) (f64.min (f64.const 800) (local.get $x))))
  (local.set $k (f64.nearest (f64.div (local.get $x) {_number(float(_LOG_TWO))})))
  ;; In two halves, so that it overflows and underflows where it should.
  (local.set $half (f64.trunc (f64.mul (local.get $k) (f64.const 0.5))))
  (f64.mul
    (f64.mul (f64.add (f64.const 1) (call $small_exp_less_one {_remainder(_LOG_TWO)}))
             {_power_of_two("(local.get $half)")})
    {_power_of_two("(f64.sub (local.get $k) (local.get $half))")}))

(func (export "math.tanh") (param $x f64) (result f64) (local $twice f64) (local $less_one f64)
  (local.set $twice (f64.mul (f64.const -2) (f64.abs (local.get $x))))
  (local.set $less_one (if (result f64) (f64.gt (local.get $twice) (f64.const -0.35))
    (then (call $small_exp_less_one (local.get $twice)))
    (else (f64.sub (call $exp (local.get $twice)) (f64.const 1)))))
  (f64.copysign (f64.div (local.get $less_one) (f64.add (local.get $less_one) (f64.const 2))) (local.get $x)))

(func (export "math.atan2") (param $y f64) (param $x f64) (result f64)
  (local $small f64) (local $large f64) (local $ratio f64) (local $square f64) (local $angle f64)
  (local.set $small (f64.min (f64.abs (local.get $y)) (f64.abs (local.get $x))))
  (local.set $large (f64.max (f64.abs (local.get $y)) (f64.abs (local.get $x))))
  ;; 0/0 and inf/inf have angles too.
  (local.set $ratio (if (result f64) (f64.eq (local.get $small) (local.get $large))
    (then (f64.convert_i32_u (f64.ne (local.get $large) (f64.const 0))))
    (else (f64.div (local.get $small) (local.get $large)))))
  ;; The tangent of half the angle.
  (local.set $ratio (f64.div (local.get $ratio)
    (f64.add (f64.const 1) (f64.sqrt (f64.add (f64.const 1) (f64.mul (local.get $ratio) (local.get $ratio)))))))
  (local.set $square (f64.mul (local.get $ratio) (local.get $ratio)))
  (local.set $angle (f64.mul (f64.const 2) (f64.mul (local.get $ratio) {_series("$square", _ARCTANGENT)})))
  (if (f64.gt (f64.abs (local.get $y)) (f64.abs (local.get $x)))
    (then (local.set $angle (f64.sub {_number(math.pi / 2)} (local.get $angle)))))
  (if (i64.lt_s (i64.reinterpret_f64 (local.get $x)) (i64.const 0))
    (then (local.set $angle (f64.sub {_number(math.pi)} (local.get $angle)))))
  (f64.copysign (local.get $angle) (local.get $y)))
"""
