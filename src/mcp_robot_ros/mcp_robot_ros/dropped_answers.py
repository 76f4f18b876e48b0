"""Sends again the answers that Fast DDS drops.

A server can get a request before it has discovered the client's reader. It then waits 0.1 s for that reader, and drops
the answer. On a busy machine this happens to a new client's first call, which may not be safe to repeat.
"""

import threading
import time
from collections.abc import Callable

# Each try can hold up the whole process for 0.1 s, so they are few. These are the seconds before each.
PAUSES = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0)


def send_until_delivered(send: Callable[[], bool]) -> None:
    """Calls `send`, which says whether the answer went out. If it did not, another thread goes on trying."""

    def go_on() -> None:
        for pause in PAUSES:
            time.sleep(pause)
            if send():
                return

    if not send():
        threading.Thread(target=go_on, name="dropped answer", daemon=True).start()
