"""A disk that takes nothing more, for root too. No real one is filled, and nothing is mounted."""

import os
import resource
import subprocess
from contextlib import contextmanager

from tests.support.stack import RUN, environment

# What goes before a command, so that it is bound by the permissions of files.
UNPRIVILEGED = ("setpriv", "--bounding-set=-dac_override", "--inh-caps=-all") if os.geteuid() == 0 else ()
# The kernel's words for a write that fails.
CAUSES = {"read-only": "Permission denied", "full": "File too large"}


@contextmanager
def full_disk(pid=0, room=0):
    """The kernel fails each write of that process, by default this one, beyond `room` bytes into any file."""
    limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)


@contextmanager
def read_only(*paths):
    """It binds only an `UNPRIVILEGED` process."""
    modes = {path: path.stat().st_mode for path in paths}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    try:
        yield
    finally:
        for path, mode in modes.items():
            path.chmod(mode)


def command_on(disk, home, *arguments):
    """Runs an mcp-robot command to which the home is one of `CAUSES`."""
    is_full = disk == "full"
    with read_only(*(() if is_full else (home, *home.glob("runtime"), *home.glob("logs"), *home.glob("*/*.lock")))):
        return subprocess.run(
            [*(("prlimit", "--fsize=0") if is_full else UNPRIVILEGED), RUN, *arguments],
            env=environment(home),
            capture_output=True,
            text=True,
            timeout=240,
            stdin=subprocess.DEVNULL,
        )
