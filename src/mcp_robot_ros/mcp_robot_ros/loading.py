"""Speeds up the loading of modules that stay for the life of a process."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading_for_good() -> Iterator[None]:
    """Keeps the garbage collector from searching what is loaded in this context, both meanwhile and later."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
