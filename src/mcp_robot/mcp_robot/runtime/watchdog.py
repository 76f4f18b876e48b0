"""Bounds the time of a call into a plug-in, so that one which never returns cannot hold up a stop."""

import ctypes
import threading
from collections.abc import Callable
from concurrent.futures import Future

from mcp_robot.runtime.deadlines import result_within


def call_within[T](seconds: float, function: Callable[[], T]) -> T:
    """Calls the function on a thread of its own. If it is late, this tells it to exit and raises a TimeoutError."""
    future = Future[T]()

    def run() -> None:
        try:
            future.set_result(function())
        except BaseException as error:
            future.set_exception(error)

    (thread := threading.Thread(target=run, name="plug-in", daemon=True)).start()
    try:
        return result_within(future, seconds)
    except TimeoutError:
        if future.done():
            raise
    # Python has no other way to end a thread. One that is blocked outside Python ends when it comes back.
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit))
    raise TimeoutError(f"it has not returned after {seconds:g} s")
