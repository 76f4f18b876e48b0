import numpy as np
import pytest

from mcp_robot.model.prediction import with_robot
from mcp_robot.safety.verifier.verify import verify_chunk
from tests.core.safety.checks.support import judge, only, turned
from tests.support.core import READY, grip_chunk, move_chunk, snapshot_of


@pytest.mark.parametrize(("end", "velocity"), [(0, 0.01), (-1, 1e-6)])
def test_a_velocity_at_either_end_is_refused(panda, end, velocity):
    velocities = np.zeros((2, 7))
    velocities[end, 1] = velocity
    violation = only(judge(panda, [0, 1], [READY, turned(j1=0.2)], velocities), "not_at_rest")
    assert (violation.joint, violation.value) == ("panda_joint2", velocity)


def test_nothing_starts_while_the_arm_is_measured_to_move(panda):
    moving = with_robot(snapshot_of(panda), velocities=(0.02, *[0.0] * 6))
    for chunk in (move_chunk(panda, [1.0], [READY]), grip_chunk(0.0, 10.0)):
        only(verify_chunk(panda, moving, chunk), "not_at_rest")
