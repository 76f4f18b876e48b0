"""One module per command, or family of commands. Each is imported only when it is run."""
