"""A joint that is not commanded is where the driver reports it, whatever the profile's `posture` says."""

from dataclasses import replace

import numpy as np
import pytest

from mcp_robot.contracts.violations import Refusal
from mcp_robot.controllers.loop import ControlLoop
from mcp_robot.controllers.rehearsal import admitted, rehearse
from mcp_robot.model.posture import measured_posture
from mcp_robot.model.reading import Reading
from mcp_robot.safety.authority.state_staleness import changes
from mcp_robot.safety.filters.arm.collision_constraint import CollisionConstraint
from mcp_robot.safety.monitors.tracking import TrajectoryMonitor
from mcp_robot.safety.verifier.motion import Motion
from mcp_robot.safety.verifier.verify import verify_chunk
from mcp_robot.world.world_model import WorldModel
from mcp_robot_bringup.doctor.files import check_posture
from tests.core.safety.checks.support import only
from tests.support.core import codes, move_chunk, plan_of
from tests.support.small_arms import arm, small
from tests.support.streaming import constant, controller

SWING = {"skill": "move_to_joints", "joint_names": ("left_yaw",), "joint_positions": (-0.3,)}


@pytest.fixture(scope="module")
def two_arms(tmp_path_factory):
    return small(tmp_path_factory.mktemp("arms"), arm("left", 0.2), arm("right", -0.2))


def reading_with(bodies, **reported):
    start = bodies.group.start_positions
    return Reading(0, start, 0.0 * start, posture=measured_posture(bodies.group, reported))


def snapshot_with(bodies, **reported):
    return WorldModel(bodies, ()).snapshot(reading_with(bodies, **reported), {})


def swing(bodies):
    return move_chunk(bodies, [0, 9], [[0.7, 0], [-0.3, 0]])


def test_the_other_arm_is_in_the_way_only_where_it_is_measured(two_arms):
    away, across = snapshot_with(two_arms, right_yaw=0.0), snapshot_with(two_arms, right_yaw=0.6)
    assert verify_chunk(two_arms, away, swing(two_arms)).violations == () and plan_of(two_arms, away, SWING).chunks
    assert "right_fore" in only(verify_chunk(two_arms, across, swing(two_arms)), "self_collision").bodies
    with pytest.raises(Refusal) as raised:
        plan_of(two_arms, across, SWING)
    assert codes(raised.value.violations) == {"self_collision"}


def test_a_controller_is_kept_from_it_too(two_arms):
    def rehearsed(snapshot):
        return rehearse(two_arms, snapshot, admitted(two_arms, snapshot, controller(constant([-0.6]))))

    assert rehearsed(snapshot_with(two_arms, right_yaw=-1.0)).violations == ()
    assert codes(rehearsed(snapshot_with(two_arms, right_yaw=0.6)).violations) == {"self_collision"}


def test_its_moving_voids_a_certificate_and_stops_a_motion_but_its_noise_does_not(two_arms):
    before, first = snapshot_with(two_arms, right_yaw=-0.5), reading_with(two_arms, right_yaw=-0.5)
    monitor = TrajectoryMonitor(Motion(two_arms, before, swing(two_arms)), first)
    for position, expected in ((-0.5007, set()), (-0.48, {"stale_state"})):
        now = reading_with(two_arms, right_yaw=position)
        assert codes(changes(two_arms.group, before, snapshot_with(two_arms, right_yaw=position))) == expected
        assert codes(monitor.check(0.0, now)) == expected
        deployment = admitted(two_arms, before, controller(constant([0.1])))
        ControlLoop(two_arms, CollisionConstraint(two_arms, before), first, deployment).tick(replace(now, stamp_ns=1))
        assert codes(deployment.causes_of_ending()) == expected


def test_doctor_sees_the_arms_touch(two_arms):
    (finding,) = check_posture(two_arms, (), np.array([-0.3, 0.0]), {"right_yaw": 0.6})
    assert finding.code == "self_collision"


def test_a_joint_that_carries_the_tool_must_be_where_the_profile_has_it(tmp_path):
    bodies = small(tmp_path, arm("left"), commanded=("left_yaw",))
    turn = move_chunk(bodies, [0, 9], [[0.7], [0.0]])
    assert verify_chunk(bodies, snapshot_with(bodies, left_elbow=0.004), turn).violations == ()
    bent = snapshot_with(bodies, left_elbow=0.3)
    assert only(verify_chunk(bodies, bent, turn), "not_permitted").joint == "left_elbow"
    with pytest.raises(Refusal, match="left_elbow carries left_tool"):
        rehearse(bodies, bent, admitted(bodies, bent, controller(constant([0.1]))))
