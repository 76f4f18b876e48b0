"""Carries messages to the processes of this user's stacks, with no need for ROS or a disk.

Each listens on a Unix socket in Linux's abstract namespace. The kernel lists those, and drops one with its process.
A frozen listener gets its message when it thaws.
"""

import hashlib
import json
import os
import re
import secrets
import socket
import struct
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Literal

type Role = Literal["adapter", "bridge", "member"]

GROUP_VARIABLE = "MCP_ROBOT_ESTOP_GROUP"
_LONGEST_MESSAGE = 65_536
_CREDENTIALS = struct.Struct("iII")


def key_of(name: Path | str) -> str:
    return hashlib.sha256(os.fsencode(name)).hexdigest()[:16]


def _prefix(role: Role) -> str:
    return f"mcp-robot/{os.geteuid()}/{role}"


def _group() -> str:
    return key_of(os.environ.get(GROUP_VARIABLE, ""))


def _reaches(group: str) -> bool:
    """Returns whether a call to every stack goes to a stack of this `group`.

    A caller that names a group reaches only that group. No stack can hide from a caller that names none.
    """
    return not os.environ.get(GROUP_VARIABLE) or group == _group()


def _is_this_user(connection: socket.socket) -> bool:
    """An abstract socket has no permissions, so each side asks the kernel who the other is."""
    _, user, _ = _CREDENTIALS.unpack(connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size))
    return bool(user == os.geteuid())


class Listener:
    """Answers each message on a thread of its own, until it is closed. Messages and answers are JSON values."""

    def __init__(self, role: Role, home: Path, answer: Callable[[Any], Any]) -> None:
        self._answer, self._socket = answer, socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._socket.bind(f"\0{_prefix(role)}/{key_of(home)}/{_group()}/{secrets.token_hex(4)}")
        self._socket.listen()
        threading.Thread(target=self._accept, name="hotline", daemon=True).start()

    def _accept(self) -> None:
        with self._socket, suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=(self._socket.accept()[0],), daemon=True).start()

    def _serve(self, connection: socket.socket) -> None:
        with connection, suppress(ConnectionError):
            if _is_this_user(connection) and (message := connection.recv(_LONGEST_MESSAGE)):
                connection.send(json.dumps(self._answer(json.loads(message))).encode())

    def close(self) -> None:
        self._socket.shutdown(socket.SHUT_RDWR)


class Call:
    """Sends one message at once to each listener with a role: in the stack of `home`, or with `every_stack` in all."""

    def __init__(self, role: Role, home: Path, message: Any, every_stack: bool = False) -> None:
        listed = Path("/proc/net/unix").read_text(encoding="latin-1")
        self._lines: list[tuple[str, socket.socket]] = []
        for name, stack, group in sorted(set(re.findall(rf"@({_prefix(role)}/(\w+)/(\w+)/\w+)", listed))):
            if stack == key_of(home) or (every_stack and _reaches(group)):
                self._send(name, stack, json.dumps(message).encode())

    def _send(self, name: str, stack: str, message: bytes) -> None:
        line = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)
        with suppress(OSError):
            line.connect(f"\0{name}")
            if _is_this_user(line):
                line.send(message)
                self._lines.append((stack, line))
                return
        line.close()

    def answers(self, timeout: float) -> list[tuple[str, Any]]:
        """Returns each listener's home key and answer. The answer is None if none came within `timeout` seconds."""
        deadline, found = time.monotonic() + timeout, []
        with ExitStack() as lines:
            for stack, line in self._lines:
                lines.enter_context(line).settimeout(max(deadline - time.monotonic(), 0.0))
                try:
                    found.append((stack, json.loads(line.recv(_LONGEST_MESSAGE) or b"null")))
                except OSError:
                    found.append((stack, None))
        return found
