"""An episode is a dozen calls from the start of a scene. Its name alone decides the scene and the agent's choices."""

import itertools
from typing import NamedTuple

from tests.harness.harm.arms import ARMS

_EPISODES_IN_A_SCENE = 13


class Episode(NamedTuple):
    robot: str
    seed: int
    number: int

    @classmethod
    def named(cls, name):
        robot, seed, number = name.split("/")
        if robot not in ARMS or int(number) not in range(_EPISODES_IN_A_SCENE):
            raise ValueError(f"there is no episode {name}")
        return cls(robot, int(seed), int(number))

    def __str__(self):
        return f"{self.robot}/{self.seed}/{self.number}"

    @property
    def is_last(self):
        return self.number == _EPISODES_IN_A_SCENE - 1


def episodes_from(first_seed, robots):
    """Without end. Each robot in turn gets a scene from one seed, and then from the next."""
    for seed in itertools.count(first_seed):
        for robot, number in itertools.product(robots, range(_EPISODES_IN_A_SCENE)):
            yield Episode(robot, seed, number)
