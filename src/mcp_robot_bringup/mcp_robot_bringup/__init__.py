"""The mcp-robot command, and the configuration that it starts the stack from."""
