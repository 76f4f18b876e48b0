"""Every dependency that a package.xml names is one that rosdep knows, by the index in ros/rosdistro."""

import os
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from tests.support.core import ROOT

INDEX = Path(os.environ.get("MCP_ROBOT_CLONES", "")) / "rosdistro"


@pytest.mark.skipif(not INDEX.is_dir(), reason="MCP_ROBOT_CLONES names no folder with a clone of ros/rosdistro")
def test_rosdep_knows_every_key():
    base, python, jazzy = (
        yaml.load((INDEX / name).read_text(), yaml.CSafeLoader)
        for name in ("rosdep/base.yaml", "rosdep/python.yaml", "jazzy/distribution.yaml")
    )
    releases = {name: entry["release"] for name, entry in jazzy["repositories"].items() if "release" in entry}
    known = {
        *base,
        *python,
        *(package for name, entry in releases.items() for package in entry.get("packages", [name])),
    }
    manifests = [ElementTree.parse(file).getroot() for file in ROOT.glob("src/*/package.xml")]
    needed = {entry.text for manifest in manifests for entry in manifest if entry.tag.endswith("depend")}
    assert "rclpy" in needed and needed - known <= {manifest.findtext("name") for manifest in manifests}
