import pytest

from mcp_robot.contracts.planning import ActionChunk
from mcp_robot.safety.verifier.verify import verify_chunk
from tests.core.safety.checks.support import only, turned
from tests.support.core import READY, grip_chunk, move_chunk, snapshot_of, thing

NAMES = tuple(f"panda_joint{number}" for number in range(1, 8))


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"joint_names": (*NAMES[:6], "elbow")}, "joint_names"),
        ({"joint_names": NAMES[:6]}, "joint_names"),
        ({"joint_names": (*NAMES[:6], NAMES[0])}, "joint_names"),
        ({"joint_names": NAMES[::-1]}, "joint_names"),
        ({"times": ()}, "malformed"),
        ({"times": (1.0, 1.0)}, "malformed"),
        ({"times": (-1.0, 1.0)}, "malformed"),
        ({"times": (0.0, 601.0)}, "too_large"),
        ({"times": tuple(0.01 * index for index in range(10_001))}, "too_large"),
        ({"positions": (0.0,) * 13}, "malformed"),
        ({"positions": (1e300,) * 14}, "malformed"),
        ({"velocities": ()}, "malformed"),
        ({"velocities": (), "accelerations": (0.0,) * 14}, "malformed"),
        ({"accelerations": (0.0,) * 7}, "malformed"),
    ],
)
def test_a_misshapen_trajectory_is_refused(panda, change, code):
    chunk = move_chunk(panda, [0, 1], [READY, turned(j1=0.1)])
    assert not verify_chunk(panda, snapshot_of(panda), chunk).violations
    only(verify_chunk(panda, snapshot_of(panda), chunk.but(trajectory=chunk.trajectory.but(**change))), code)


@pytest.mark.parametrize("action", [ActionChunk(kind="wait", summary=""), grip_chunk(0.0, 10.0).action])
def test_a_trajectory_cannot_pass_as_another_kind_of_chunk(panda, action):
    wild = move_chunk(panda, [0, 0.01], [READY, turned(j1=2.0)])
    only(verify_chunk(panda, snapshot_of(panda), wild.but(action=action)), "malformed")


@pytest.mark.parametrize(
    ("width", "force", "code"),
    [
        (0.081, 10.0, "position_limit"),
        (-0.001, 10.0, "position_limit"),
        (0.0, 0.0, "malformed"),
        (0.0, None, "malformed"),
    ],
)
def test_a_misshapen_grip_is_refused(panda, width, force, code):
    only(verify_chunk(panda, snapshot_of(panda), grip_chunk(width, force)), code)


def test_a_kind_of_chunk_that_has_no_checks_is_refused(panda):
    chunk = grip_chunk(0.0, 10.0)
    new = chunk.model_copy(update={"action": chunk.action.model_copy(update={"kind": "suck", "width": None})})
    assert "suck" in only(verify_chunk(panda, snapshot_of(panda), new), "not_permitted").message


def test_the_verifier_works_out_the_pose_of_the_tool_for_itself(panda):
    honest = snapshot_of(panda, width=0.02)
    x, y, z = honest.robot.tool_pose.position
    rod = thing("rod", "box", (0.6, 0.02, 0.02), (x, y, z), graspable=True)
    post = thing("post", "box", (0.02, 0.02, 1.0), (0.55, 0.15, 0.5))
    honest, swing = snapshot_of(panda, [rod, post], width=0.02, held="rod"), [READY, turned(j1=0.5)]
    elsewhere = honest.robot.tool_pose.but(position=(x, y, z - 0.6))
    for snapshot in (honest, honest.but(robot=honest.robot.but(tool_pose=elsewhere))):
        assert only(verify_chunk(panda, snapshot, move_chunk(panda, [0, 2], swing)), "scene_collision").bodies == (
            "rod",
            "post",
        )
