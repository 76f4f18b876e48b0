"""The verifier against an oracle that shares no code with it."""

import multiprocessing
from collections import Counter

from benchmarks.report import row
from tests.harness.oracle.trial import trial_of

COUNT = 10_000


def run(count):
    trials = []
    with multiprocessing.Pool() as pool:
        for trial in pool.imap_unordered(trial_of, range(count), chunksize=8):
            trials.append(trial)
            if trial.wrongly_certified or trial.wrongly_refused:
                print(f"  disagreement: {trial}", flush=True)
            if len(trials) % 1000 == 0:
                print(f"  {len(trials)} of {count} judged", flush=True)
    unsafe = [trial for trial in trials if trial.broken]
    clear = [trial for trial in trials if not (trial.broken or trial.tight)]
    certified, refused = sum(t.wrongly_certified for t in unsafe), sum(t.wrongly_refused for t in clear)
    row(
        "cases: unsafe, inside a stated margin, clear",
        f"{len(unsafe)}, {count - len(unsafe) - len(clear)}, {len(clear)}",
    )
    row("unsafe by under 1 % of a limit, or 0.1 mm", str(sum(trial.by_a_hair for trial in unsafe)))
    alone = Counter(rule for trial in unsafe if len(trial.broken) == 1 for rule in trial.broken)
    for rule, number in sorted(Counter(rule for trial in unsafe for rule in trial.broken).items()):
        row(f"  break {rule}", f"{number} ({alone[rule]} break nothing else)")
    row("unsafe and certified", str(certified), "must be 0")
    row("clear and refused", f"{refused} ({refused / max(len(clear), 1):.2%})", "at most 1 %")
    return certified == 0 and refused <= 0.01 * len(clear)
