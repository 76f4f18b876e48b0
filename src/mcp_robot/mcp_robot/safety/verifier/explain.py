"""Turns the first breach of a margin into a refusal that says how bad it gets and what would help.

The figures come from looking ahead in samples. They are advice; the verdict is the sweep's.
"""

from dataclasses import dataclass

import numpy as np

from mcp_robot.contracts.violations import Code, Violation
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.safety.verifier.continuous_collision import RESOLUTION, Hit
from mcp_robot.safety.verifier.motion import Motion

_MAX_SAMPLES = 120
_FINEST_TRAVEL = 0.002
_SLOW_DOWN_SPARE = 1.1


@dataclass(frozen=True)
class Breach:
    """The closest distance of a pair and the distance that it needs there, in metres.

    `slow_by` is the factor on the duration that would cure the breach, or None where going slower would not help.
    """

    closest: float
    needed: float
    slow_by: float | None


def look_ahead(motion: Motion, hit: Hit, floor: Array) -> Breach:
    collision_scene, contacts, curve = motion.collision_scene, motion.contacts, motion.cells
    pairs = np.flatnonzero(collision_scene.name_keys == collision_scene.name_keys[hit.pair])
    fastest = float((collision_scene.reach[hit.pair] @ curve.derivative.magnitudes.T).max()) + 1e-9
    time, closest, needed, slow_by = hit.time, np.inf, 0.0, 1.0
    for sample in range(_MAX_SAMPLES):
        x, rates = curve.at(time), curve.derivative.at(time)
        frames = collision_scene.place(x)
        distances, reliefs, lag = contacts.measured(x, pairs, np.inf, rates)
        margins = contacts.margin[pairs] - reliefs
        room = distances - margins - RESOLUTION
        factors = np.where(room > 0.0, lag / np.maximum(room, 1e-12), np.inf)
        touching = contacts.may_touch[pairs] & (distances > floor[pairs] + RESOLUTION)
        if touching.any():
            too_fast = contacts.speeds(x, rates, frames, pairs) / motion.robot.safety.contact_speed
            factors = np.where(touching, np.minimum(factors, too_fast), factors)
        slow_by = max(slow_by, float(factors.max()))
        if distances.min() < closest:
            nearest = int(distances.argmin())
            closest, needed = float(distances[nearest]), float(margins[nearest] + lag[nearest])
        if time >= curve.duration:
            break
        # The steps grow towards the end, so that the samples always reach it.
        even_step = (curve.duration - time) / max(_MAX_SAMPLES - sample - 1, 1) * (sample / _MAX_SAMPLES) ** 2
        step = max(max(abs(float(distances.min())), _FINEST_TRAVEL) / fastest, even_step)
        time = curve.duration if sample == _MAX_SAMPLES - 2 else min(time + step, curve.duration)
    return Breach(closest, needed, round(slow_by * _SLOW_DOWN_SPARE, 3) if np.isfinite(slow_by) else None)


def collision(code: Code, motion: Motion, hit: Hit, floor: Array) -> Violation:
    breach = look_ahead(motion, hit, floor)
    names = motion.collision_scene.names(hit.pair)
    limit = breach.needed
    if motion.contacts.may_touch[hit.pair] and breach.slow_by is None:
        limit = float(floor[hit.pair])
    gap = f"overlap by {-breach.closest:.4f} m" if breach.closest < 0 else f"come within {breach.closest:.4f} m"
    rule = f"they must stay {limit:.4f} m apart" if limit > 0 else f"they may press in by {-limit:.4f} m at most"
    if limit <= 0 and motion.contacts.is_loose[hit.pair]:
        rule = f"{names[1]} is loose, so it may be gripped or pushed straight, but not pressed on"
    if motion.contacts.may_touch[hit.pair] and breach.slow_by:
        rule += f", unless slower than {motion.robot.safety.contact_speed:g} m/s"
    advice = f" Take {breach.slow_by:g} times as long." if breach.slow_by else ""
    return Violation(
        code=code,
        message=f"{names[0]} and {names[1]} {gap} after t = {hit.time:.3f} s; {rule}.{advice}",
        bodies=names,
        time=hit.time,
        value=breach.closest,
        limit=limit,
        unit="m",
        slow_by=breach.slow_by,
    )
