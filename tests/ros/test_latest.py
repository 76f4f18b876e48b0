"""When the newest sample of a sensor counts as fresh."""

import pytest

from mcp_robot.contracts.violations import Refusal
from mcp_robot.runtime import deadlines
from mcp_robot_ros.latest import Latest


def test_a_sample_that_was_too_old_stays_so_when_the_load_stretches_the_limit(monkeypatch):
    (latest := Latest(1.0, stamps_must_advance=False)).put(1, {"joint": 0.5})
    latest.get("joint").received -= 1.5
    for stretch in (1, 30):
        monkeypatch.setattr(deadlines, "stretch", lambda stretch=stretch: stretch)
        with pytest.raises(Refusal, match="Nothing new has been heard of joint"):
            latest.wait(0, lambda fresh: fresh("joint"), 0.0)
    latest.put(2, {"joint": 0.6})
    assert latest.wait(0, lambda fresh: fresh("joint")).value == 0.6
