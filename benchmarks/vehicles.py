"""Seeded hostile body_twist controllers for each vehicle, with no rehearsal, judged from the simulator's state."""

import gc
import multiprocessing
from collections import Counter

import numpy as np

from benchmarks.report import quantiles, row
from tests.harness.filter_fuzz.vehicles import trial

COUNT = 200
# Without the filter, to show what these controllers would do.
_PEER_SHARE = 5


def _trial(case):
    gc.freeze()
    result = trial(*case)
    referee = result.referee
    figures = referee.to_fence, referee.to_obstacle, referee.score, -referee.speed
    return referee.faults, result.stop_reason, result.causes, figures, result.work


def _run(pool, name, count):
    faults, reasons, causes, figures, work = zip(
        *pool.map(_trial, [(name, seed) for seed in range(count)], 4), strict=True
    )
    unfiltered = pool.map(_trial, [(name, seed, False) for seed in range(count // _PEER_SHARE)], 4)
    to_fence, to_obstacle, score, slowest = np.min(figures, axis=0)
    for seed in (seed for seed in range(count) if faults[seed]):
        print(f"  seed {seed}: {', '.join(sorted(faults[seed]))}")
    row(f"{name}: of {count}, outside the fence, touching or tipping", str(sum(map(bool, faults))), "must be 0")
    row(f"  peer: of the first {len(unfiltered)}, without the filter", str(sum(bool(entry[0]) for entry in unfiltered)))
    row("  nearest to the fence, and to an obstacle", f"{to_fence:.3f} m, {to_obstacle:.3f} m")
    row("  most speed", f"{-slowest:.3f} m/s")
    if np.isfinite(score):
        row("  least stability score", f"{score:.3f}")
    for cause, number in sorted(Counter(cause for clamped in causes for cause in clamped).items()):
        row(f"  runs clamped for {cause}", str(number))
    for reason, number in sorted(Counter(reasons).items()):
        row(f"  ended by {reason}", str(number))
    row("  processor time of a tick", quantiles(np.concatenate(work)))
    return not any(faults)


def run(count):
    with multiprocessing.Pool() as pool:
        passed = [_run(pool, name, count) for name in ("tiago", "quadrotor")]
    return all(passed)
