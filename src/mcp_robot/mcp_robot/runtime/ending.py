"""Waits for the moment at which a process should end."""

import os
import select
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from typing import NoReturn


def or_exit(job: Callable[[], None]) -> Callable[[], None]:
    """Wraps a thread's job so that an exception ends the process. A node without its listener would miss a stop."""

    def run() -> None:
        try:
            job()
        except BaseException:
            traceback.print_exc()
            os._exit(1)

    return run


class Ending:
    """The end of the process. It comes with SIGINT, SIGTERM or SIGHUP, or when a job given to `after` returns."""

    def __init__(self) -> None:
        self.failed = False
        # A signal can arrive on any of DDS's threads; the pipe wakes the main one.
        self._wake, self._waker = os.pipe()
        os.set_blocking(self._waker, False)
        signal.set_wakeup_fd(self._waker)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: None)

    def after(self, job: Callable[[], None]) -> None:
        def run() -> None:
            try:
                job()
            except BaseException:
                self.failed = True
                traceback.print_exc()
            finally:
                os.write(self._waker, b"\0")

        threading.Thread(target=run, daemon=True).start()

    def wait(self) -> None:
        os.read(self._wake, 1)

    def comes_within(self, seconds: float) -> bool:
        return bool(select.select([self._wake], [], [], seconds)[0])

    def exit(self) -> NoReturn:
        """Exits at once. A normal exit would wait for threads that still read a socket or stdin."""
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(int(self.failed))
