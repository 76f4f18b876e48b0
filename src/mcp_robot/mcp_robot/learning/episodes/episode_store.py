"""The folder of episodes. File names sort in the order of recording, and end with the id."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from mcp_robot.contracts.violations import unknown_name
from mcp_robot.learning.episodes.summary import Summary

_IDS_LISTED = 5


def id_of(path: Path) -> str:
    return path.stem.rpartition("-")[2]


class EpisodeStore:
    def __init__(self, home: Path) -> None:
        self.folder = home / "episodes"

    def path_for(self, summary: Summary) -> Path:
        return self.folder / f"{''.join(filter(str.isalnum, summary.began))}-{summary.id}.mcap"

    def files(self) -> list[Path]:
        return sorted(self.folder.glob("*.mcap"))

    def named(self, ids: Sequence[str]) -> list[Path]:
        files = {id_of(path): path for path in self.files()}
        for episode in ids:
            if episode not in files:
                raise unknown_name("episode", episode, list(files)[-_IDS_LISTED:])
        return [files[episode] for episode in dict.fromkeys(ids)]

    def used_bytes(self) -> int:
        used = 0
        with suppress(OSError):
            for entry in os.scandir(self.folder):
                with suppress(FileNotFoundError):
                    used += entry.stat().st_size
        return used
