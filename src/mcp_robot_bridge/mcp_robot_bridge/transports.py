"""Serves MCP on standard input and output, or on loopback HTTP behind a token."""

import asyncio
import secrets
import socket
from contextlib import closing, suppress
from typing import Any, TextIO, cast

import anyio
import uvicorn
from mcp.server.stdio import stdio_server
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from mcp_robot_bridge.http_intake import EARLIEST, WatchedListener, with_intake
from mcp_robot_bridge.presence import SESSION_HEADER, Presence
from mcp_robot_bridge.server import McpServer
from mcp_robot_bridge.stdin_reader import StdinReader

# This many bytes hold a trajectory with the most points that the verifier accepts.
_LARGEST_REQUEST = 16 * 2**20
# An open connection shows that its client is still there, so neither side should close an idle one.
_KEEP_ALIVE_SECONDS = 86_400


def serve_stdio(server: McpServer, requests: int, output: TextIO) -> None:
    """Serves MCP on the file descriptor `requests` and on `output`, until the client closes the former."""

    async def serve() -> None:
        lines = StdinReader(server.intake, requests)
        with closing(server.intake.hear_of_stops(lines.is_caught_up)):
            async with stdio_server(cast(anyio.AsyncFile[str], lines), anyio.wrap_file(output)) as (reader, writer):
                await server.sdk.run(reader, writer, server.sdk.create_initialization_options())

    # A client may end before it has been answered.
    with suppress(BrokenPipeError):
        asyncio.run(serve())


def _behind_token(app: ASGIApp, token: str) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        offered = dict(scope.get("headers", ())).get(b"authorization", b"")
        if scope["type"] == "lifespan" or secrets.compare_digest(offered, f"Bearer {token}".encode()):
            await app(scope, receive, send)
        else:
            message = {"error": "Send the header 'Authorization: Bearer TOKEN', with the token that 'up' printed."}
            await JSONResponse(message, 401, {"WWW-Authenticate": "Bearer"})(scope, receive, send)

    return guarded


def _noting_sessions(app: ASGIApp, presence: Presence) -> ASGIApp:
    async def noted(scope: Scope, receive: Receive, send: Send) -> None:
        if session := dict(scope.get("headers", ())).get(SESSION_HEADER.encode(), b"").decode("latin-1"):
            presence.seen(session, tuple(scope["client"]))
            if scope["method"] == "DELETE":
                presence.left(session)
        await app(scope, receive, send)

    return noted


def serve_http(server: McpServer, listener: socket.socket, token: str, presence: Presence) -> None:
    """Serves MCP over HTTP to clients that have the token.

    On loopback, the SDK also refuses requests with a foreign Host or Origin header.
    """
    watched = WatchedListener(listener)

    class Watched(H11Protocol):
        def connection_made(self, transport: Any) -> None:
            super().connection_made(transport)
            presence.opened(self.client)

        def data_received(self, data: bytes) -> None:
            if (self.cycle is None or self.cycle.response_complete) and not self.conn.trailing_data[0]:
                # These are a request's first bytes. uvicorn copies the state into its scope.
                self.app_state = {**self.app_state, EARLIEST: watched.empty_at_ns.get(self.client, 0)}
            super().data_received(data)

        def connection_lost(self, exc: Exception | None) -> None:
            presence.closed(self.client)
            super().connection_lost(exc)

    app = _noting_sessions(server.sdk.streamable_http_app(max_request_body_size=_LARGEST_REQUEST), presence)
    config = uvicorn.Config(
        _behind_token(with_intake(app, server.intake, _LARGEST_REQUEST), token),
        log_level="warning",
        http=Watched,
        proxy_headers=False,
        timeout_keep_alive=_KEEP_ALIVE_SECONDS,
        headers=[("Keep-Alive", f"timeout={_KEEP_ALIVE_SECONDS}")],
    )

    async def look() -> bool:
        return watched.look()

    async def serve() -> None:
        loop, looking = asyncio.get_running_loop(), asyncio.create_task(watched.keep_looking())
        with closing(server.intake.hear_of_stops(lambda: asyncio.run_coroutine_threadsafe(look(), loop).result())):
            await uvicorn.Server(config).serve([watched])
        looking.cancel()

    asyncio.run(serve())
