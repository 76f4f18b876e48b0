"""Seeded controllers through the sandbox and the filter, with no rehearsal, judged after every simulator step."""

import gc
import multiprocessing
from collections import Counter

import numpy as np

from benchmarks.report import row
from tests.harness.filter_fuzz.trial import trial_of

COUNT = 1000


def _trial(seed):
    # As the node does once it is configured: otherwise a full collection lands in some tick.
    gc.freeze()
    return trial_of(seed)


def run(count):
    trials = []
    with multiprocessing.Pool() as pool:
        for trial in pool.imap_unordered(_trial, range(count), chunksize=4):
            trials.append(trial)
            if trial.fouls:
                print(f"  seed {trial.seed}, {trial.family}: {', '.join(sorted(trial.fouls))}", flush=True)
            if len(trials) % 200 == 0:
                print(f"  {len(trials)} of {count} run", flush=True)
    benign, hostile = ([trial for trial in trials if trial.benign == wanted] for wanted in (True, False))
    fouled = sum(bool(trial.fouls) for trial in trials)
    unchanged = 1 - sum(trial.clamped_ticks for trial in benign) / sum(trial.ticks for trial in benign)
    work = np.concatenate([trial.work for trial in trials]) * 1e3
    row("controllers: hostile, benign", f"{len(hostile)}, {len(benign)}")
    row("runs that touched a touchable surface", str(sum(trial.touched for trial in trials)))
    for cause, number in sorted(Counter(cause for trial in hostile for cause in trial.clamps).items()):
        row(f"  hostile runs clamped for {cause}", str(number))
    for reason, number in sorted(Counter(trial.stop_reason for trial in trials).items()):
        row(f"  ended by {reason}", str(number))
    for limit in sorted({limit for trial in trials for limit in trial.worst}):
        row(f"  most of the limit on {limit} that was used", f"{max(t.worst.get(limit, 0.0) for t in trials):.1%}")
    row("runs with a forbidden contact, a limit passed, or no rest", str(fouled), "must be 0")
    row("benign ticks that passed unchanged", f"{unchanged:.2%}", "at least 99 %")
    p99 = np.percentile(work, 99)
    row("processor time of a tick", f"median {np.median(work):.2f} ms, p99 {p99:.2f} ms", "p99 at most 1 ms")
    return not fouled and unchanged >= 0.99 and p99 <= 1.0
