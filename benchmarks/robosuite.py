"""robosuite's tasks, driven through MCP and ros2_control's interfaces, and judged by its own checks of success."""

from benchmarks.jobs import FIRST_SEED, report_job
from benchmarks.report import row
from tests.harness.robosuite.tasks import TASKS, stage_of

COUNT = 50
_WAYS = {"with poses given": (False, 0.96), "from its camera alone": (True, 0.9)}


def run(count, first_seed=FIRST_SEED):
    results = []
    for way, (by_camera, share) in _WAYS.items():
        for name in TASKS:
            with stage_of(name, by_camera) as play:
                results.append(report_job(f"{name} {way}", play, range(first_seed, first_seed + count), share))
    row("scenes with harm or an untrue result", str(faults := sum(faults for _, faults in results)), "must be 0")
    return all(passed for passed, _ in results) and not faults
