"""Runs a job as the leader of its process group, and ends the group when standard input closes.

The server holds the other end of that pipe, so the job ends however the server does.
"""

import os
import signal
import subprocess
import sys
import threading
import time

GRACE_SECONDS = 3.0
_LOWEST_PRIORITY = 19


def _end_with_the_server() -> None:
    os.read(0, 1)
    os.killpg(0, signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    os.killpg(0, signal.SIGKILL)


def main() -> None:
    # The robot's nodes come first.
    os.nice(_LOWEST_PRIORITY)
    try:
        job = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)
    except OSError as error:
        sys.exit(f"{sys.argv[1]}: {error.strerror}")
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=_end_with_the_server, daemon=True).start()
    code = job.wait()
    os.killpg(0, signal.SIGTERM)
    sys.exit(code if code >= 0 else 128 - code)


if __name__ == "__main__":
    main()
