"""Stores a stream's entries as lines of JSON in a gzip file, which can be read up to wherever a crash cut it."""

import gzip
import queue
import threading
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from pydantic import Field, TypeAdapter

from mcp_robot.controllers.entries import Ended, Entry

FOLDER = "streams"
_SUFFIX = ".jsonl.gz"
_FLUSH_EVERY = 100
# This is ten minutes of ticks. Recording is given up if the disk falls further behind than that.
_MOST_WAITING = 60_000


class Recording:
    """Writes entries on a thread of its own, so that `note` never waits.

    It writes until the folder holds `most_bytes`, and calls `complain` if that limit or the disk stops it.
    """

    def __init__(self, home: Path, name: str, most_bytes: float, complain: Callable[[str], None]) -> None:
        self._path, self._most_bytes, self._complain = home / FOLDER / f"{name}{_SUFFIX}", most_bytes, complain
        self._entries: queue.SimpleQueue[Callable[[], Entry] | None] = queue.SimpleQueue()
        self._is_open = most_bytes > 0
        self._writer = threading.Thread(target=self._write, name="recording", daemon=True)

    def note(self, entry: Callable[[], Entry]) -> None:
        if self._is_open and self._entries.qsize() >= _MOST_WAITING:
            self._is_open = False
            self._complain(f"The disk cannot keep up with {self._path}, so the rest of this run is not recorded.")
        if self._is_open:
            self._entries.put(entry)

    def start(self) -> None:
        self._writer.start()

    def close(self, timeout: float) -> None:
        self.note(Ended)
        self._entries.put(None)
        self._writer.join(timeout)

    def _write(self) -> None:
        try:
            if self._most_bytes > 0:
                self._path.parent.mkdir(exist_ok=True)
                self._write_within(self._most_bytes - sum(file.stat().st_size for file in self._path.parent.iterdir()))
        except OSError as error:
            self._complain(f"This controller's run cannot be replayed whole: {error}")
        finally:
            self._is_open = False

    def _write_within(self, room: float) -> None:
        full = OSError(f"{self._path.parent} has reached --disk-limit")
        if room <= 0:
            raise full
        with self._path.open("xb") as raw, gzip.GzipFile(fileobj=raw, mode="wb", compresslevel=3) as file:
            for number, entry in enumerate(iter(self._entries.get, None)):
                file.write(entry().model_dump_json().encode() + b"\n")
                if number % _FLUSH_EVERY == 0:
                    file.flush()
                    if raw.tell() >= room:
                        raise full


def recordings(home: Path) -> list[Path]:
    return sorted((home / FOLDER).glob(f"*{_SUFFIX}"))


def entries_of(path: Path) -> Iterator[Entry]:
    """Yields a recording's entries. A damaged file raises OSError or ValueError, but a truncated one does not."""
    adapter: TypeAdapter[Entry] = TypeAdapter(Annotated[Entry, Field(discriminator="kind")])
    try:
        with gzip.open(path) as lines, suppress(EOFError):
            yield from (adapter.validate_json(line) for line in lines if line.endswith(b"\n"))
    except zlib.error as error:
        raise ValueError(str(error)) from error
