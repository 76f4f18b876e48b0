"""A suction cup in hardware mode, through the topics of a GpioCommandController."""

import pytest

from tests.support.hardware import OnATwin, assert_healthy

pytestmark = [pytest.mark.long, pytest.mark.wall_clock]
OPTIONS = OnATwin(lambda _: ("--robot", "ur5_suction"))


def test_a_carton_goes_on_to_the_pallet(stack, agent):
    assert_healthy(stack)
    agent.task("put carton_1 on the pallet", speed=1.0)
    assert stack.truth("carton_1").pose.position[2] == pytest.approx(0.07, abs=0.001)


def test_an_emergency_stop_keeps_the_carton_until_the_operator_releases_it(stack, agent):
    agent.do("submit_task", steps=[{"skill": "pick", "object": "carton_1", "lift": 0.03}], execute=True, speed=1.0)
    agent("emergency_stop")
    assert stack.truth("carton_1").pose.position[2] > 0.06
    assert stack.operator("reset").returncode == 0 and stack.operator("release").returncode == 0
    assert stack.truth("carton_1").pose.position[2] == pytest.approx(0.04, abs=0.002)
    assert not agent.objects()["carton_1"]["held"]
