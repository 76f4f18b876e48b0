"""The stack with the real moveit_py as its planner, judged by the simulator."""

import psutil
import pytest

from tests.support.needs import needs_package
from tests.support.stack import eventually, is_in_bin

pytestmark = [pytest.mark.long, needs_package("moveit_py")]
OPTIONS = ("--planner", "moveit", "--pace", 0)
TASK = "pick up the cube and put it in the bin"


def test_the_main_job(stack, agent):
    result = agent.task(TASK, wait=120)
    assert is_in_bin(stack.truth("cube").pose.position) and result["reproducible"] is False


def test_the_cube_is_carried_round_a_wall_that_only_moveit_has_searched_for(stack, agent):
    agent.task("pick up the cube", wait=120)
    agent.do("move_to_pose", x=0.45, y=-0.2, z=0.2)
    agent.do("add_object", name="wall", shape="box", size=[0.4, 0.02, 0.35], position=[0.55, 0.05, 0.175])
    assert agent("move_to_pose", x=0.45, y=0.3, z=0.2, linear=True, dry_run=True)["status"] == "rejected"
    agent.task("put it in the bin", wait=120)
    assert is_in_bin(stack.truth("cube").pose.position)


def test_a_worker_that_has_died_is_replaced(stack, agent):
    mapper = psutil.Process(stack.nodes()["mapper"]["pid"])
    (worker,) = mapper.children()
    worker.kill()
    eventually(lambda: worker.status() == psutil.STATUS_ZOMBIE, "its end")
    agent.task(TASK, wait=120)
    assert [child.pid != worker.pid for child in mapper.children()] == [True]
