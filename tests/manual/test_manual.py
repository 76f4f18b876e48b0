"""The manual says what the code does."""

import re
import shlex

from mcp_robot import __version__
from mcp_robot_bringup.cli import build_parser
from scripts.reference import generated
from tests.support.core import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]
ONLY_IN_A_CHECKOUT = ("test", "lint", "bench", "docs", "python", "colcon-test")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def test_the_references_and_schemas_are_current():
    stale = [path.name for path, text in generated().items() if not path.exists() or path.read_text() != text]
    assert not stale, "run ./run docs"


def test_every_link_leads_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            file = page.parent / target if target else page
            assert file.exists(), (page.name, target)
            headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert not anchor or anchor in anchors, (page.name, target, anchor)


def test_every_command_is_one_that_the_program_takes():
    lines = [line.strip() for page in PAGES for block in blocks(page, "sh") for line in block.splitlines()]
    commands = [
        shlex.split(line.partition(" > ")[0], comments=True)[1:]
        for line in lines
        if re.match(r"(./run|mcp-robot) ", line)
    ]
    assert len(commands) > 20
    for words in commands:
        assert words[0] in ONLY_IN_A_CHECKOUT or build_parser().parse_args(words)


def test_there_is_one_version():
    files = [*ROOT.glob("src/*/package.xml"), *ROOT.glob("src/*/setup.py")]
    versions = {re.search(r'(?:<version>|    version=")([^<"]+)', file.read_text())[1] for file in files}
    assert versions == {__version__}
