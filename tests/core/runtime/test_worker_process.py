"""A real worker, in a Python that has none of our packages."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from mcp_robot.runtime import worker_process
from mcp_robot.runtime.deadlines import wait_until
from mcp_robot.runtime.worker_process import MethodError, WorkerError, WorkerLost, WorkerProcess

COMMAND = [
    sys.executable,
    "-I",
    "-S",
    worker_process.__file__,
    str(Path(__file__).with_name("small_worker.py")),
    "Small",
]
PATIENCE = 60


def started(*arguments, **options):
    return closing(WorkerProcess("The worker", [*COMMAND, *arguments], os.environ, **options))


@pytest.fixture
def worker():
    with started() as worker:
        yield worker


def give_up():
    raise LookupError


def test_arguments_arrive_and_results_come_back():
    with started("made with") as worker:
        assert worker.call("echo", 1, {"a": b"b"}) == ("made with", 1, {"a": b"b"})
        assert worker.call("zeros", 10**6) == bytes(10**6) and worker.is_idle()


@pytest.mark.parametrize("quiet", [False, True])
def test_a_method_that_raises_is_reported_and_the_worker_goes_on(capfd, quiet):
    with started(quiet=quiet) as worker:
        with pytest.raises(MethodError, match="division by zero") as raised:
            worker.call("divide", 1, 0)
        assert raised.value.kind == "ZeroDivisionError" and worker.call("divide", 1, 2) == 0.5
    assert ("Traceback" in capfd.readouterr().err) != quiet


def test_an_exit_is_reported_with_its_status_from_then_on(worker):
    for call in (("exit", 3), ("echo",)):
        with pytest.raises(WorkerLost, match="The worker has ended with status 3"):
            worker.call(*call)
    assert not worker.is_idle()


def test_a_worker_whose_object_cannot_be_made_ends_and_prints_why(capfd):
    with started("broken") as worker, pytest.raises(WorkerLost, match="status 1"):
        worker.call("echo")
    assert "it cannot be made" in capfd.readouterr().err


def test_ctrl_c_is_ignored_and_another_signal_is_named(worker):
    worker.call("echo")
    os.kill(worker.pid, signal.SIGINT)
    assert worker.call("echo", 1) == (1,)
    os.kill(worker.pid, signal.SIGTERM)
    with pytest.raises(WorkerLost, match=r"signal 15 \(Terminated\)"):
        worker.call("hang")


def test_only_the_first_reply_gets_the_time_to_start_and_a_late_worker_is_killed():
    with started(timeout=0.01, start_timeout=PATIENCE) as worker:
        worker.call("echo")
        with pytest.raises(WorkerLost, match=r"did not answer within 0\.01 s"):
            worker.call("hang")
        assert not Path(f"/proc/{worker.pid}").exists()


def test_the_time_out_covers_a_long_request_to_a_frozen_worker():
    with started(timeout=0.1) as worker:
        os.kill(worker.pid, signal.SIGSTOP)
        with pytest.raises(WorkerLost, match="did not answer"):
            worker.call("echo", bytes(10**7))


def test_messages_past_the_size_limit_are_refused(worker, monkeypatch):
    monkeypatch.setattr(worker_process, "MAX_MESSAGE_BYTES", 1000)
    with pytest.raises(WorkerError, match="requests of 1000 bytes at most"):
        worker.call("echo", bytes(1000))
    assert worker.call("zeros", 900) == bytes(900)
    with pytest.raises(WorkerLost, match="a reply of more than 1000 bytes"):
        worker.call("zeros", 1000)


def test_the_reply_to_a_call_that_was_given_up_is_not_taken_for_the_next(worker, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(LookupError):
        worker.call("read", str(pipe), checkpoint=give_up)
    assert not worker.is_idle()
    pipe.write_text("late")
    assert worker.call("echo", "next") == ("next",) and worker.is_idle()


def test_closing_from_another_thread_ends_a_call(worker):
    with pytest.raises(WorkerLost, match="signal 9"), ThreadPoolExecutor() as threads:
        worker.call("hang", checkpoint=lambda: threads.submit(worker.close))


def test_a_worker_outlives_the_thread_that_started_it():
    with ThreadPoolExecutor() as threads:
        context = threads.submit(started).result()
        context.thing.call("echo")
    with context as worker:
        assert worker.call("echo", 1) == (1,)


def test_a_busy_worker_ends_when_its_parent_is_killed():
    script = "import os, runpy, sys; make = runpy.run_path(sys.argv[1])['WorkerProcess']; "
    script += "make('', sys.argv[2:], os.environ).call('hang')"
    command = [sys.executable, "-I", "-S", "-c", script, worker_process.__file__, *COMMAND]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as parent:
        orphan = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    with suppress(psutil.NoSuchProcess):
        try:
            assert wait_until(lambda: orphan.status() == psutil.STATUS_ZOMBIE, PATIENCE)
        finally:
            orphan.kill()
