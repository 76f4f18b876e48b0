"""Finds checkouts of LeRobot on this machine."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from mcp_robot_lerobot.environment import is_checkout

_MOST_FOLDERS = 20_000
_SKIPPED = ("node_modules", "site-packages", "__pycache__")


def find_checkouts(roots: Iterable[Path], max_depth: int) -> Iterator[Path]:
    """Yields the checkouts up to `max_depth` folders below `roots`, the shallowest first."""
    level = [root.resolve() for root in roots]
    seen: set[Path] = set()
    for _ in range(max_depth + 1):
        below: list[Path] = []
        for folder in level:
            if folder in seen or len(seen) > _MOST_FOLDERS:
                continue
            seen.add(folder)
            with suppress(OSError):
                if is_checkout(folder):
                    yield folder
                    continue
                names = sorted(entry.name for entry in os.scandir(folder) if entry.is_dir(follow_symlinks=False))
                below += [folder / name for name in names if not name.startswith(".") and name not in _SKIPPED]
        level = below


def commit_of(checkout: Path | None) -> str | None:
    """Returns the checkout's commit, read from its files. Git would run whatever the checkout's settings name."""
    if checkout is None:
        return None
    git = checkout / ".git"
    with suppress(OSError, UnicodeError):
        head = (git / "HEAD").read_text().strip()
        if (branch := head.removeprefix("ref: ")) != head and (git / branch).is_file():
            head = (git / branch).read_text().strip()
        elif branch != head:
            lines = (git / "packed-refs").read_text().splitlines()
            head = next((line.split()[0] for line in lines if line.endswith(f" {branch}")), "")
        return head if re.fullmatch(r"[0-9a-f]{40,64}", head) else None
    return None
