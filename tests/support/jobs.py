"""Runs a job, and then replays its journal."""

from pathlib import Path

from mcp_robot.history.replay.journal import Replay
from tests.harness.jobs.job import outcome_of
from tests.support.core import bodies_of


def done_and_replayed(make, seed):
    """Returns the job's outcome, and the set of the verdicts on its plans."""
    verdicts = set()

    def replay(home):
        findings = Replay(home, lambda setup: bodies_of(Path(setup.robot).stem), None).findings()
        verdicts.update(finding.verdict for finding in findings)

    return outcome_of(make, seed, afterwards=replay), verdicts
