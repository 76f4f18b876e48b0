"""Serves MCP on standard input and output, or on loopback HTTP behind a token."""

import asyncio
import secrets
import socket
from typing import Any, TextIO

import anyio
import uvicorn
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

# Room for a trajectory of the most points that the verifier takes.
_LARGEST_REQUEST = 16 * 2**20


def serve_stdio(server: Server[Any], output: TextIO) -> None:
    """Returns when the client closes standard input."""

    async def serve() -> None:
        async with stdio_server(stdout=anyio.wrap_file(output)) as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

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


def serve_http(server: Server[Any], listener: socket.socket, token: str) -> None:
    """On loopback, the SDK also refuses foreign hosts and origins."""
    app = _behind_token(server.streamable_http_app(max_request_body_size=_LARGEST_REQUEST), token)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
