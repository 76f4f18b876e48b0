"""Processes that run beside the server, each with a time-out, bounded logs and a process group of its own."""

import os
import re
import signal
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

from mcp_robot.contracts.calls import Arrival
from mcp_robot.contracts.violations import refusal, unknown_name
from mcp_robot.safety.authority.stop_order import StopOrder
from mcp_robot_lerobot import job_reaper

State = Literal["running", "succeeded", "failed", "cancelled"]

ID_PREFIX = "job-"
LOG_BYTES = 64_000
MOST_RUNNING = 8
_MOST_KEPT = 100
# This matches the count in a progress bar of tqdm.
_COUNT = re.compile(rb"(\d+)/(\d+) \[")


@dataclass(frozen=True)
class Invocation:
    argv: list[str]
    cwd: Path
    variables: Mapping[str, str]
    drives_a_robot: bool = False


class Log:
    """Keeps the last `limit` bytes of a stream, and the latest count of a progress bar in it."""

    def __init__(self, stream: IO[bytes], limit: int) -> None:
        self._data = b""
        self.progress: tuple[int, int] | None = None
        self.reader = threading.Thread(target=self._read, args=(stream, limit), daemon=True)
        self.reader.start()

    def _read(self, stream: IO[bytes], limit: int) -> None:
        with stream:
            while data := os.read(stream.fileno(), LOG_BYTES):
                self._data = (self._data + data)[-limit:]
                if counts := _COUNT.findall(data[-1000:]):
                    self.progress = int(counts[-1][0]), int(counts[-1][1])

    @property
    def text(self) -> str:
        """A line that was overwritten, as a progress bar is, appears once."""
        lines = self._data.decode(errors="replace").split("\n")
        return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)


class Job:
    def __init__(self, invocation: Invocation, timeout: float, log_bytes: int = LOG_BYTES) -> None:
        self.id, self.invocation, self.timeout = f"{ID_PREFIX}{uuid.uuid4().hex[:16]}", invocation, timeout
        self.started_at = time.time()
        self.finished_at: float | None = None
        self.returncode: int | None = None
        self.timed_out = self._cancelled = False
        self.ended: Future[None] = Future()
        # A running future cannot be cancelled by a waiter who gives up.
        self.ended.set_running_or_notify_cancel()
        self._lock = threading.Lock()
        self._process = process = subprocess.Popen(
            [sys.executable, "-I", "-S", job_reaper.__file__, *invocation.argv],
            cwd=invocation.cwd,
            env=invocation.variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            process_group=0,
        )
        assert process.stdout and process.stderr
        self.stdout, self.stderr = Log(process.stdout, log_bytes), Log(process.stderr, LOG_BYTES)
        threading.Thread(target=self._watch, daemon=True).start()

    @property
    def state(self) -> State:
        if not self.ended.done():
            return "running"
        if self.returncode == 0 and not self.timed_out:
            return "succeeded"
        return "cancelled" if self._cancelled else "failed"

    @property
    def progress(self) -> tuple[int, int] | None:
        return self.stderr.progress or self.stdout.progress

    @property
    def failure(self) -> str:
        if self.timed_out:
            return f"It was ended at its time-out of {self.timeout:g} s."
        last_line = (self.stderr.text.strip() or self.stdout.text.strip()).rpartition("\n")[2]
        return f"It ended with code {self.returncode}: {last_line[-1000:]}"

    def _ask_to_end(self) -> None:
        assert self._process.stdin
        with self._lock:
            self._process.stdin.close()

    def _time_out(self) -> None:
        self.timed_out = True
        self._ask_to_end()

    def cancel(self) -> None:
        self._cancelled = self._cancelled or not (self.ended.done() or self.timed_out)
        self._ask_to_end()

    def _watch(self) -> None:
        deadline = threading.Timer(self.timeout, self._time_out)
        deadline.daemon = True
        deadline.start()
        # Until the leader is reaped, no other group can have its id.
        os.waitid(os.P_PID, self._process.pid, os.WEXITED | os.WNOWAIT)
        deadline.cancel()
        os.killpg(self._process.pid, signal.SIGKILL)
        self.returncode = self._process.wait()
        self._ask_to_end()
        for log in (self.stdout, self.stderr):
            log.reader.join(job_reaper.GRACE_SECONDS)
        self.finished_at = time.time()
        self.ended.set_result(None)


class Jobs:
    def __init__(self) -> None:
        self._jobs: dict[str, Job] = {}
        # These jobs drive a robot. Each has its request's place in the order of requests.
        self._driving: dict[Job, Arrival] = {}
        self._stops = StopOrder()

    def all(self) -> list[Job]:
        return list(self._jobs.values())

    def start(self, invocation: Invocation, timeout: float, arrival: Arrival | None = None) -> Job:
        running = [job.id for job in self.all() if job.state == "running"]
        if len(running) >= MOST_RUNNING:
            raise refusal("busy", f"{len(running)} jobs are running. Wait for one, or cancel it: {', '.join(running)}.")
        for old in [job for job in self.all() if job.id not in running][:-_MOST_KEPT]:
            del self._jobs[old.id]
        job = Job(invocation, timeout)
        self._jobs[job.id] = job
        if invocation.drives_a_robot:
            self._driving[job] = arrival or Arrival(earliest_ns=time.monotonic_ns())
            job.ended.add_done_callback(lambda _: self._driving.pop(job))
            self._cancel_the_void()
        return job

    def stop(self, by: Arrival) -> None:
        """Ends each job that drives a robot and was asked for before the stop `by`. Any thread may call it."""
        self._stops.note(by)
        self._cancel_the_void()

    def _cancel_the_void(self) -> None:
        for job, arrival in self._driving.copy().items():
            if self._stops.voids(arrival):
                job.cancel()

    def find(self, job_id: str) -> Job:
        if job_id not in self._jobs:
            raise unknown_name("job", job_id, list(self._jobs)[-10:])
        return self._jobs[job_id]
