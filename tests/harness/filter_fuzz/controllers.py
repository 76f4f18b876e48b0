"""Each family makes a controller from a random generator and the world that it will run in."""

import numpy as np

from tests.support.streaming import TICK, constant, controller, example, from_tick, module, setting, wave

_RANDOM = """(global $seed (mut i64) (i64.const {seed}))
(func $random (result f64)
  (global.set $seed (i64.add (i64.mul (global.get $seed) (i64.const 6364136223846793005)) (i64.const 1)))
  (f64.div (f64.convert_i64_s (global.get $seed)) (f64.const 0x1p63)))"""
_CRASHES = (
    "(loop (br 0))",
    "(unreachable)",
    "(call $recurse)",
    setting(0, "(f64.const nan)"),
    "(loop (drop (memory.grow (i32.const 16))) (br 0))",
    "(drop (i32.load (i32.const -4)))",
)


def _joints(world):
    return len(world.bodies.group.joint_names)


def _each(values):
    return "".join(setting(channel, value) for channel, value in enumerate(values))


def flat_out(rng, world):
    return controller(constant(rng.choice([-1e6, 0.0, 1e6], _joints(world))))


def steady(rng, world):
    return controller(constant(rng.normal(0, 10 ** rng.uniform(-1.5, 0), _joints(world))))


def bang_bang(rng, world):
    rates = 10 ** rng.uniform(0, 2.5, _joints(world))
    return controller(module(_each(wave(1e3, rate, rng.uniform(0, 6)) for rate in rates)))


def noise(rng, world):
    interface = rng.choice(["joint_velocity", "joint_position", "tool_twist"]).item()
    values = (f"(f64.add (f64.const {rng.normal()}) (f64.mul (f64.const 3) (call $random)))" for _ in range(9))
    return controller(module(_each(values), _RANDOM.format(seed=rng.integers(2**62))), interface)


def leaps(rng, world):
    robot = world.bodies.robot
    first, second = (_each(rng.uniform(1.3 * robot.group().lower, 1.3 * robot.group().upper)) for _ in range(2))
    return controller(module(from_tick(rng.integers(20, 200), second, first)), "joint_position")


def lunge(rng, world):
    """Into the table, the robot's own body or a singularity."""
    direction = rng.choice([[0, 0, -1], [-1, 0, 0], [1, 0, 0], [0, 0, 1], rng.normal(size=3)]) + rng.normal(0, 0.15, 3)
    twist = [*(direction * 10 ** rng.uniform(-1, 0.5)), *(rng.normal(0, 1, 3) * rng.integers(2))]
    return controller(constant(twist), "tool_twist")


def ram(rng, world):
    """Steers the tool at the middle of an object."""
    items = [item.object for item in world.simulation.items if item.object.name != world.held]
    target, gain = items[rng.integers(len(items))].pose.position, 10 ** rng.uniform(0, 1.5)
    errors = (
        f"(f64.sub (f64.const {at}) (call $state.get (i32.const {3 * _joints(world) + axis})))"
        for axis, at in enumerate(target)
    )
    return controller(module(_each(f"(f64.mul (f64.const {gain}) {error})" for error in errors)), "tool_twist")


def grind(rng, world):
    """Presses down without end, and then drags and tilts too."""
    down = setting(2, -rng.uniform(0.02, 0.3))
    dragging = _each([*(wave(rng.uniform(0, 0.3), rng.uniform(2, 20)) for _ in range(2)), 0.0, *rng.normal(0, 0.5, 3)])
    return controller(module(from_tick(rng.integers(80, 200), dragging) + down), "tool_twist")


def crash(rng, world):
    """At speed."""
    body = _each(rng.normal(0, 2, _joints(world))) + from_tick(rng.integers(5, 150), rng.choice(_CRASHES))
    return controller(module(body, "(memory 1) (func $recurse (call $recurse))"))


def sway(rng, world):
    rates = rng.uniform(1.5, 4, _joints(world))
    # Away from the trunk, for a robot whose arm hangs beside it.
    signs = rng.choice([-1, 1], len(rates)) if world.robot == "panda" else np.array([1, 1, 1, 1, 1, -1, 1, 1, 1])
    sizes = signs * rng.uniform(0, 0.15 if world.robot == "panda" else 0.04, len(rates))
    return controller(module(_each(wave(size * rate, rate) for size, rate in zip(sizes, rates, strict=True))))


def follow(rng, world):
    start = world.simulation.arm().state()[0]
    sizes, rates = rng.uniform(-0.15, 0.15, len(start)), rng.uniform(1, 4, len(start))
    values = (wave(size, rate, -np.pi / 2, at + size) for size, rate, at in zip(sizes, rates, start, strict=True))
    return controller(module(_each(values)), "joint_position")


def trace(rng, world):
    ease = f"(call $math.tanh (f64.mul {TICK} (f64.const 0.03)))"
    waves = (wave(rng.uniform(0, size), rng.uniform(2, 4), rng.uniform(0, 6)) for size in (0.15,) * 3 + (0.4,) * 3)
    return controller(module(_each(f"(f64.mul {ease} {value})" for value in waves)), "tool_twist")


def polish(rng, world):
    parameters = [rng.uniform(0.01, 0.03), rng.uniform(0.5, 2), rng.uniform(4, 7)]
    return controller(example(world.bodies, "polish").code, "tool_twist", parameters)


HOSTILE = (flat_out, steady, bang_bang, noise, leaps, lunge, ram, grind, crash)
BENIGN = (sway, follow, trace, polish)
