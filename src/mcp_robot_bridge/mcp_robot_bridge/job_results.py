"""The results that describe a job, and the functions that start one and wait for it."""

import time
from typing import ClassVar, Literal, Self

from pydantic import BaseModel, Field

from mcp_robot.contracts.violations import Violation
from mcp_robot_bridge.tool import Result, Session
from mcp_robot_lerobot.jobs import Invocation, Job, State
from mcp_robot_lerobot.workbench import ended

_TAIL_CHARACTERS = 4000
_PROGRESS_PERIOD = 0.5
_LONGEST_ARGUMENT = 2000


class Verbatim(Result):
    verbatim: ClassVar[bool] = True


class Progress(BaseModel):
    done: int
    total: int


class JobView(Verbatim):
    job_id: str
    id: str = Field(description="The same, for wait_for.")
    state: State
    argv: list[str]
    cwd: str
    returncode: int | None
    timed_out: bool
    started_at: float
    finished_at: float | None
    progress: Progress | None
    stdout_tail: str
    stderr_tail: str
    status: Literal["running", "succeeded", "stopped", "failed"] | None = None
    violations: list[Violation] | None = None

    @classmethod
    def as_it_stands(cls, job: Job) -> Self:
        """Describes the job without a `status`, because a call that only looks at a failed job has not failed."""
        state, progress = job.state, job.progress
        return cls(
            job_id=job.id,
            id=job.id,
            state=state,
            argv=[argument[:_LONGEST_ARGUMENT] for argument in job.invocation.argv],
            cwd=str(job.invocation.cwd),
            returncode=job.returncode,
            timed_out=job.timed_out,
            started_at=job.started_at,
            finished_at=job.finished_at,
            progress=Progress(done=progress[0], total=progress[1]) if progress else None,
            stdout_tail=job.stdout.text[-_TAIL_CHARACTERS:],
            stderr_tail=job.stderr.text[-_TAIL_CHARACTERS:],
        )

    @classmethod
    def of(cls, job: Job) -> Self:
        view = cls.as_it_stands(job)
        violations = [Violation(code="unavailable", message=job.failure)] if view.state == "failed" else None
        return view.model_copy(update={"status": view.state.replace("cancelled", "stopped"), "violations": violations})


class Started(JobView):
    """A job, which has the whole of its logs too if it was waited for."""

    stdout: str | None = None
    stderr: str | None = None


async def await_job(session: Session, job: Job, timeout: float) -> None:
    deadline, reported = time.monotonic() + timeout, -1
    while not await ended(job, min(_PROGRESS_PERIOD, deadline - time.monotonic())) and time.monotonic() < deadline:
        if (progress := job.progress) and progress[0] > reported:
            reported = progress[0]
            await session.report_progress(*progress, None)


async def start(session: Session, invocation: Invocation, timeout: float, background: bool) -> Started:
    job = session.lerobot.start(invocation, timeout, session.receipt.arrival)
    if background:
        return Started.of(job)
    try:
        await await_job(session, job, float("inf"))
    finally:
        job.cancel()
    return Started.of(job).model_copy(update={"stdout": job.stdout.text, "stderr": job.stderr.text})
