"""A driver's file replaces the names in a profile."""

import pytest

from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.errors import ConfigError
from mcp_robot.model.parts.drivers import StopSignal
from mcp_robot_nodes.drivers.ros2_control.stop_signals import type_of
from tests.support.core import CONFIG


def driven(robot, driver):
    return LoadedRobot(CONFIG / "robots" / f"{robot}.yaml", driver=CONFIG / "drivers" / driver)


def test_the_vendors_settings_replace_the_twins_and_leave_the_limits():
    ur5, panda = driven("ur5", "universal_robots.yaml"), driven("panda", "franka.yaml")
    assert ur5.group().arm.controller_name == "scaled_joint_trajectory_controller" and ur5.group().arm.tool_speed == 1.0
    assert (panda.group().arm.streaming, panda.group().arm.wrench_topic) == (None, None)
    assert panda.group().gripper.controller_name == "franka_gripper" and panda.group().hand.max_width == pytest.approx(
        0.08
    )
    assert panda.digest != LoadedRobot(CONFIG / "robots" / "panda.yaml").digest


@pytest.mark.parametrize(
    ("arm", "cause"),
    [
        ("{controller: a/b, tool_speed: 9}", "line 2: tool_speed: There is no such key"),
        ("{controller: /a/b}", "not a relative ROS name"),
        ("{controller: a/b, stop_signals: [{topic: stop, type: os.system, running: [1]}]}", "line 2: type: "),
    ],
)
def test_a_drivers_file_cannot_change_a_limit_or_leave_the_namespace(tmp_path, arm, cause):
    (tmp_path / "driver.yaml").write_text(f"format: 1\narm: {arm}")
    with pytest.raises(ConfigError, match=cause):
        driven("panda", tmp_path / "driver.yaml")


@pytest.mark.parametrize(
    ("details", "cause"), [({"type": "no_such_msgs/msg/Mode"}, "not installed"), ({"field": "mode"}, "has no mode")]
)
def test_a_stop_signal_that_cannot_be_read_is_an_error(details, cause):
    with pytest.raises(ConfigError, match=cause):
        type_of(StopSignal(topic="stop", running=(True,), **details))
