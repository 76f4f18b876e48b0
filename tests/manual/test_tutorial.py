"""The tutorial's scripts that need no stack print what the page shows."""

import re
import runpy
import shutil

import pytest

from tests.manual.test_manual import blocks
from tests.support.core import ROOT

PAGE = ROOT / "docs" / "tutorial.md"
OUTPUTS = dict(re.findall(r"`\./run python (\S+)` prints:\n\n```text\n(.*?)```", PAGE.read_text(), re.DOTALL))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Adds each block to the file that its first line names, as a reader would, and works in that folder."""
    shutil.copy(ROOT / "config" / "robots" / "panda.yaml", tmp_path / "my_panda.yaml")
    for block in blocks(PAGE, "python") + blocks(PAGE, "yaml"):
        with (tmp_path / block.splitlines()[0].removeprefix("# ")).open("a") as file:
            file.write(block)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_every_script_that_plans_shows_its_output(folder):
    scripts = {file.name for file in folder.glob("*.py") if "mcp_robot.plan(" in file.read_text()}
    assert scripts
    assert scripts == set(OUTPUTS)


@pytest.mark.parametrize("script", OUTPUTS)
def test_a_script_prints_what_the_page_shows(folder, capsys, script):
    runpy.run_path(str(folder / script), run_name="__main__")
    assert capsys.readouterr().out == OUTPUTS[script]
