"""The real rviz2 on a virtual screen, as the launch file starts it."""

import signal
import subprocess

import numpy as np
import pytest

from mcp_robot_bringup.home import Home
from tests.support.core import READY
from tests.support.needs import needs_package
from tests.support.stack import environment, eventually, running

pytestmark = [pytest.mark.long, needs_package("rviz2"), needs_package("ros2launch")]
RED, GREEN = 0, 1


def count_of(channel, pixels):
    """Of the pixels in which one colour is far brighter than the other two."""
    pixels = pixels.astype(int)
    return np.count_nonzero(pixels[..., channel] > 2 * np.delete(pixels, channel, axis=-1).max(axis=-1) + 30)


def test_it_shows_the_refused_path_and_then_the_planned_one_and_logs_no_error(tmp_path, screen):
    (display, pixels), home, log = screen, tmp_path / "home", tmp_path / "launch.log"
    words = ["ros2", "launch", "mcp_robot_bringup", "sim.launch.py", "rviz:=true", "mode:=kinematic"]
    variables = environment(home, DISPLAY=display, ROS_LOG_DIR=str(tmp_path), HOME=str(tmp_path))
    with log.open("w") as output, subprocess.Popen(words, env=variables, stdout=output, stderr=output) as launch:
        try:
            eventually(Home(home).parameters_file.exists, "the stack")
            with running(home, "--attach") as stack:
                agent = stack.agent
                eventually(lambda: count_of(RED, pixels()) > 200, "the axes of the robot's frames")
                agent.do("add_object", name="ball", shape="sphere", size=[0.02], position=[0.0, 0.307, 0.52])
                red, names = count_of(RED, pixels()), list(agent("get_joint_state")["positions"])
                ends = [{"positions": [turn, *READY[1:]], "time_from_start": 2 * turn} for turn in (0.0, 2.5)]
                assert agent("follow_trajectory", joint_names=names, points=ends)["status"] == "rejected"
                eventually(lambda: count_of(RED, pixels()) > red + 300, "the refused path")
                green = count_of(GREEN, pixels())
                agent.task("pick up the cube and put it in the bin")
                eventually(lambda: count_of(GREEN, pixels()) > green + 500, "the planned path")
                assert not [line for line in log.read_text().splitlines() if "rviz" in line and "ERROR" in line]
        finally:
            launch.send_signal(signal.SIGINT)
