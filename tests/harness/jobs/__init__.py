"""Whole jobs on seeded scenes, done through MCP and judged by the simulator under the referee of harm."""
