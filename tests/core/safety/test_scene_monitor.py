"""What enters the rest of a path stops the arm. What the motion itself moves, and a tracker's noise, do not."""

import numpy as np
import pytest

from mcp_robot.model.prediction import with_object_shifted
from mcp_robot.safety.monitors.scene import SceneMonitor
from mcp_robot.safety.verifier.motion import Motion
from tests.core.safety.checks.support import turned
from tests.support.core import READY, after_plan, bodies_of, move_chunk, plan_of, scene_objects, snapshot_of, thing

TICK = 0.02
ASIDE = np.array([0.0, -0.6, 0.5])
# The hand passes these when the first joint is at about 0 and at 2.2 rad.
PASSED, AHEAD = np.array([0.307, 0.0, 0.55]), np.array([-0.18, 0.25, 0.55])


def swing(points=2, **properties):
    """Twenty seconds, with a ball out of the way."""
    bodies, shares = bodies_of(), np.linspace(0.0, 1.0, points)
    angles, speeds = 2.4 * shares**2 * (3 - 2 * shares), 2.4 * 6 * shares * (1 - shares) / 20
    chunk = move_chunk(bodies, 20 * shares, [turned(j1=angle) for angle in angles], np.outer(speeds, np.eye(7)[0]))
    return Motion(bodies, snapshot_of(bodies, [thing("ball", "sphere", (0.03,), ASIDE, **properties)], READY), chunk)


def first_stop(motion, scene_at, begins=0.0, seconds=None):
    """The time and the violations, of a watch that is shown `scene_at(time)` in each tick."""
    watch = SceneMonitor(motion)
    for time in np.arange(begins, begins + seconds if seconds else motion.curve.duration, TICK).tolist():
        watch.see(scene_at(time))
        if violations := watch.check(time):
            return time, violations
    return None


def with_ball_at(motion, position):
    return with_object_shifted(motion.snapshot, "ball", position - ASIDE)


def motions_of(task):
    bodies = bodies_of()
    plan = plan_of(bodies, snapshot_of(bodies, scene_objects(bodies)), task)
    return [Motion(bodies, after_plan(bodies, plan, index), chunk) for index, chunk in enumerate(plan.chunks)]


@pytest.mark.parametrize("properties", [{}, {"graspable": True}, {"pushable": True}, {"touchable": True}])
def test_an_object_that_moves_into_the_path_stops_it_whatever_may_be_done_with_it(properties):
    motion = swing(**properties)
    time, (violation,) = first_stop(motion, lambda _: with_ball_at(motion, AHEAD), begins=2.0)
    assert (violation.code, violation.bodies[1]) == ("scene_collision", "ball") and time < 2.1


def test_one_that_moves_to_where_the_arm_has_been_does_not():
    motion = swing()
    assert first_stop(motion, lambda _: with_ball_at(motion, PASSED), begins=12.0, seconds=0.2) is None


def test_one_that_never_rests_is_found_in_a_path_of_very_many_points():
    motion = swing(points=5000)

    def wobbling(time):
        return with_ball_at(motion, (ASIDE if time < 0.1 else AHEAD) + 0.01 * np.sin(40 * time))

    assert first_stop(motion, wobbling)[0] < 4.0
    assert first_stop(motion, lambda _: with_ball_at(motion, AHEAD), begins=14.0)[0] == 14.0


@pytest.mark.parametrize("task", ["put the cube in the bin", "push the cube 5 cm to the left"])
def test_neither_noise_nor_what_is_gripped_held_or_pushed_stops_a_task(task):
    random = np.random.default_rng(0)
    for motion in motions_of(task):
        push = motion.collision_scene.push
        is_own = motion.snapshot.robot.held or motion.gripped or push

        def noisy(time, motion=motion, is_own=is_own):
            scene = motion.snapshot
            for item in scene.objects:
                scene = with_object_shifted(scene, item.name, random.uniform(-0.001, 0.001, 3) * [1.6, 1.6, 1.0])
            return with_object_shifted(scene, "cube", np.array([0.0, 0.02 * time, 0.0])) if is_own else scene

        assert first_stop(motion, noisy) is None, motion.chunk.action.summary


def test_an_object_in_the_way_of_the_pushed_one_stops_the_push():
    (motion,) = [motion for motion in motions_of("push the cube 5 cm to the left") if motion.collision_scene.push]
    cube, egg = (np.array(motion.snapshot.find(name).pose.position) for name in ("cube", "egg"))
    scene = with_object_shifted(
        motion.snapshot, "egg", (cube - egg) * [1, 1, 0] + motion.collision_scene.push.travel * 1.7
    )
    _, (violation,) = first_stop(motion, lambda _: scene)
    assert violation.bodies == ("cube", "egg")


def test_an_object_that_rolls_between_closing_fingers_stops_them():
    (motion,) = motions_of("close the gripper")
    tool, egg = np.array(motion.snapshot.robot.tool_pose.position), np.array(motion.snapshot.find("egg").pose.position)
    _, (violation,) = first_stop(motion, lambda _: with_object_shifted(motion.snapshot, "egg", tool - egg))
    assert violation.bodies[1] == "egg"
