"""Writes and reads one episode's file. It has the name NAME.part until it is whole."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from mcap.reader import make_reader
from mcap.records import Channel, Message, Metadata, Schema
from mcap.stream_reader import StreamReader
from mcap.writer import Writer
from mcap_ros2.decoder import DecoderFactory

from mcp_robot.errors import ConfigError
from mcp_robot.learning.episodes.summary import FORMAT_VERSION, Summary

UNFINISHED = ".part"
_METADATA = "mcp_robot"
_INDEX_BYTES_PER_CHUNK = 160

# This is a ROS type's name, and its definition with all that it depends on.
type MessageType = tuple[str, bytes]


class EpisodeWriter:
    def __init__(
        self, path: Path, summary: Summary, types: Mapping[str, MessageType], suffix: str = UNFINISHED
    ) -> None:
        self.path, self.draft, self._types = path, path.with_name(path.name + suffix), types
        self._channels: dict[str, int] = {}
        self._index_bytes = len(summary.model_dump_json())
        self._file = self.draft.open("wb")
        try:
            self._writer = Writer(self._file)
            self._writer.start(profile="ros2")
            self._describe(summary)
            self.flush()
        except OSError:
            self.abandon()
            raise

    @property
    def size(self) -> int:
        """The file's size in bytes, including an estimate of what finishing it will add."""
        return self._file.tell() + self._index_bytes

    def _describe(self, summary: Summary) -> None:
        self._writer.add_metadata(_METADATA, {"format": str(FORMAT_VERSION), "summary": summary.model_dump_json()})

    def add(self, topic: str, stamp_ns: int, data: bytes) -> None:
        if topic not in self._channels:
            name, definition = self._types[topic]
            self._index_bytes += len(definition)
            schema = self._writer.register_schema(name, "ros2msg", definition)
            self._channels[topic] = self._writer.register_channel(topic, "cdr", schema, {"offered_qos_profiles": ""})
        self._writer.add_message(self._channels[topic], stamp_ns, data, stamp_ns)

    def flush(self) -> None:
        self._index_bytes += _INDEX_BYTES_PER_CHUNK
        self._writer.flush()  # type: ignore[no-untyped-call]

    def finish(self, summary: Summary) -> None:
        self._describe(summary)
        self._writer.finish()  # type: ignore[no-untyped-call]
        self._file.flush()
        os.fsync(self._file.fileno())
        self._file.close()
        self.draft.rename(self.path)

    def abandon(self) -> None:
        with suppress(OSError):
            self._file.close()


def _summary(path: Path, record: Metadata) -> Summary:
    if (version := int(record.metadata["format"])) > FORMAT_VERSION:
        raise ConfigError(f"{path} has format {version}, but this release reads up to {FORMAT_VERSION}.")
    return Summary.model_validate_json(record.metadata["summary"])


def read_summary(path: Path) -> Summary:
    try:
        with path.open("rb") as file:
            return _summary(path, [entry for entry in make_reader(file).iter_metadata() if entry.name == _METADATA][-1])
    except ConfigError:
        raise
    except Exception as error:
        # A damaged file fails in whatever way its bytes lead the reader to.
        raise ConfigError(f"{path} is not an episode that can be read: {error!r}") from error


def read_messages(path: Path) -> Iterator[tuple[str, int, Any]]:
    """Yields each message's topic, stamp (ns) and content, decoded by the definitions in the file itself."""
    with path.open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        for _, channel, message, decoded in reader.iter_decoded_messages():
            yield channel.topic, message.log_time, decoded


def _whole_records(draft: Path) -> Iterator[Any]:
    with draft.open("rb") as file, suppress(Exception):
        yield from StreamReader(file, validate_crcs=True).records


def recover(draft: Path, why: str) -> None:
    """Turns all that can be read of an unfinished file into a whole one. `why` says why its end is lost."""
    path, records = draft.with_suffix(""), _whole_records(draft)
    first = next((record for record in records if isinstance(record, Metadata)), None)
    if first is not None:
        summary, schemas, topics = _summary(draft, first), {}, {}
        types: dict[str, MessageType] = {}
        writer, last_ns = EpisodeWriter(path, summary, types, ".recovering"), summary.start_ns
        try:
            for record in records:
                if isinstance(record, Schema):
                    schemas[record.id] = record.name, record.data
                elif isinstance(record, Channel):
                    topics[record.id], types[record.topic] = record.topic, schemas[record.schema_id]
                elif isinstance(record, Message):
                    writer.add(topics[record.channel_id], record.log_time, record.data)
                    last_ns = max(last_ns, record.log_time)
            writer.finish(summary.but(end_ns=last_ns, lost=why))
        except OSError:
            writer.abandon()
            writer.draft.unlink(missing_ok=True)
            raise
    draft.unlink()
