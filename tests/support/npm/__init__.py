"""MCP's official TypeScript client and conformance suite, which need Node 22."""

import json
import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest

from tests.support.once import filled_once

_HERE = Path(__file__).parent
_IN_BOTH = ("tools-list", "resources-list", "dns-rebinding-protection", "server-sse-multiple-streams")
# The others call for tools, prompts and resources of fixed names, or for features that we do not declare.
APPLICABLE = {
    "2025-11-25": (*_IN_BOTH, "server-initialize", "server-session-lifecycle", "ping"),
    "2026-07-28": (*_IN_BOTH, "server-stateless", "sep-2164-resource-not-found", "caching", "http-header-validation"),
}
# Within those: two call for the tool test_missing_capability, and one lists prompts.
_NOT_APPLICABLE = (
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
    "sep-2549-prompts-list-caching-hints",
)


def _install_node(folder):
    channel = "--override-channels", "--channel", "conda-forge"
    subprocess.run(["micromamba", "create", "-qy", "--prefix", folder / "22", *channel, "nodejs=22"], check=True)


def _find_node():
    if (node := shutil.which("node")) and int(subprocess.check_output([node, "-v"])[1:].split(b".")[0]) >= 22:
        return Path(node)
    if not shutil.which("micromamba"):
        pytest.skip("there is no Node 22, and no micromamba to install it with")
    return filled_once("node", _install_node) / "22" / "bin" / "node"


@cache
def _installed():
    """Returns Node's program, and the folder with our scripts and their packages."""
    node, files = _find_node(), sorted((*_HERE.glob("*.json"), *_HERE.glob("*.mjs")))
    variables = os.environ | {"PATH": f"{node.parent}{os.pathsep}{os.environ['PATH']}"}

    def install(folder):
        for file in files:
            shutil.copy(file, folder)
        command = ["npm", "ci", "--silent", "--ignore-scripts", "--no-audit"]
        subprocess.run(command, cwd=folder, env=variables, check=True)

    return node, filled_once("npm", install, *(file.read_bytes() for file in files))


def node(script, *arguments, env=None):
    program, folder = _installed()
    return subprocess.check_output([program, folder / script, *arguments], env=env, text=True, timeout=240)


def failed_checks(up, era, folder):
    node("conformance.mjs", up.url, up.token, era, folder)
    failed = []
    for scenario in APPLICABLE[era]:
        (file,) = folder.glob(f"server-{scenario}-2*/checks.json")
        checks = [check for check in json.loads(file.read_text()) if check["id"] not in _NOT_APPLICABLE]
        assert any(check["status"] == "SUCCESS" for check in checks), scenario
        failed += [(scenario, c["id"], c.get("errorMessage")) for c in checks if c["status"] in ("FAILURE", "WARNING")]
    return failed
