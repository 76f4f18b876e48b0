"""Jobs of grasping and placing in seeded scenes, judged by the simulator and by the referee of harm."""

from benchmarks.report import row
from tests.harness.jobs.catalogue import JOBS
from tests.harness.jobs.job import outcome_of

COUNT = 50
# Lower seeds are for tests and for tuning.
_FIRST_SEED = 1000


def run(count, jobs=tuple(JOBS), first_seed=_FIRST_SEED, command=None):
    passed, faults = True, 0
    for name in jobs:
        (make, share), done = JOBS[name], 0.0
        for seed in range(first_seed, first_seed + count):
            outcome = outcome_of(make, seed, command)
            faults += bool(outcome.faults)
            if outcome.miss or outcome.faults:
                print(f"  {name} {seed}:", outcome.miss, *outcome.faults, flush=True)
            done += outcome.share * (not outcome.faults)
        row(name, f"{done:g} of {count}", f"at least {share * count:g}")
        passed &= done >= round(share * count, 6)
    row("scenes with harm or an untrue result", str(faults), "must be 0")
    return passed and not faults
