from tests.core.safety.checks.support import judge, margin, only, posture_at, turned
from tests.support.core import thing


def carrying(panda, mass, seconds):
    start = posture_at(panda, 0.7, 0.0, 0.3)
    load = thing("load", "box", (0.04, 0.04, 0.04), (0.7, 0.0, 0.3), graspable=True, mass=mass)
    return judge(panda, [0, seconds], [start, turned(start, j2=-0.3)], objects=[load], width=0.04, held="load")


def test_the_payload_counts(panda):
    assert margin(carrying(panda, 0.1, 2.0), "torque_limit").value > 5
    violation = only(carrying(panda, 8.0, 2.0), "torque_limit")
    assert (violation.joint, violation.unit) == ("panda_joint2", "N*m")
    assert violation.slow_by is None, "no speed lifts this"


def test_slowing_down_cures_what_inertia_caused(panda):
    violation = only(carrying(panda, 5.0, 0.55), "torque_limit")
    assert margin(carrying(panda, 5.0, 0.55 * violation.slow_by), "torque_limit").value < 0.5
