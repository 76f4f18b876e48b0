"""Runs a recorded stream's controllers again, through the sandbox and the filter, on the recorded readings."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from mcp_robot.contracts.control import Controller
from mcp_robot.contracts.violations import Refusal
from mcp_robot.controllers.deployment import Deployment
from mcp_robot.controllers.entries import STAGES, Began, Deployed, Ended, Entry, ParametersSet, Seen, Ticked
from mcp_robot.controllers.noted_loop import NotedLoop
from mcp_robot.controllers.sandbox.instance import Parameters
from mcp_robot.controllers.steering import STEERINGS
from mcp_robot.history.replay.plans import Difference
from mcp_robot.model.collision_model import CollisionModel


@dataclass
class Played:
    """The replay of one controller. It has a digest once the recording has shown that controller's end."""

    ticks: int = 0
    digest: str | None = None
    difference: Difference | None = None


class Player:
    """Replays recordings, each up to its first difference, since all that follows depends on that.

    `controllers` and `played` are indexed by a deployment's key.
    """

    def __init__(self, bodies_for: Callable[[str], CollisionModel], controllers: Mapping[str, Controller]) -> None:
        self._bodies_for, self._controllers = bodies_for, controllers
        self.played: dict[str, Played] = {}

    def play(self, entries: Iterator[Entry]) -> None:
        if not isinstance(began := next(entries, None), Began) or began.deployed.key not in self._controllers:
            return
        # The recorded snapshots are as the controller's group saw them.
        key = began.deployed.key
        self._bodies = self._bodies_for(key).of_group(self._controllers[key].group).as_in(began.snapshot.robot)
        latest: list[Callable[[], Entry]] = []
        try:
            deployment = self._deploy(began.deployed)
            scenery = STEERINGS[deployment.controller.interface].scenery_of(self._bodies, began.snapshot)
            loop = NotedLoop(self._bodies, scenery, began.reading.reading(), deployment, latest.append)
            for entry in entries:
                if isinstance(entry, Deployed) and entry.key not in self._controllers:
                    return
                self._apply(loop, entry)
                if isinstance(entry, Ticked) and not self._agrees(latest[-1](), entry):
                    return
                latest.clear()
        except Refusal as refused:
            self._turn.difference = "sandbox", f"it is now refused: {refused}"

    def _deploy(self, deployed: Deployed) -> Deployment:
        self._turn = self.played[deployed.key] = Played()
        return Deployment(self._bodies, self._controllers[deployed.key], np.array(deployed.state), deployed.key)

    def _apply(self, loop: NotedLoop, entry: Entry) -> None:
        if isinstance(entry, Deployed | Ended):
            self._turn.digest = loop.deployment.status().command_digest
        match entry:
            case Deployed():
                loop.replace(self._deploy(entry))
            case Seen():
                loop.see(loop.steering.scenery_of(self._bodies, entry.snapshot))
            case ParametersSet():
                loop.retune(Parameters.parse(entry.parameters))
            case Ticked():
                if entry.ended:
                    loop.deployment.end(entry.ended)
                elif entry.reading is None:
                    raise ValueError("a running controller's tick has no reading")
                loop.tick(entry.reading.reading() if entry.reading else None)

    def _agrees(self, ours: Entry, theirs: Ticked) -> bool:
        assert isinstance(ours, Ticked)
        for stage, again, recorded in zip(STAGES, ours.checksums, theirs.checksums, strict=True):
            if again != recorded:
                self._turn.difference = stage, f"at tick {self._turn.ticks}"
                return False
        self._turn.ticks += 1
        return True
