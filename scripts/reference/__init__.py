"""The files that are made from the code: the references in docs/, the JSON Schemas, and the typed client."""

from pathlib import Path

from mcp_robot_bringup.commands.schema import FORMATS, schema_text
from scripts.reference import api, commands, files, ros, tools

ROOT = Path(__file__).parents[2]
_PAGES = {
    "tools": tools.page,
    "violations": tools.violations,
    "commands": commands.page,
    "files": files.page,
    "ros": ros.page,
}


def generated():
    notice = "<!-- Made from the code by ./run docs. -->\n"
    pages = {
        ROOT / "docs" / "reference" / f"{name}.md": notice + "\n\n".join(page()) + "\n" for name, page in _PAGES.items()
    }
    pages[ROOT / "src" / "mcp_robot" / "mcp_robot" / "api" / "tools.py"] = api.source()
    return pages | {ROOT / "config" / "schemas" / f"{kind}.json": schema_text(kind) for kind in FORMATS}
