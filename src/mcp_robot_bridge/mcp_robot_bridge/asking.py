"""Asks the person at an MCP client to approve a motion, under both the older and the newer protocol."""

import asyncio
import secrets
from collections.abc import Callable, Coroutine
from typing import Any

import mcp_types
from mcp.server.context import ServerRequestContext

from mcp_robot.contracts.violations import refusal

type Context = ServerRequestContext[Any, Any]

_FIELD = "approve"
_FORM = {
    "type": "object",
    "properties": {_FIELD: {"type": "boolean", "title": "Let the robot do this", "default": False}},
    "required": [_FIELD],
}
_FORMS = mcp_types.ClientCapabilities(
    elicitation=mcp_types.ElicitationCapability(form=mcp_types.FormElicitationCapability())
)
_MOST_UNANSWERED = 64


def can_ask(context: Context) -> bool:
    return context.session.check_client_capability(_FORMS)


def _is_yes(reply: object) -> bool:
    if not isinstance(reply, mcp_types.ElicitResult):
        return False
    return reply.action == "accept" and (reply.content or {}).get(_FIELD) is True


async def ask_by_request(context: Context, text: str) -> bool:
    """Asks by an elicitation request from the server, as protocol versions up to 2025-11-25 do. True means yes."""
    return _is_yes(await context.session.elicit_form(text, _FORM, context.request_id))


class Conversation:
    """One tool call that spans several requests, as under protocol versions from 2026-07-28.

    There a question ends the client's request, and the answer comes with the next request.
    """

    def __init__(self, tool: str, work: Callable[["Conversation"], Coroutine[Any, Any, mcp_types.CallToolResult]]):
        self.tool = tool
        self._context: Context | None = None
        self._question: asyncio.Future[str] = asyncio.Future()
        self._answer: asyncio.Future[bool] = asyncio.Future()
        self._call = asyncio.create_task(work(self))

    async def ask(self, text: str) -> bool:
        if self._question.done():
            self._question = asyncio.Future()
        self._answer = asyncio.Future()
        self._question.set_result(text)
        return await self._answer

    async def report_progress(self, progress: float, total: float | None, message: str | None) -> None:
        if self._context:
            await self._context.session.report_progress(progress, total, message)

    def hear(self, reply: object) -> None:
        """Takes the client's answer.

        It is ignored if the operator has answered meanwhile, even if another question has come up since.
        """
        if not (self._question.done() or self._answer.done()):
            self._answer.set_result(_is_yes(reply))

    async def next_step(self, context: Context) -> mcp_types.CallToolResult | str:
        """Waits for the tool call, and returns its result or the text of its next question."""
        self._context = context
        try:
            either: list[asyncio.Future[Any]] = [self._call, self._question]
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            self._call.cancel()
            raise
        finally:
            self._context = None
        if self._call.done():
            return self._call.result()
        text, self._question = self._question.result(), asyncio.Future()
        return text


class Conversations:
    """The conversations that wait for a client's answer.

    Each has a key that only its client was told, and that works once.
    """

    def __init__(self) -> None:
        self._waiting: dict[str, Conversation] = {}

    def answered(self, call: mcp_types.CallToolRequestParams) -> Conversation:
        conversation = self._waiting.pop(call.request_state or "", None)
        if conversation is None or conversation.tool != call.name:
            raise refusal("not_permitted", "This answers no open question. Call the tool afresh.")
        conversation.hear((call.input_responses or {}).get(_FIELD))
        return conversation

    async def reply(
        self, conversation: Conversation, context: Context
    ) -> mcp_types.CallToolResult | mcp_types.InputRequiredResult:
        if not isinstance(step := await conversation.next_step(context), str):
            return step
        if len(self._waiting) >= _MOST_UNANSWERED:
            del self._waiting[next(iter(self._waiting))]
        self._waiting[key := secrets.token_urlsafe()] = conversation
        form = mcp_types.ElicitRequest(params=mcp_types.ElicitRequestFormParams(message=step, requested_schema=_FORM))
        return mcp_types.InputRequiredResult(input_requests={_FIELD: form}, request_state=key)
