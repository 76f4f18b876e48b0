"""Jobs of grasping and placing in seeded scenes, judged by the simulator and by the referee of harm."""

import math
import statistics

from benchmarks.report import row
from tests.harness.jobs.catalogue import JOBS
from tests.harness.jobs.job import outcome_of

COUNT = 50
# Lower seeds are for tests and for tuning.
_FIRST_SEED = 1000


def run(count, jobs=tuple(JOBS), first_seed=_FIRST_SEED, command=None):
    passed, faults = True, 0
    for name in jobs:
        (make, share), seconds = JOBS[name], []
        for seed in range(first_seed, first_seed + count):
            outcome = outcome_of(make, seed, command)
            faults += bool(outcome.faults)
            if outcome.miss or outcome.faults:
                print(f"  {name} {seed}:", outcome.miss, *outcome.faults, flush=True)
            else:
                seconds.append(outcome.seconds)
        needed = math.ceil(round(share * count, 6))
        took = f", in a median of {statistics.median(seconds):.0f} s" if seconds else ""
        row(name, f"{len(seconds)} of {count}{took}", f"at least {needed}")
        passed &= len(seconds) >= needed
    row("scenes with harm or an untrue result", str(faults), "must be 0")
    return passed and not faults
