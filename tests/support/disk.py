"""A disk that takes nothing more."""

import resource
from contextlib import contextmanager


@contextmanager
def full_disk(pid=0, room=0):
    """The kernel fails each write of that process, by default this one, beyond `room` bytes into any file."""
    limits = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)
