"""Reads the files that users write."""

import os
import re
from pathlib import Path

from mcp_robot.errors import ConfigError
from mcp_robot.model.parts.file_limits import MAX_MESH_BYTES, require_within


def read_bytes(path: Path, limit: int = MAX_MESH_BYTES) -> bytes:
    """Reads a file, and refuses one of over `limit` bytes. The default limit is that of a mesh, the largest kind."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise ConfigError(f"{path}: {error.strerror}") from error
    require_within(path, len(data), limit, "bytes")
    return data


def require_no_pointer(path: Path, data: bytes) -> None:
    if data.startswith(b"version https://git-lfs"):
        raise ConfigError(f"{path} is only a pointer to a mesh. Run `git lfs pull` in its clone.") from None


def cache_folder() -> Path:
    """Returns where results are kept that are slow to compute. A wheel keeps its kernels elsewhere."""
    folder = os.environ.get("MCP_ROBOT_CACHE") or Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "mcp-robot"
    return Path(folder).expanduser()


def plain_text(text: str) -> str:
    """Returns the text without a byte-order mark or trailing blanks, and with Unix line ends."""
    return "\n".join(line.rstrip() for line in re.split(r"\r\n?|\n", text.removeprefix("\ufeff"))).rstrip()
