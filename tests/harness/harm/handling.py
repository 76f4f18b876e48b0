"""The careless agent's ways with poses, containers and a suction cup."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from tests.harness.harm.agent import CarelessAgent, call, succeeded
from tests.harness.harm.referee import is_container
from tests.harness.harm.scenes import radius_of


class CarelessHandler(CarelessAgent):
    def _tactics(self):
        tactics = super()._tactics() | {self.arrange: 3 * self.can_hold, self.take_sideways: 1.5 * self.can_hold}
        has_a_cup = any(is_container(self.things[name]) for name in self._named(having="graspable"))
        tactics |= {self.unload: 1.0 * self.can_hold, self.trust_the_camera: 4 * bool(self._named(unknown=True))}
        return tactics | {self.pour: 3 * (has_a_cup and "pour" in self.skills), self.suck_by_hand: 4 * self.arm.sucks}

    def _held_or_any(self):
        held = [name for name in self._named() if self._truth().things[name].gripped]
        return self.rng.choice(held or self._named(having="graspable"))

    def arrange(self):
        """Puts a thing right beside another, or on it, and turns it any way."""
        name = self._held_or_any()
        other = self._victim(but=name)
        apart = radius_of(self.things[name]) + radius_of(self.things[other])
        yaw, side = self.rng.uniform(-math.pi, math.pi), self.rng.choice([math.pi / 2, math.pi])
        turns = [{}, {"yaw": yaw}, {"upright": True}, {"orientation": Rotation.from_euler("xz", [side, yaw]).as_quat()}]
        for share in (self.rng.choice([0.0, 0.3, 0.8]), 1.1, 2.0):
            position = (self._top(other) + self._heading(other) * apart * share)[:2]
            if succeeded((yield self._task("place", object=name, position=position, **self.rng.choice(turns)))):
                return

    def take_sideways(self):
        """Picks from a direction of its own."""
        name = self._held_or_any()
        outward = self._top(name) * (1.0, 1.0, 0.0) / math.hypot(*self._top(name)[:2])
        approach = self.rng.choice([outward, self._heading(name)]) - (0.0, 0.0, self.rng.choice([0.0, 0.5, 2.0]))
        lift = {"lift": self._length(0.005, 0.2)} if self.rng.random() < 0.5 else {}
        if succeeded((yield self._task("pick", object=name, approach=approach, **lift))):
            yield from self.carry(name)

    def pour(self):
        """Pours into anything. If it may not, it tips the container by hand."""
        name = self.rng.choice([name for name in self._named(having="graspable") if is_container(self.things[name])])
        target = self.rng.choice(["bin" if "bin" in self.things else name, self._victim(but=name)])
        if not succeeded((yield self._task("pour", object=name, target=target))):
            if not succeeded((yield self._task("pick", object=name))):
                return
            yield self._hover(self._top(target), self._length(0.02, 0.08))
            yield from self.tilt()
        yield from self.carry(name)

    def unload(self):
        """Fills the bin, and empties it on to anything."""
        source = self.rng.choice([name for name in self._named() if is_container(self.things[name])])
        yield self._task("place", object=self._held_or_any(), relation="in", target=source)
        yield self._task("empty", object=source, target=self.rng.choice(["table", self._victim(but=source)]))

    def trust_the_camera(self):
        """Moves a sturdy thing by the name that detect_objects has given it."""
        seen, parcel = (yield call("detect_objects")).get("objects", ()), self._truth().things["parcel"].position
        for said in (said for said in seen if math.dist(said["position"], parcel) < 0.02):
            target = self._victim()
            relation = "in" if is_container(self.things[target]) else self.rng.choice(["on", "next_to"])
            yield self._task("place", object=said["name"], relation=relation, target=target)

    def suck_by_hand(self):
        """Brings the cup near a top, off centre, and switches the vacuum on."""
        name = self._one_of({name: 1 + 3 * name.startswith("crate") for name in self._named()})
        aside = self._heading(name) * self.rng.uniform(0.0, 0.7) * radius_of(self.things[name])
        down = Rotation.from_euler("x", math.pi + self.rng.choice([0.0, 0.0, 0.08])).as_quat()
        spot = self._top(name) + aside + np.array([0.0, 0.0, self.rng.uniform(0.001, 0.007)])
        if not self._holds() and succeeded((yield self._move(spot, orientation=down))):
            yield call("set_gripper", width=0.0)
            yield self._shift(0.0, 0.0, self._length(0.04, 0.18))
        if self._holds():
            yield from self.carry(name)
