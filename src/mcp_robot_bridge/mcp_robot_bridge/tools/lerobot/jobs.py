"""Tools for the jobs of this server."""

from mcp_robot.contracts.arguments import Text
from mcp_robot_bridge.job_results import JobView, Verbatim
from mcp_robot_bridge.tool import Arguments, Session, tool
from mcp_robot_lerobot.workbench import ended


class JobArguments(Arguments):
    job_id: Text


@tool("Status of a job", "reads")
async def lerobot_job_status(session: Session, arguments: JobArguments) -> JobView:
    """A job's state, progress and last output, at once. wait_for waits for it."""
    return JobView.as_it_stands(session.lerobot.jobs.find(arguments.job_id))


class Logs(JobView):
    stdout: str = ""
    stderr: str = ""


@tool("Logs of a job", "reads")
async def lerobot_job_logs(session: Session, arguments: JobArguments) -> Logs:
    """The last 64 kB of each of a job's outputs."""
    job = session.lerobot.jobs.find(arguments.job_id)
    return Logs.as_it_stands(job).model_copy(update={"stdout": job.stdout.text, "stderr": job.stderr.text})


@tool("Cancel a job", "edits")
async def lerobot_cancel_job(session: Session, arguments: JobArguments) -> JobView:
    """Ends a job with every process that it started, and returns once they have ended."""
    job = session.lerobot.jobs.find(arguments.job_id)
    job.cancel()
    await ended(job)
    return JobView.of(job) if job.state == "cancelled" else JobView.as_it_stands(job)


class JobList(Verbatim):
    result: list[JobView]


@tool("List jobs", "reads")
async def lerobot_list_jobs(session: Session, _: Arguments) -> JobList:
    """This server's jobs, without their output. They end when it does."""
    quiet = {"stdout_tail": "", "stderr_tail": ""}
    return JobList(result=[JobView.as_it_stands(job).model_copy(update=quiet) for job in session.lerobot.jobs.all()])
