"""Tracks which HTTP clients are still connected, and cancels the motions of one that left and cannot watch them."""

import asyncio
from collections import defaultdict
from collections.abc import Hashable

from mcp_robot.stack.calling import Goal

SESSION_HEADER = "mcp-session-id"
# A client may close one connection a moment before it opens the next.
_GRACE_SECONDS = 1.0


class Presence:
    """A client counts as present while any connection that it has used is open. Use this only on the event loop."""

    def __init__(self) -> None:
        self._clients_on: dict[Hashable, set[str]] = {}
        self._goals: defaultdict[str, set[Goal]] = defaultdict(set)

    def opened(self, connection: Hashable) -> None:
        self._clients_on[connection] = set()

    def seen(self, client: str, connection: Hashable) -> None:
        if connection in self._clients_on:
            self._clients_on[connection].add(client)

    def closed(self, connection: Hashable) -> None:
        for client in self._clients_on.pop(connection, ()):
            self._look_later(client)

    def began(self, client: str, goal: Goal) -> None:
        self._goals[client] = {other for other in self._goals[client] if not other.ended.done()} | {goal}
        self._look_later(client)

    def left(self, client: str) -> None:
        for goal in self._goals.pop(client, ()):
            if not goal.ended.done():
                goal.cancel()

    def _look_later(self, client: str) -> None:
        def look() -> None:
            if not any(client in clients for clients in self._clients_on.values()):
                self.left(client)

        asyncio.get_running_loop().call_later(_GRACE_SECONDS, look)
