"""Stops that are sent 0 to 100 ms after a motion, on a loaded machine, judged by the twin."""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil

from benchmarks.report import quantiles, row
from tests.support.overtaking import runs_after_a_stop, trial
from tests.support.stack import running
from tests.support.wire import KINDS, wired

COUNT = 1000
_TRIALS_PER_LATER_MOTION = 20
# It ends by itself if the benchmark is killed.
_BUSY_LOOP = "import os\nparent = os.getppid()\nwhile os.getppid() == parent: pass"


@contextmanager
def _loaded(loops):
    with ExitStack() as scope:
        for _ in range(loops):
            scope.callback(scope.enter_context(subprocess.Popen([sys.executable, "-c", _BUSY_LOOP])).kill)
        yield


def measure(seeds):
    """The trials, whether each later motion ran, and how busy the processors were, in percent."""
    # Two busy processes for each core, of which those that run already are a part.
    loops, trials, later = max(1, round(2 * os.cpu_count() - os.getloadavg()[0])), [], []
    with (
        tempfile.TemporaryDirectory() as folder,
        running(home := Path(folder)) as stack,
        wired(home) as first,
        wired(home) as second,
        _loaded(loops),
    ):
        psutil.cpu_percent()
        for seed in seeds:
            trials.append(trial(stack, (first, second), seed))
            if seed % _TRIALS_PER_LATER_MOTION == 0:
                later.append(runs_after_a_stop(stack, (first, second), same_client=len(later) % 2 == 0))
        return trials, later, psutil.cpu_percent()


def report(trials, later, busy):
    count = len(trials)
    row("the processors were busy for", f"{busy:.0f} % of the time")
    for kind in KINDS:
        for same_client, who in ((True, "the same client"), (False, "another client")):
            some = [one for one in trials if (one.kind, one.same_client) == (kind, same_client)]
            row(f"overtaken by a {kind} of {who}", f"{sum(one.overtaken for one in some)} of {len(some)}")
    overtaken, others = sum(one.overtaken for one in trials), sum(one.status != "stopped" for one in trials)
    row("stops that were overtaken", f"{overtaken} of {count}", "none")
    row("motions whose result is not `stopped`", f"{others} of {count}", "none")
    row("motions that had begun, and were braked", f"{sum(one.had_begun for one in trials)} of {count}")
    row("motions that were asked for after a stop, and ran", f"{sum(later)} of {len(later)}", "all")
    row("from a stop to its reply", quantiles([one.seconds for one in trials]))
    return not overtaken and not others and all(later)


def run(count):
    return report(*measure(range(count)))
