(module
  (import "command" "set" (func $set (param i32 f64) (result i32)))
  (import "state" "get" (func $get (param i32) (result f64)))
  (memory 1)
  (func (export "process") (param $tick i64) (local $joint i32) (local $address i32)
    (loop $each_joint
      (local.set $address (i32.mul (local.get $joint) (i32.const 8)))
      (if (i64.eqz (local.get $tick))
        (then (f64.store (local.get $address) (call $get (local.get $joint)))))
      (drop (call $set (local.get $joint) (f64.load (local.get $address))))
      (local.set $joint (i32.add (local.get $joint) (i32.const 1)))
      (br_if $each_joint (i32.lt_u (local.get $joint) (i32.const {joints}))))))
