"""A stop ends the jobs that drive a robot, and no others."""

import time

import pytest

from mcp_robot.contracts.calls import Arrival
from mcp_robot_lerobot.jobs import Invocation, Jobs
from tests.support.stack import codes_of, command, eventually

pytestmark = pytest.mark.long
WAITS = "import time\ntime.sleep(600)\n"
DRIVES = f"{WAITS}import serial\n"


def test_estop_ends_a_job_that_drives_a_robot_and_lets_none_start_until_the_reset(server, agent, example, checkout):
    server.configure(checkout=checkout, allowed_folders=[checkout], allow=["robot_commands"])
    jobs = []
    for name, code in (("drives.py", DRIVES), ("waits.py", WAITS)):
        (checkout / "examples" / name).write_text(code)
        jobs.append(agent("lerobot_run_example", example_path=name)["job_id"])
    try:
        assert command(server.home, "estop").returncode == 0
        assert codes_of(example(DRIVES)) == {"estopped"}
        assert example("pass", background=False)["status"] == "succeeded"
        eventually(lambda: agent("lerobot_job_status", job_id=jobs[0])["state"] == "cancelled", "the job to end")
        assert agent("lerobot_job_status", job_id=jobs[1])["state"] == "running"
    finally:
        (server.home / "emergency_stop").unlink()
        for name, job in zip(("drives.py", "waits.py"), jobs, strict=True):
            agent("lerobot_cancel_job", job_id=job)
            (checkout / "examples" / name).unlink()


def test_a_job_that_was_asked_for_before_a_stop_is_ended_as_it_starts(tmp_path):
    jobs, before = Jobs(), Arrival(earliest_ns=time.monotonic_ns())
    jobs.stop(Arrival())
    after = Arrival(earliest_ns=time.monotonic_ns())
    void = jobs.start(Invocation(["/bin/sleep", "600"], tmp_path, {}, drives_a_robot=True), 600, before)
    later = jobs.start(Invocation(["/bin/true"], tmp_path, {}, drives_a_robot=True), 600, after)
    for job in (void, later):
        job.ended.result(60)
    assert (void.state, later.state) == ("cancelled", "succeeded")
