import numpy as np
import pytest

from mcp_robot.contracts.control import TAPE_PAGE_ROWS
from mcp_robot.contracts.violations import Refusal
from mcp_robot.controllers.deployment import Deployment, first_state
from mcp_robot.controllers.examples import examples_for
from mcp_robot.controllers.rehearsal import admitted, rehearse
from mcp_robot.controllers.sandbox.instance import Parameters
from tests.support.core import READY, bodies_of, codes, scene_objects, snapshot_of
from tests.support.streaming import above_table, constant, controller, example, from_tick, module, setting

PANDA = bodies_of()


def rehearsal_of(wanted, positions=None, bodies=PANDA, scene="tabletop"):
    snapshot = snapshot_of(bodies, scene_objects(bodies, scene), positions, 0.0)
    snapshot = snapshot.but(robot=snapshot.robot.but(wrench=(0.0,) * 6))
    return rehearse(bodies, snapshot, admitted(bodies, snapshot, wanted))


def test_a_controller_pays_only_for_its_own_instructions():
    assert rehearsal_of(controller(module(""))).peak_fuel == 1


def test_it_reports_range_clamps_and_fuel_for_a_few_seconds():
    report = rehearsal_of(controller(constant([0.5]), seconds=60.0))
    assert report.ticks == 300 and not report.violations and 0 < report.peak_fuel < 50
    assert (report.lowest[0], report.highest[0]) == pytest.approx((0.0, 1.49), abs=0.01)
    assert report.lowest[1:] == report.highest[1:] == tuple(READY[1:])
    assert [(clamp.cause, clamp.ticks) for clamp in report.clamps] == [("acceleration", 4)]


def test_it_lasts_at_least_100_ticks():
    assert rehearsal_of(controller(constant([0.0]), seconds=0.05)).ticks == 100


def test_it_is_closed_loop_from_the_measured_state():
    # Harmless from a state of all zeros, on which it would do nothing.
    lean = module(setting(1, "(f64.abs (call $state.get (i32.const 3)))"))
    (violation,) = rehearsal_of(controller(lean)).violations
    assert (violation.code, violation.bodies[1]) == ("scene_collision", "table") and 0.5 < violation.time < 1.5
    assert violation.value < violation.limit and violation.unit == "m"
    assert "scene_collision" not in codes(rehearsal_of(controller(lean), scene="empty").violations)


@pytest.mark.parametrize(
    ("wanted", "code"),
    [
        (controller(constant([0, -0.785, 0, -3.0, 0, 0.0, 0.785]), "joint_position"), "self_collision"),
        (controller(module(from_tick(250, "(loop (br 0))"))), "trap"),
        (controller(module(from_tick(99, setting(0, "(call $state.get (i32.const 99))")))), "bad_command"),
    ],
)
def test_what_refuses_a_controller(wanted, code):
    assert codes(rehearsal_of(wanted).violations) == {code}


@pytest.mark.parametrize("speed", [0.005, 0.05, 0.5])
def test_a_collision_is_predicted_however_slow(speed):
    report = rehearsal_of(controller(constant([0, 0, -speed]), "tool_twist"), above_table(0.5, -0.05, 0.065))
    assert [violation.bodies[1] for violation in report.violations] == ["cube"]


def test_a_touchable_surface_pushes_back_but_may_not_be_struck():
    polishing = rehearsal_of(example(PANDA, "polish"), above_table(z=0.012))
    assert not polishing.violations and not polishing.clamps and polishing.peak_force == pytest.approx(5.0, abs=0.2)
    striking = rehearsal_of(controller(constant([0, 0, -0.5]), "tool_twist"), above_table(z=0.1))
    assert codes(striking.violations) == {"scene_collision"}


def test_a_request_for_the_emergency_stop_is_reported():
    report = rehearsal_of(controller(module(from_tick(20, "(call $safety.request_estop)"))))
    assert report.estop_tick == 20 and not report.violations


def test_the_profile_caps_the_duration():
    with pytest.raises(Refusal, match=r"too_large.*600"):
        rehearsal_of(controller(constant([0.0]), seconds=601.0))


@pytest.mark.parametrize("name", ["sine", "hold", "circle"])
def test_the_examples_suit_another_robot_too(name):
    talos = bodies_of("talos")
    bent = np.array([0.0, 0.0, 0.2, 0.6, 0.0, -1.4, 0.0, 0.0, 0.1])
    assert name in examples_for(talos.group)
    assert not rehearsal_of(example(talos, name, 1.0), bent, talos, "empty").violations


@pytest.mark.parametrize("ticks", [0, TAPE_PAGE_ROWS - 1, 2 * TAPE_PAGE_ROWS + 5])
def test_playing_the_tape_back_rebuilds_a_controllers_own_state(ticks):
    term = "(f64.mul (call $config.get (i32.const 0)) (call $state.get (i32.const 0)))"
    add = f"(global.set $sum (f64.add (global.get $sum) {term}))"
    start = "(func $start (global.set $sum (call $state.get (i32.const 1)))) (start $start)"
    code = module(
        f"{add} (call $telemetry.emit_metric (global.get $sum))", f"(global $sum (mut f64) (f64.const 0)) {start}"
    )
    state = first_state(PANDA.robot, snapshot_of(PANDA))
    original = Deployment(PANDA, controller(code, parameters=[1]), state)
    for tick in range(ticks):
        if tick % (TAPE_PAGE_ROWS - 1) == 0:
            original.retune(Parameters.parse(b"[%d]" % tick))
        original.run_tick(state + tick)
    pages = [original.tape("lease", row) for row in range(0, ticks + 2, TAPE_PAGE_ROWS)]
    assert [page.is_last for page in pages] == [False] * (len(pages) - 1) + [True]
    copy = Deployment.played_back(PANDA, pages)
    assert copy.tick == ticks and copy.run_tick(state + 1).metrics == original.run_tick(state + 1).metrics != ()
