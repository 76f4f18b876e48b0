(module
  (import "command" "set" (func $set (param i32 f64) (result i32)))
  (import "math" "sin" (func $sin (param f64) (result f64)))
  (func (export "process") (param $tick i64)
    (drop (call $set (i32.const 0)
      (call $sin (f64.mul (f64.convert_i64_u (local.get $tick)) (f64.const 0.031)))))))
