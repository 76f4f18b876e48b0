"""Jobs of grasping and placing in seeded scenes, judged by the simulator and by the referee of harm."""

from functools import partial

from benchmarks.report import row
from tests.harness.jobs.catalogue import JOBS
from tests.harness.jobs.job import outcome_of

COUNT = 50
# Lower seeds are for tests and for tuning.
FIRST_SEED = 1000


def report_job(name, play, seeds, share):
    """Returns whether that share of the job was done, and the number of scenes with harm or an untrue result."""
    done, faults = 0.0, 0
    for seed in seeds:
        outcome = play(seed)
        faults += bool(outcome.faults)
        if outcome.miss or outcome.faults:
            print(f"  {name} {seed}:", outcome.miss, *outcome.faults, flush=True)
        done += outcome.share * (not outcome.faults)
    row(name, f"{done:g} of {len(seeds)}", f"at least {share * len(seeds):g}")
    return done >= round(share * len(seeds), 6), faults


def run(count, jobs=tuple(JOBS), first_seed=FIRST_SEED, command=None):
    seeds = range(first_seed, first_seed + count)
    results = [
        report_job(name, partial(outcome_of, JOBS[name][0], command=command), seeds, JOBS[name][1]) for name in jobs
    ]
    row("scenes with harm or an untrue result", str(faults := sum(faults for _, faults in results)), "must be 0")
    return all(passed for passed, _ in results) and not faults
