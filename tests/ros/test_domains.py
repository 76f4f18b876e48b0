"""The domains from which a simulation picks its own."""

import pytest

from mcp_robot.errors import ConfigError
from mcp_robot_bringup.network import DOMAINS_VARIABLE, Network


@pytest.mark.parametrize(("given", "domains"), [("", set(range(60, 100)) - {71}), ("70-72", {70, 72})])
def test_they_are_those_given_but_for_the_shells(monkeypatch, given, domains):
    monkeypatch.setenv(DOMAINS_VARIABLE, given)
    monkeypatch.setenv("ROS_DOMAIN_ID", "71")
    assert {Network.confined(None, key).domain for key in range(100)} == domains


@pytest.mark.parametrize("given", ["70", "70-70", "80-70", "200-233", "a-b", "-1-5"])
def test_anything_but_a_range_of_domains_is_refused(monkeypatch, given):
    monkeypatch.setenv(DOMAINS_VARIABLE, given)
    with pytest.raises(ConfigError, match=DOMAINS_VARIABLE):
        Network.confined(None, 0)
