"""Agent-written controllers: their sandbox, the filter behind it, and their rehearsal."""
