import numpy as np
import pytest

from mcp_robot.safety.verifier.verify import verify_chunk
from tests.core.safety.checks.support import TABLE, judge, margin, only, posture_at, turned
from tests.support.core import READY, bodies_of, codes, grip_chunk, move_chunk, snapshot_of, thing

SWING = [turned(j1=-1.0), turned(j1=1.0)]
# At ready, the fingertips end here, and swing on a circle about the base.
TIPS_RADIUS, TIPS_HEIGHT = 0.30702, 0.47737


def shelf(gap, **properties):
    return thing("shelf", "box", (0.2, 0.2, 0.02), (TIPS_RADIUS, 0.0, TIPS_HEIGHT - gap - 0.01), **properties)


@pytest.mark.parametrize("bearing", np.linspace(-0.5, 0.5, 11))
def test_a_two_millimetre_rod_between_two_waypoints_is_found(panda, bearing):
    rod = thing("rod", "cylinder", (0.1, 0.001), (TIPS_RADIUS * np.cos(bearing), TIPS_RADIUS * np.sin(bearing), 0.43))
    violation = only(judge(panda, [0, 1.5], SWING, objects=[rod]), "scene_collision")
    assert "rod" in violation.bodies and 0.0 < violation.time < 1.5
    assert violation.value < 0 and violation.slow_by is None


def test_the_clearance_is_kept_to_a_tenth_of_a_millimetre(panda):
    assert margin(judge(panda, [0, 2], SWING, objects=[shelf(0.0021)]), "scene_collision").value < 0.0003
    violation = only(judge(panda, [0, 2], SWING, objects=[shelf(0.0019)]), "scene_collision")
    assert (violation.value, violation.limit) == (pytest.approx(0.0019, abs=5e-5), 0.002)


def test_the_margin_grows_with_speed_and_the_refusal_says_how_much_to_slow():
    tracking, reach = bodies_of("panda"), [turned(j2=-0.3, j4=-0.17, j6=-0.13), turned(j2=0.3, j4=0.17, j6=0.13)]

    def over_a_rail(seconds, gap):
        rail = thing("rail", "box", (0.004, 0.2, 0.02), (TIPS_RADIUS, 0.0, TIPS_HEIGHT - gap - 0.01))
        return judge(tracking, [0, seconds], reach, objects=[rail])

    only(over_a_rail(20, 0.003), "scene_collision")
    violation = only(over_a_rail(0.8, 0.004), "scene_collision")
    assert 1.0 < violation.slow_by < 10
    assert not over_a_rail(0.8 * violation.slow_by, 0.004).violations


def test_a_lag_along_a_surface_needs_no_margin_from_it():
    assert not judge(bodies_of("panda"), [0, 1.5], SWING, objects=[shelf(0.004)]).violations


def test_links_are_solid(panda):
    inside_the_arm = thing("bead", "sphere", (0.002,), (0.0, 0.0, 0.3))
    only(judge(panda, [0, 1], [READY, turned(j7=0.1)], objects=[inside_the_arm]), "scene_collision")


def test_the_fingers_opening_counts(panda):
    post = thing("post", "cylinder", (0.02, 0.003), (TIPS_RADIUS + 0.04, 0.0, TIPS_HEIGHT))
    twist = [READY, turned(j7=1.5)]
    assert not judge(panda, [0, 2], twist, objects=[post], width=0.0).violations
    only(judge(panda, [0, 2], twist, objects=[post], width=0.08), "scene_collision")


def test_the_held_object_counts(panda):
    stick = thing(
        "stick", "box", (0.02, 0.02, 0.2), (TIPS_RADIUS * np.cos(1), -TIPS_RADIUS * np.sin(1), 0.4), graspable=True
    )
    wall = thing("wall", "box", (0.3, 0.01, 0.45), (0.35, 0.0, 0.225))
    assert not judge(panda, [0, 2], SWING, objects=[wall], width=0.02).violations
    violation = only(judge(panda, [0, 2], SWING, objects=[wall, stick], width=0.02, held="stick"), "scene_collision")
    assert violation.bodies == ("stick", "wall")


