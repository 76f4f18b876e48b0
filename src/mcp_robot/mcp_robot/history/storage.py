"""Explains why a file cannot be used, naming the cause and the repair."""

import errno

_REPAIRS = {
    errno.ENOSPC: "Free some space",
    errno.EDQUOT: "Free some space",
    errno.EFBIG: "Raise the limit on the size of files",
    errno.EROFS: "Make it writable",
    errno.EACCES: "Correct its permissions",
    errno.EIO: "Check the disk",
    errno.ENOENT: "It or its folder has been deleted or moved. Start again",
    errno.ENOTDIR: "Move the file that stands in a folder's place",
    errno.EEXIST: "Move the file that stands in a folder's place",
    errno.EISDIR: "Move the folder that stands in a file's place",
}


def storage_problem(error: BaseException, otherwise_in: object = None) -> str | None:
    """Returns a message for a storage error, or None for any other kind of error.

    A failed write names no file, so the caller gives the place of its own files as `otherwise_in`.
    """
    if not isinstance(error, OSError) or error.errno not in _REPAIRS:
        return None
    place = error.filename or (f"a file, probably in {otherwise_in}" if otherwise_in else "a file")
    return f"cannot use {place}: {error.strerror}. {_REPAIRS[error.errno]}."
