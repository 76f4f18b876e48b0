"""Flies the simulated PX4 behind the MAVROS that runs on this machine, in the ROS domain that is named for it."""

import os
from contextlib import suppress

import pytest
import yaml

from mcp_robot.contracts.violations import Refusal
from tests.support.core import CONFIG
from tests.support.hardware import LOOPBACK, PATIENT
from tests.support.stack import codes_of, eventually, running

DOMAIN = os.environ.get("MCP_ROBOT_PX4_DOMAIN")
pytestmark = pytest.mark.skipif(not DOMAIN, reason="needs PX4's simulator behind MAVROS, and MCP_ROBOT_PX4_DOMAIN")
# The bundled ones fit the twin, which knows exactly where it is.
FOR_AN_ESTIMATED_POSITION = {"tracking": 0.3, "tolerance": 0.4, "yaw_tolerance": 0.2, "rest_speed": 0.3, "drift": 0.3}


def test_it_flies_and_an_emergency_stop_lands_it(tmp_path):
    profile = yaml.safe_load((CONFIG / "robots" / "quadrotor.yaml").read_text())
    (file := tmp_path / "drone.yaml").write_text(
        yaml.safe_dump(profile | {"parts": [profile["parts"][0] | FOR_AN_ESTIMATED_POSITION]})
    )
    options = "--mode", "hardware", "--domain", DOMAIN, "--robot", file, "--scene", "empty", *PATIENT
    with running(tmp_path, *options, **LOOPBACK) as stack:
        agent = stack.agent

        def takes_off():
            with suppress(Refusal):
                stack.arm()
            return agent("takeoff", altitude=2.5, wait=120)["status"] == "succeeded"

        eventually(takes_off, "PX4 to pass its checks, and take off", 240)
        assert codes_of(agent("go_to", x=0, y=0, z=30)) == {"workspace"}
        agent.do("go_to", x=3.0, y=2.0, z=3.0)
        assert agent("get_pose")["position"] == pytest.approx([3.0, 2.0, 3.0], abs=0.4)
        agent.do("land", wait=120)
        agent.do("takeoff", altitude=2.0, wait=120)
        agent("emergency_stop")
        eventually(lambda: not agent("get_pose")["airborne"], "it to land")
