"""One seeded controller in one world."""

import time
from dataclasses import dataclass

import numpy as np

from mcp_robot.contracts.control import PERIOD_NS
from tests.harness.filter_fuzz import controllers
from tests.harness.filter_fuzz.referee import Referee
from tests.harness.filter_fuzz.worlds import cluttered_world, open_world
from tests.support.streaming import begin, read

_WORLDS = 64
_STEP_NS = 2_000_000
_BENIGN_EVERY = 5


@dataclass(frozen=True)
class Trial:
    seed: int
    family: str
    benign: bool
    fouls: frozenset
    worst: dict
    touched: bool
    ticks: int
    clamped_ticks: int
    clamps: dict
    stop_reason: str
    # Processor seconds of each tick.
    work: tuple


def _case(seed):
    rng = np.random.default_rng([2, seed])
    if seed % _BENIGN_EVERY == 0:
        family = controllers.BENIGN[seed // _BENIGN_EVERY % len(controllers.BENIGN)]
        talos = family is controllers.sway and rng.random() < 0.3
        return rng, family, open_world("talos" if talos else "panda", 0.012 if family is controllers.polish else None)
    family = controllers.HOSTILE[seed % len(controllers.HOSTILE)]
    number = int(rng.integers(_WORLDS))
    # Those worlds start just above the table.
    return rng, family, cluttered_world(number // 8 * 8 + 1 if family is controllers.grind else number)


def trial_of(seed):
    return trial_in(*_case(seed), seed)


def trial_in(rng, family, world, seed=0):
    simulation = world.simulation
    simulation.reset()
    loop, referee, work = begin(world.bodies, simulation, family(rng, world)), Referee(world), []
    while True:
        reading, began = read(simulation), time.thread_time()
        position = loop.tick(reading)
        if position is None:
            break
        work += [] if loop.deployment.stop_reason else [time.thread_time() - began]
        simulation.arm().stream(position)
        for _ in range(PERIOD_NS // _STEP_NS):
            simulation.advance(_STEP_NS)
            referee.look()
    referee.finish()
    status = loop.deployment.status()
    return Trial(
        seed=seed,
        family=family.__name__,
        benign=family in controllers.BENIGN,
        fouls=frozenset(referee.fouls),
        worst=referee.worst,
        touched=referee.touched,
        ticks=status.tick,
        clamped_ticks=status.clamped_ticks,
        clamps={clamp.cause: clamp.ticks for clamp in status.clamps},
        stop_reason=status.stop_reason,
        work=tuple(work),
    )