def test_closing_the_fingers_on_something_that_is_not_graspable_is_refused(panda):
    pipe = thing("pipe", "cylinder", (0.04, 0.01), (TIPS_RADIUS, 0.0, 0.48))
    only(verify_chunk(panda, snapshot_of(panda, [pipe]), grip_chunk(0.0, 10.0)), "scene_collision")
    assert not verify_chunk(panda, snapshot_of(panda, [pipe.but(graspable=True)]), grip_chunk(0.0, 10.0)).violations


def test_the_arm_may_not_fold_into_itself(panda):
    violation = only(judge(panda, [0, 3], [READY, np.array([0, 0.3, 0, -3.07, 0, 0.6, 0.785])]), "self_collision")
    assert all(body.startswith("panda_") for body in violation.bodies)


def test_the_mount_may_stand_on_its_support(panda):
    assert not judge(panda, [0, 2], SWING, objects=[TABLE]).violations


class TestStartingInsideAMargin:
    def test_it_can_move_away(self, panda):
        assert not judge(panda, [0, 0.5], [READY, turned(j4=0.2)], objects=[shelf(0.0005)]).violations
        assert not judge(bodies_of("panda"), [0, 1], [READY, turned(j4=0.2)], objects=[shelf(0.001)]).violations

    def test_it_cannot_move_closer(self, panda):
        only(judge(panda, [0, 2], [READY, turned(j4=-0.001)], objects=[shelf(0.001)]), "scene_collision")

    def test_it_cannot_creep_closer_in_small_steps(self, panda):
        violation = only(judge(panda, [0, 2], [READY, turned(j4=-0.0003)], objects=[shelf(0.001)]), "scene_collision")
        assert "end closer" in violation.message

    def test_it_never_touches_on_its_way_out(self, panda):
        there_and_back = [READY, turned(j4=-0.0003), turned(j4=0.2)]
        only(judge(panda, [0, 2, 4], there_and_back, objects=[shelf(0.0001)]), "scene_collision")

    def test_an_overlap_gets_no_way_out(self, panda):
        only(judge(panda, [0, 2], [READY, turned(j4=0.2)], objects=[shelf(-0.003)]), "scene_collision")


class TestAllowedContacts:
    def test_only_a_touchable_surface_may_be_touched_and_only_slowly(self, panda):
        assert not judge(panda, [0, 12], SWING, objects=[shelf(0.0, touchable=True)]).violations
        only(judge(panda, [0, 12], SWING, objects=[shelf(0.0)]), "scene_collision")
        violation = only(judge(panda, [0, 3], SWING, objects=[shelf(0.0, touchable=True)]), "scene_collision")
        assert not judge(panda, [0, 3 * violation.slow_by], SWING, objects=[shelf(0.0, touchable=True)]).violations

    def test_only_the_fingers_may_touch_it(self, panda):
        beside_the_hand = thing("post", "box", (0.02, 0.02, 0.02), (TIPS_RADIUS + 0.042, 0.0, 0.56), touchable=True)
        assert "panda_hand" in only(judge(panda, [0, 20], SWING, objects=[beside_the_hand]), "scene_collision").bodies

    def test_a_held_object_may_be_set_down_but_not_pressed_through(self, panda):
        above = posture_at(panda, 0.5, 0.0, 0.04)
        cube = thing("cube", "box", (0.04, 0.04, 0.04), (0.5, 0.0, 0.04), graspable=True)

        def lowered_to(height):
            return judge(
                panda,
                [0, 2],
                [above, posture_at(panda, 0.5, 0.0, height)],
                objects=[TABLE, cube],
                width=0.04,
                held="cube",
            )

        assert not lowered_to(0.02).violations
        assert codes(lowered_to(0.015).violations) == {"scene_collision", "force_limit", "torque_limit"}

    def test_a_flag_in_the_request_allows_nothing(self, panda):
        chunk = move_chunk(panda, [0, 12], SWING)
        claiming = chunk.but(action=chunk.action.but(contacts=("shelf",), effect="push", object="shelf"))
        only(verify_chunk(panda, snapshot_of(panda, [shelf(0.0)], SWING[0]), claiming), "scene_collision")
