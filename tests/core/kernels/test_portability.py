"""What keeps the bytes the same on another CPU."""

import ast
import os
import re
import shutil
import subprocess
import sys

import pytest

from mcp_robot.kernels.native import library_path
from tests.support.core import ROOT
from tests.support.repeats import OLD_CPU, begin

CORE = ROOT / "src" / "mcp_robot" / "mcp_robot"
BY_THE_CPU = re.compile(
    r"np\.(linalg|dot|vdot|inner|matmul|einsum|tensordot|power|hypot)|(np|math)\.((arc|a)?(sin|cos|tan)2?|exp|log|pow)"
)
# A policy's actions come from torch, and only checks sample a curve at one time or on an even grid.
DECIDE_NO_PROMISED_BYTES = ("planning/policy/", "model/geometry/curve.py")


def test_no_code_that_decides_a_command_calls_blas_or_libm():
    files = [
        file for folder in ("planning", "controllers", "model", "kernels") for file in (CORE / folder).rglob("*.py")
    ]
    found = []
    for file in files:
        for node in ast.walk(ast.parse(file.read_text())):
            is_call = isinstance(node, ast.Attribute) and BY_THE_CPU.fullmatch(ast.unparse(node))
            operator = getattr(node, "op", None)
            # Powers of -1 and 2 are exact.
            is_power = isinstance(operator, ast.Pow) and not re.match(r"(\(-1\)|2) \*\*", ast.unparse(node))
            if is_call or is_power or isinstance(operator, ast.MatMult):
                found.append(f"{file.relative_to(CORE)}:{node.lineno}")
    assert found, "the exceptions at least"
    assert [place for place in found if not place.startswith(DECIDE_NO_PROMISED_BYTES)] == []


@pytest.mark.skipif(not shutil.which("objdump"), reason="objdump is not installed")
def test_the_compiled_kernels_have_no_fused_instruction():
    listing = subprocess.run(["objdump", "-d", library_path()], capture_output=True, text=True, check=True).stdout
    assert re.search(r"\s(mulsd|fmul)\s", listing)
    assert not re.search(r"\s(vfn?m(add|sub)\w+|fn?m(add|sub)|fml[as])\s", listing)


def test_requests_give_the_same_bytes_backwards_and_on_an_older_cpu():
    numbers = list(range(33))
    runs = begin(numbers, PYTHONHASHSEED="0"), begin(numbers[::-1], PYTHONHASHSEED="1", **OLD_CPU)
    (first, _), (second, _) = (finish() for finish in runs)
    assert first == second
    assert sum(isinstance(outcome, list) for outcome in first.values()) > 20


def test_planning_loads_no_compiler():
    script = "import sys, mcp_robot.planning.local; print({'numba', 'llvmlite', 'scipy'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "set()\n"


def test_a_cache_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    script = "from mcp_robot.kernels.native import ensure_built; ensure_built()"
    environment = os.environ | {"MCP_ROBOT_CACHE": str(tmp_path / "file" / "cache")}
    failure = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True).stderr
    assert f"ConfigError: cannot compile the kernels into {tmp_path}/file/cache" in failure
