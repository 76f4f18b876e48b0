"""The boundary around the trusted code, as safety/README.md draws it."""

import ast
import re

import pytest

from tests.core.test_layers import CORE, imports_of

TRUSTED = r"mcp_robot\.(errors|contracts|runtime|kernels(?!\.planning)|model|safety)\b"
LIBRARIES = r"(numpy|pydantic|coal)\b"
PURE = r"(abc|collections|copy|dataclasses|functools|heapq|itertools|math|operator|re|typing|contextlib|xml)\b"
WITH_TIME = r"(concurrent|secrets|threading|time)\b"
# The interlock keeps its latch in a file, and a stop comes by a socket.
WITH_FILES = "interlock.py", "hotline.py", "stop_calls.py"
README = (CORE / "safety" / "README.md").read_text()


def files_of(folder):
    return sorted((CORE / folder).rglob("*.py"))


@pytest.mark.parametrize("folder", ["model", "safety/verifier", "safety/filters", "safety/monitors"])
def test_a_proof_rests_on_no_file_no_clock_and_no_untrusted_code(folder):
    assert [name for name in imports_of(CORE / folder) if not re.match(f"{TRUSTED}|{LIBRARIES}|{PURE}", name)] == []
    names = {node.id for f in files_of(folder) for node in ast.walk(ast.parse(f.read_text())) if type(node) is ast.Name}
    assert not names & {"open", "exec", "eval", "__import__"}


@pytest.mark.parametrize("folder", ["safety/authority", "safety/execution"])
def test_what_lets_the_robot_move_adds_only_threads_and_a_clock(folder):
    imported = set().union(*(imports_of(file) for file in files_of(folder) if file.name not in WITH_FILES))
    assert [name for name in imported if not re.match(f"{TRUSTED}|{LIBRARIES}|{PURE}|{WITH_TIME}", name)] == []


def test_the_proofs_about_motion_can_be_read_without_the_handling_of_objects():
    files = [file for file in files_of("safety/verifier") if not {"handling", "vehicles"} & {*file.parts[-2:]}]
    users = [file for file in files if any(".handling." in name for name in imports_of(file))]
    assert users == [CORE / "safety/verifier/checks/__init__.py"]


def test_the_readme_lists_every_file_of_the_safety_package_and_no_other():
    named = set(re.findall(r"\]\(([\w/.]+\.py)\)", README))
    assert [name for name in named if not (CORE / "safety" / name).is_file()] == []
    files = {str(file.relative_to(CORE / "safety")) for file in files_of("safety") if file.name != "__init__.py"}
    assert files - named == set()
