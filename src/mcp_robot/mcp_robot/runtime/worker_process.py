"""Calls the methods of an object that lives in another process.

The parent holds a `WorkerProcess`, and the worker runs `serve`. They exchange pickles over a private socket, so this
keeps out a worker's crashes, hangs and libraries, but it is no defence against a hostile worker.

This file imports only the standard library. A Python that lacks our packages runs it as a script, to serve a class
from another file: `python worker_process.py FILE CLASS [ARGUMENT ...]`.
"""

import gc
import os
import pickle
import runpy
import select
import signal
import socket
import struct
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any, NoReturn

MAX_MESSAGE_BYTES = 2**28
_SOCKET_VARIABLE = "MCP_ROBOT_WORKER_SOCKET"
_CHECKPOINT_SECONDS = 0.05
# A worker whose parent is gone has this long to finish its call, which may be writing to a servo.
_GRACE_SECONDS = 2.0


class WorkerError(Exception):
    """A call has failed. The message names the cause."""


class WorkerLost(WorkerError):
    """The worker has died, or was killed for a late or oversized reply. It takes no more calls."""


class MethodError(WorkerError):
    """The worker's method has raised an exception, whose class is named by `kind`. The worker takes further calls."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message or kind)
        self.kind = kind


class WorkerProcess:
    """Starts `command`, which must run `serve`. One thread at a time may call it, and any thread may close it.

    Messages begin with `name`. A reply may take `timeout` seconds, or any time if that is None, and the first may take
    `start_timeout` more. The worker prints the traceback of each method that raises, unless it is told to be `quiet`.
    """

    def __init__(
        self,
        name: str,
        command: Sequence[str],
        variables: Mapping[str, str],
        *,
        timeout: float | None = None,
        start_timeout: float = 0.0,
        quiet: bool = False,
    ) -> None:
        self._name, self._timeout, self._start_timeout, self._quiet = name, timeout, start_timeout, quiet
        self._unanswered = 0
        ours, theirs = socket.socketpair()
        with ours, theirs:
            if timeout is not None:
                # Without these, a worker that freezes in the middle of a long message would block us for ever.
                limit = struct.pack("ll", *divmod(round((timeout + start_timeout) * 1e6), 10**6))
                ours.setsockopt(socket.SOL_SOCKET, socket.SO_SNDTIMEO, limit)
                ours.setsockopt(socket.SOL_SOCKET, socket.SO_RCVTIMEO, limit)
            self._process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env={**variables, _SOCKET_VARIABLE: str(theirs.fileno())},
            )
            self._connection = Connection(ours.detach())

    @property
    def pid(self) -> int:
        return self._process.pid

    def call(self, method: str, *arguments: Any, checkpoint: Callable[[], None] = lambda: None) -> Any:
        """Returns what the worker's method returns, or raises a WorkerError.

        `checkpoint` is called while waiting, and may raise to give up. The worker goes on, and its reply is dropped.
        """
        request = pickle.dumps((method, arguments, self._quiet))
        if len(request) > MAX_MESSAGE_BYTES:
            raise WorkerError(f"{self._name} takes requests of {MAX_MESSAGE_BYTES} bytes at most, not {len(request)}.")
        seconds = float("inf") if self._timeout is None else self._timeout + self._start_timeout
        deadline = time.monotonic() + seconds
        try:
            self._connection.send_bytes(request)
            self._unanswered += 1
            while self._unanswered:
                checkpoint()
                if self._connection.poll(_CHECKPOINT_SECONDS):
                    result, failure = self._receive()
                elif time.monotonic() > deadline:
                    raise TimeoutError
        except (TimeoutError, BlockingIOError):
            self.close()
            raise WorkerLost(f"{self._name} did not answer within {seconds:g} s.") from None
        except (EOFError, OSError):
            self.close()
            raise WorkerLost(f"{self._name} {self._cause_of_loss()}") from None
        if failure:
            raise MethodError(*failure)
        return result

    def is_idle(self) -> bool:
        """True if the worker is alive and has finished every call, including those that were given up."""
        try:
            while self._connection.poll():
                self._receive()
        except (EOFError, OSError):
            return False
        return not self._unanswered and self._process.poll() is None

    def close(self) -> None:
        """Kills the worker. The socket stays open until this object is freed, as another thread may be reading it."""
        self._process.kill()
        self._process.wait()

    def _receive(self) -> Any:
        reply = self._connection.recv_bytes(MAX_MESSAGE_BYTES)
        self._unanswered, self._start_timeout = self._unanswered - 1, 0.0
        return pickle.loads(reply)

    def _cause_of_loss(self) -> str:
        if not self._connection.readable:
            return f"sent a reply of more than {MAX_MESSAGE_BYTES} bytes."
        if (status := self._process.returncode) < 0:
            return f"was ended by signal {-status} ({signal.strsignal(-status)})."
        return f"has ended with status {status}. Its output, in the stack's log, says why."


def _end_with_parent(descriptor: int) -> None:
    """Ends a busy worker once the parent's end of the socket has closed.

    Linux's own signal for this does not fit: it comes when the thread that started the worker ends.
    """
    hang_up = select.poll()
    hang_up.register(descriptor, select.POLLRDHUP)
    hang_up.poll()
    time.sleep(_GRACE_SECONDS)
    os._exit(0)


def _answer_calls(connection: Connection, target: object) -> None:
    with suppress(EOFError, ConnectionError):
        while True:
            method, arguments, quiet = connection.recv()
            try:
                reply = pickle.dumps((getattr(target, method)(*arguments), None))
            except Exception as error:
                if not quiet:
                    traceback.print_exc()
                reply = pickle.dumps((None, (type(error).__name__, str(error))))
            connection.send_bytes(reply)


def serve(make_target: Callable[[], object]) -> NoReturn:
    """The worker's main function. It makes the object, and calls its methods for the parent until that is gone."""
    # A terminal's Ctrl-C is meant for the parent, which may still have to brake the robot through this process.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    connection = Connection(int(os.environ.pop(_SOCKET_VARIABLE)))
    os.set_inheritable(connection.fileno(), False)
    threading.Thread(target=_end_with_parent, args=[connection.fileno()], daemon=True).start()
    # No destructor may run: LeRobot's would touch the servos, and MoveIt's can crash. So the object is kept to the end.
    try:
        # The collector would spend a fifth of a large library's import on searching it for garbage.
        gc.disable()
        target = make_target()
        gc.freeze()
        gc.enable()
        _answer_calls(connection, target)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


if __name__ == "__main__":
    serve(lambda: runpy.run_path(sys.argv[1])[sys.argv[2]](*sys.argv[3:]))
