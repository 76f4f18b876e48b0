"""Folders that are slow to fill, and so are kept between runs and shared by the workers of one."""

import fcntl
import hashlib
import shutil

from tests.support.core import ROOT


def filled_once(name, fill, *inputs):
    """Returns a folder that `fill` has filled. It is filled anew whenever the `inputs`, bytes or text, change."""
    key = hashlib.sha256(repr(inputs).encode()).hexdigest()
    folder = ROOT / ".workspace" / "tests" / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not ((stamp := folder.with_suffix(".stamp")).exists() and folder.exists() and stamp.read_text() == key):
            stamp.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            fill(folder)
            stamp.write_text(key)
    return folder
