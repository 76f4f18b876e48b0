"""Counts the lines of code that the verifier runs, by following its imports. Comments and docstrings do not count."""

import ast
import re
from collections import Counter

from benchmarks.report import row
from tests.support.core import ROOT

COUNT = 1
_ENTRIES = ("mcp_robot.safety.verifier.verify", "mcp_robot.safety.authority.certificates")
# The first pattern that a module's name contains gives its part.
_PARTS = {
    "kernels, contracts and runtime": r"\.(kernels|contracts|runtime|errors)\b",
    "loaders": r"\.(description|model\.(parts|link_tree|kinematic_tree|stroke_fitting))\b",
    "what only a vehicle needs": r"\.vehicles\b",
    "handling objects: its checks and its models": r"\.(handling|objects)\b",
    "the checks on motion, their proofs and the certificates": r"\.safety\b",
    "the model that those are about": r"\.model\b",
}


def _modules():
    files = (file for package in (ROOT / "src").glob("mcp_robot*") for file in (package / package.name).rglob("*.py"))
    return {".".join(f.relative_to(ROOT / "src").with_suffix("").parts[1:]).removesuffix(".__init__"): f for f in files}


def _lines(file):
    """Returns the number of lines of code, and how many of those are imports."""
    text, spans = file.read_text(), {"text": set(), "imports": set()}
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.Import | ast.ImportFrom):
            spans["imports"].update(range(node.lineno, node.end_lineno + 1))
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            spans["text"].update(range(node.lineno, node.end_lineno + 1))
    code = {number for number, line in enumerate(text.splitlines(), 1) if line.strip()[:1] not in ("", "#")}
    return len(code - spans["text"]), len(spans["imports"])


def _imported_by(entries, modules):
    found = list(entries)
    for name in found:
        for node in ast.walk(ast.parse(modules[name].read_text())):
            if isinstance(node, ast.ImportFrom):
                named = {f"{node.module}.{alias.name}" for alias in node.names}
                found += sorted({n if n in modules else node.module for n in named} & modules.keys() - {*found})
    return found


def run(_):
    modules, lines, imports = _modules(), Counter(), Counter()
    for name in _imported_by(_ENTRIES, modules):
        part = next(part for part, pattern in _PARTS.items() if re.search(pattern, name))
        own, of_imports = _lines(modules[name])
        lines[part] += own
        imports[part] += of_imports
    row("", "lines", "without imports")
    for part in reversed(_PARTS):
        row(part, str(lines[part]), str(lines[part] - imports[part]))
    whole = [_lines(file) for file in modules.values()]
    row("the whole product", str(sum(own for own, _ in whole)), str(sum(own - imported for own, imported in whole)))
    return True
