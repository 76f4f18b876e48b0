"""The error for what an operator has to put right. Refusals of requests are in contracts.violations."""


class ConfigError(Exception):
    """A file or setting that cannot be used. The message names it and the cause."""
