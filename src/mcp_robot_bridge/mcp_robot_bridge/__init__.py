"""The MCP server: turns tool calls into requests to the stack."""
