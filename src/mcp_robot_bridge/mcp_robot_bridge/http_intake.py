"""Gives each HTTP request its place in the order of requests, and takes a stop out before the SDK sees it."""

import asyncio
import os
import socket
import time
from typing import Any

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mcp_robot_bridge.intake import LOOK_SECONDS, RECEIPT, Intake, alone, has_unread_input

EARLIEST = "earliest_ns"


class WatchedListener(socket.socket):
    """A listening socket that records when it, and each connection that it accepted, last had no unread input.

    Use it only on the event loop.
    """

    def __init__(self, listener: socket.socket) -> None:
        super().__init__(fileno=os.dup(listener.fileno()))
        # The key is the client's address, or None for the listening socket itself.
        self._sockets: dict[Any, socket.socket] = {None: self}
        self.empty_at_ns: dict[Any, int] = {None: 0}

    def accept(self) -> tuple[socket.socket, Any]:
        connection, client = super().accept()
        self._sockets[client], self.empty_at_ns[client] = connection, self.empty_at_ns[None]
        return connection, client

    def look(self) -> bool:
        """Records the time for each socket that has no unread input, and returns True if none has any."""
        now_ns, is_caught_up = time.monotonic_ns(), True
        for client, connection in list(self._sockets.items()):
            if connection.fileno() < 0:
                del self._sockets[client], self.empty_at_ns[client]
            elif has_unread_input(connection.fileno()):
                is_caught_up = False
            else:
                self.empty_at_ns[client] = now_ns
        return is_caught_up

    async def keep_looking(self) -> None:
        while True:
            self.look()
            await asyncio.sleep(LOOK_SECONDS)


def with_intake(app: ASGIApp, intake: Intake, largest_body: int) -> ASGIApp:
    """Wraps an ASGI app so that each POST passes through the intake first.

    A body over `largest_body` bytes is not read to its end here, and is left for the SDK to refuse.
    """

    async def taken_in(scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST":
            await app(scope, receive, send)
            return
        body, has_more = bytearray(), True
        while has_more and len(body) <= largest_body:
            if (part := await receive())["type"] != "http.request":
                return
            body += part.get("body", b"")
            has_more = part.get("more_body", False)
        message, receipt = intake.receive(bytes(body), alone(scope["state"][EARLIEST]))
        RECEIPT.set(receipt)
        if receipt.stop:
            headers = [header for header in scope["headers"] if header[0] != b"content-length"]
            scope = {**scope, "headers": [*headers, (b"content-length", b"%d" % len(message))]}
        unread: list[Message] = [{"type": "http.request", "body": message, "more_body": has_more}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        await app(scope, receive_again, send)

    return taken_in
