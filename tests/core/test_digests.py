"""Each bundled robot is sent the bytes that it was sent when they were recorded."""

import json

import pytest

from tests.support.core import CONFIG
from tests.support.digests import RECORDED, TASKS, digests_of


@pytest.mark.parametrize("name", TASKS)
def test_commands_are_as_recorded(name):
    assert digests_of(name) == json.loads(RECORDED.read_bytes())[name]


def test_every_bundled_robot_is_recorded():
    assert {file.stem for file in (CONFIG / "robots").glob("*.yaml")} <= set(TASKS)
