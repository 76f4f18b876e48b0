import pytest

from mcp_robot.contracts.violations import Refusal
from mcp_robot.safety.authority.interlock import Interlock


@pytest.mark.parametrize(("stop", "state"), [(Interlock.disarm, "disarmed"), (Interlock.emergency_stop, "estopped")])
def test_a_stop_that_comes_while_arming_is_being_checked_stands(tmp_path, stop, state):
    interlock = Interlock(tmp_path, "it starts that way")
    asked_at = interlock.disarmings
    stop(interlock, "a person came in")
    with pytest.raises(Refusal, match="a person came in"):
        interlock.arm("run", asked_at)
    assert interlock.status().state == state
    interlock.clear_emergency()
    interlock.arm("run", interlock.disarmings)
    assert interlock.status().state == "idle"


def test_an_emergency_stop_holds_in_memory_if_its_file_cannot_be_written_or_is_lost(tmp_path):
    without_a_home, filed = Interlock(tmp_path / "deleted", None), Interlock(tmp_path, None)
    for interlock in (without_a_home, filed):
        interlock.emergency_stop("a person came in")
        interlock.store()
    restarted = Interlock(tmp_path, None)
    assert restarted.status().reason == "a person came in"
    (tmp_path / "emergency_stop").rename(tmp_path / "moved")
    assert {one.status().state for one in (without_a_home, filed, restarted)} == {"estopped"}


def test_a_folder_in_the_place_of_the_latch_holds_and_is_named(tmp_path):
    (tmp_path / "emergency_stop").mkdir()
    interlock = Interlock(tmp_path, None)
    assert interlock.status().state == "estopped"
    with pytest.raises(Refusal, match="emergency_stop cannot be removed"):
        interlock.clear_emergency()
    (tmp_path / "emergency_stop").rmdir()
    interlock.clear_emergency()
    assert interlock.status().state == "idle"
