"""Pacing, overruns and leases, on a clock of the test's own."""

import numpy as np
import pytest

from mcp_robot.contracts.control import Controller
from mcp_robot.contracts.violations import Refusal
from mcp_robot.controllers.rate import Overruns, Rate
from mcp_robot.safety.authority.certificates import LIFETIME
from mcp_robot.safety.authority.leases import Leases


class Clock:
    now = 0.0

    def __call__(self):
        self.now += 1e-6
        return self.now

    def sleep(self, seconds):
        self.now += seconds


def test_ticks_keep_to_the_period_and_late_ones_are_never_made_up():
    clock = Clock()
    rate, starts, errors = Rate(0.01, clock.sleep, clock), [], []
    for work in [0.002, 0.009, 0.001, 0.095, 0.001, 0.001]:
        clock.sleep(work)
        errors.append(rate.wait())
        starts.append(clock.now)
    assert np.diff(starts) == pytest.approx([0.01, 0.01, 0.095, 0.01, 0.01], abs=1e-5)
    assert errors == pytest.approx([0, 0, 0, 0.085, 0, 0], abs=1e-5)


@pytest.mark.parametrize(("every", "too_many"), [(1, True), (10, True), (12, False)])
def test_only_repeated_overruns_are_too_many(every, too_many):
    overruns = Overruns()
    assert any(overruns.too_many(tick % every == 0) for tick in range(1000)) == too_many


def refuses(leases, lease_id, claim):
    with pytest.raises(Refusal, match="not_permitted"):
        leases.hold(lease_id, claim)
    return True


def test_a_lease_is_claimed_once_and_lapses_unless_it_is_renewed():
    clock = Clock()
    leases, controller = Leases(2.0, clock), Controller(code="(module)")
    lease_id = leases.issue(controller)
    assert refuses(leases, "guess", True) and refuses(leases, lease_id, False)
    assert leases.hold(lease_id, True).controller == controller and refuses(leases, lease_id, True)
    for _ in range(10):
        clock.sleep(1.9)
        leases.hold(lease_id, False)
    clock.sleep(2.1)
    assert refuses(leases, lease_id, False)


def test_an_unclaimed_lease_expires_and_all_can_be_voided():
    clock = Clock()
    leases = Leases(2.0, clock)
    stale = leases.issue(Controller(code=""))
    clock.sleep(LIFETIME + 0.1)
    assert refuses(leases, stale, True)
    fresh = leases.issue(Controller(code=""))
    leases.void_all()
    assert refuses(leases, fresh, True)
