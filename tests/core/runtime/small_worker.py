"""The object that the tests of worker processes call."""

import os
import threading
from pathlib import Path


class Small:
    def __init__(self, *arguments):
        if "broken" in arguments:
            raise RuntimeError("it cannot be made")
        self._arguments = arguments

    def echo(self, *values):
        return self._arguments + values

    def zeros(self, count):
        return bytes(count)

    def divide(self, a, b):
        return a / b

    def exit(self, status):
        os._exit(status)

    def read(self, pipe):
        return Path(pipe).read_text()

    def hang(self):
        print(os.getpid(), flush=True)
        threading.Event().wait()
