"""Whom a call on the hotline reaches."""

import secrets
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from mcp_robot.safety.authority.hotline import GROUP_VARIABLE, Call, Listener


@pytest.mark.parametrize(
    ("group", "every_stack", "reached"),
    [("", True, ["/a", "/b", "/c", "/d"]), ("one", True, ["/a", "/b", "/c"]), ("", False, ["/a"])],
)
def test_a_call_to_every_stack_reaches_all_unless_the_caller_names_a_group(monkeypatch, group, every_stack, reached):
    # No process but this one has these roles, so no real stack can be reached.
    role, other_role = secrets.token_hex(4), secrets.token_hex(4)
    with ExitStack() as listeners:
        for home, its_group in (("/a", ""), ("/b", "one"), ("/c", "one"), ("/d", "two")):
            monkeypatch.setenv(GROUP_VARIABLE, its_group)
            listeners.enter_context(closing(Listener(role, Path(home), lambda _, home=home: home)))
        Listener(role, Path("/ended"), lambda _: "/ended").close()
        listeners.enter_context(closing(Listener(other_role, Path("/a"), lambda _: "another role")))
        monkeypatch.setenv(GROUP_VARIABLE, group)
        assert sorted(home for _, home in Call(role, Path("/a"), None, every_stack).answers(60)) == reached
