import pytest

from mcp_robot.contracts.planning import ActionChunk
from mcp_robot.contracts.violations import Refusal
from mcp_robot.model.prediction import with_object_at, with_robot
from mcp_robot.safety.authority.certificates import LIFETIME, Certificates
from tests.core.safety.checks.support import turned
from tests.support.core import READY, bodies_of, codes, grip_chunk, move_chunk, scene_objects, snapshot_of, thing

BODIES = bodies_of()
SNAPSHOT = snapshot_of(BODIES, scene_objects(BODIES))
CHUNK = move_chunk(BODIES, [0, 1], [READY, turned(j1=0.1)])


def refusal_of(book, certificate, snapshot=SNAPSHOT):
    with pytest.raises(Refusal) as raised:
        book.redeem(certificate, snapshot)
    return codes(raised.value.violations)


def with_cube(**pose):
    return with_object_at(SNAPSHOT, "cube", SNAPSHOT.find("cube").pose.but(**pose))


def test_a_certificate_gives_its_exact_command_once():
    book = Certificates(BODIES)
    certificate = book.issue(CHUNK, SNAPSHOT)
    assert book.redeem(certificate, SNAPSHOT).chunk == CHUNK
    assert refusal_of(book, certificate) == refusal_of(book, "forged") == {"not_permitted"}


@pytest.mark.parametrize("claimed", [0.0, 100.0])
@pytest.mark.parametrize(
    ("chunk", "seconds"),
    [
        (move_chunk(BODIES, [0, 4], [READY, turned(j1=0.1)]), 4.0),
        (grip_chunk(0.03, 10.0), 0.05 / BODIES.group.gripper.speed),
        (CHUNK.but(action=ActionChunk(kind="wait", summary="wait", seconds=2.5), trajectory=None), 2.5),
    ],
    ids=["move", "grip", "wait"],
)
def test_the_duration_is_that_of_the_command_whatever_the_chunk_claims(chunk, seconds, claimed):
    book = Certificates(BODIES)
    certificate = book.issue(chunk.but(duration=claimed), SNAPSHOT)
    assert book.redeem(certificate, SNAPSHOT).chunk.duration == pytest.approx(seconds)


def test_it_expires():
    now = [0.0]
    book = Certificates(BODIES, lambda: now[0])
    certificate = book.issue(CHUNK, SNAPSHOT)
    now[0] = LIFETIME + 0.001
    assert refusal_of(book, certificate) == {"not_permitted"}


@pytest.mark.parametrize(
    "changed",
    [
        snapshot_of(BODIES, SNAPSHOT.objects, turned(j5=0.001)),
        with_robot(SNAPSHOT, velocities=(0.1,) * 7),
        with_robot(SNAPSHOT, gripper_width=0.07),
        with_robot(SNAPSHOT, held="cube"),
        with_cube(position=(0.5, -0.048, 0.02)),
        with_cube(orientation=(0.0, 0.0, 0.05, 0.99875)),
        SNAPSHOT.but(objects=SNAPSHOT.objects[1:]),
        SNAPSHOT.but(objects=(*SNAPSHOT.objects, thing("new", "sphere", (0.01,), (2, 2, 2)))),
        SNAPSHOT.but(objects=tuple(item.but(mass=5.0) for item in SNAPSHOT.objects)),
    ],
    ids=["joint", "moving", "gripper", "held", "shifted", "turned", "removed", "added", "heavier"],
)
def test_any_change_voids_it_for_good(changed):
    book = Certificates(BODIES)
    certificate = book.issue(CHUNK, SNAPSHOT)
    assert refusal_of(book, certificate, changed) == {"stale_state"}
    assert refusal_of(book, certificate) == {"not_permitted"}


def test_noise_within_the_tolerances_does_not():
    book = Certificates(BODIES)
    noisy = snapshot_of(BODIES, with_cube(position=(0.5, -0.0495, 0.02)).objects, turned(j5=0.0002))
    assert book.redeem(book.issue(CHUNK, SNAPSHOT), noisy).snapshot == noisy
