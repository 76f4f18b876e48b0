"""The MCP server. It is built on the SDK's low-level server, so that every error can carry violations."""

import json
import logging
import os
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import mcp_types
from mcp import MCPError
from mcp.server.lowlevel import Server

from mcp_robot import __version__
from mcp_robot.contracts.violations import Refusal, refusal, unknown_name
from mcp_robot.stack.component import as_refusal
from mcp_robot_bridge import guide
from mcp_robot_bridge.asking import Context, Conversation, Conversations, ask_by_request, can_ask
from mcp_robot_bridge.bridge import Bridge
from mcp_robot_bridge.intake import RECEIPT, Intake
from mcp_robot_bridge.presence import SESSION_HEADER, Presence
from mcp_robot_bridge.results import Rejection, plain
from mcp_robot_bridge.shared_waits import SharedWaits
from mcp_robot_bridge.stopper import Stopper
from mcp_robot_bridge.tool import Result, Session, Tool
from mcp_robot_bridge.tools import documents, lerobot_tools, robot_tools
from mcp_robot_lerobot.workbench import Workbench


@dataclass(frozen=True)
class McpServer:
    """A transport passes each message through the intake, and then to the SDK's server."""

    sdk: Server[Any]
    intake: Intake


def _tool_result(result: Result) -> mcp_types.CallToolResult:
    data = plain(result)
    text = mcp_types.TextContent(text=json.dumps(data, separators=(",", ":")))
    is_error = data.get("status") in ("rejected", "failed")
    structured = data if result.structured else None
    return mcp_types.CallToolResult(content=[*result.images(), text], structured_content=structured, is_error=is_error)


def _default_toolsets(workbench: Workbench) -> tuple[str, ...]:
    try:
        _ = workbench.environment
    except Refusal:
        return ("robot",)
    return "robot", "lerobot"


def _offered(tools: dict[str, Tool], name: str, read_only: bool) -> Tool:
    if name not in tools:
        raise unknown_name("tool", name, (name for name, tool in tools.items() if _is_allowed(tool, read_only)))
    if not _is_allowed(tools[name], read_only):
        raise refusal("not_permitted", f"This server is read-only. For {name}, start it without --read-only.")
    return tools[name]


def _is_allowed(tool: Tool, read_only: bool) -> bool:
    return not read_only or tool.effect in ("reads", "stops")


def build_server(
    node: Bridge | None,
    home: Path,
    toolsets: tuple[str, ...] | None,
    read_only: bool = False,
    presence: Presence | None = None,
) -> McpServer:
    """Builds the server with its tools and resources.

    On stdio it needs no `presence`, because the bridge ends with its one client.
    """
    workbench, conversations = Workbench(home), Conversations()
    toolsets = toolsets or _default_toolsets(workbench)
    tools = (robot_tools(node.robot) if node and "robot" in toolsets else {}) | (
        lerobot_tools() if "lerobot" in toolsets else {}
    )
    clients_approve = bool(node and node.settings.asks_approval and node.settings.approver == "anyone")
    stopper, waits = (Stopper(node), SharedWaits(node)) if node else (None, None)

    def session(context: Context) -> Session:
        client = context.session.client_params
        name = "".join(filter(str.isprintable, client.client_info.name[:60])) if client else "an MCP client"
        owner, progress = f"{name} (bridge process {os.getpid()})", context.session.report_progress
        caller = Session(node, workbench, owner, progress, lambda _: None, RECEIPT.get(), stopper, waits)
        if presence is None or context.request is None:
            return caller
        # The newer protocol has no sessions, so there a client is known only by its name.
        key = context.request.headers.get(SESSION_HEADER, name)
        presence.seen(key, tuple(context.request.scope["client"]))
        return replace(caller, owns=partial(presence.began, key))

    async def list_tools(_: Context, __: object) -> mcp_types.ListToolsResult:
        return mcp_types.ListToolsResult(tools=[t.listing() for t in tools.values() if _is_allowed(t, read_only)])

    def rejection(error: Exception) -> mcp_types.CallToolResult:
        return _tool_result(
            Rejection(violations=list(as_refusal(error, Bridge.name, logging.getLogger(Bridge.name).error).violations))
        )

    async def carry_out(call: mcp_types.CallToolRequestParams, caller: Session) -> mcp_types.CallToolResult:
        try:
            arguments = (tool := _offered(tools, call.name, read_only)).parse(call.arguments or {})
            if node and not tool.is_lerobots and tool.effect != "stops":
                await node.ready()
            return _tool_result(await tool.handler(caller, arguments))
        except Exception as error:
            return rejection(error)

    async def call_tool(
        context: Context, call: mcp_types.CallToolRequestParams
    ) -> mcp_types.CallToolResult | mcp_types.InputRequiredResult:
        caller = session(context)
        if call.request_state is not None:
            try:
                return await conversations.reply(conversations.answered(call), context)
            except Refusal as refused:
                return rejection(refused)
        if not (clients_approve and can_ask(context)):
            return await carry_out(call, caller)
        if context.session.can_send_request:
            return await carry_out(call, replace(caller, ask=partial(ask_by_request, context)))
        conversation = Conversation(
            call.name, lambda own: carry_out(call, replace(caller, ask=own.ask, report_progress=own.report_progress))
        )
        return await conversations.reply(conversation, context)

    async def list_resources(_: Context, __: object) -> mcp_types.ListResourcesResult:
        return mcp_types.ListResourcesResult(resources=documents.resources_of(node.robot) if node else [])

    async def list_templates(_: Context, __: object) -> mcp_types.ListResourceTemplatesResult:
        return mcp_types.ListResourceTemplatesResult(resource_templates=documents.TEMPLATES if node else [])

    async def read_resource(
        context: Context, request: mcp_types.ReadResourceRequestParams
    ) -> mcp_types.ReadResourceResult:
        try:
            await session(context).node.ready()
            text, mime_type = await documents.read(session(context), request.uri)
        except Refusal as refused:
            code = mcp_types.INTERNAL_ERROR if refused.violations[0].code == "unavailable" else mcp_types.INVALID_PARAMS
            data = plain(Rejection(violations=list(refused.violations))) | {"uri": request.uri}
            raise MCPError(code, str(refused), data) from None
        return mcp_types.ReadResourceResult(
            contents=[mcp_types.TextResourceContents(uri=request.uri, text=text, mime_type=mime_type)]
        )

    sdk = Server(
        "mcp-robot",
        version=__version__,
        title="MCP-Robot",
        instructions=(guide.instructions(node.robot) if node else guide.LEROBOT_ALONE) + guide.READ_ONLY * read_only,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_list_resource_templates=list_templates,
        on_read_resource=read_resource,
    )
    stopping_tools = [name for name, tool in tools.items() if tool.effect == "stops"]
    return McpServer(sdk, Intake(home, workbench.jobs, stopper, stopping_tools))
