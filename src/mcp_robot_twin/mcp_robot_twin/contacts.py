"""Which bodies touch in a step of the physics, and how hard."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from mcp_robot.model.geometry.transforms import Array

# This many arrangements of contacts are remembered. A thing that rocks goes back and forth between a few.
_REMEMBERED = 64


class Grip:
    """The contacts between a hand and anything else. `rows` has the two rows of each one's sliding friction."""

    def __init__(self, hand: Collection[int], bodies: list[list[int]], rows: list[int]) -> None:
        sides = [(first in hand) - (second in hand) for first, second in bodies]
        self.contacts = np.array([index for index, side in enumerate(sides) if side and rows[index] >= 0], dtype=int)
        self.rows = np.array(rows, dtype=int)[self.contacts, None] + (1, 2)
        # This is 1 where the hand is the contact's first body, and -1 where it is the second.
        self.signs = np.array(sides, dtype=float)[self.contacts, None]


class _Arrangement:
    """What follows from which shapes touch, which seldom changes from one step to the next."""

    def __init__(self, model: Any, contact: Any, hands: Sequence[Collection[int]]) -> None:
        bodies, rows = model.geom_bodyid[contact.geom], contact.efc_address
        # A contact that bears nothing has the row -1. With elliptic cones, any other's first row is its normal force.
        bearing = rows >= 0
        self.rows = rows[bearing].astype(int)
        self.pairs = np.sort(bodies[bearing], axis=1) @ (model.nbody, 1)
        self.grips = [Grip(hand, bodies.tolist(), rows.tolist()) for hand in hands]


class Contacts:
    """Each of the `hands` is the set of its bodies."""

    def __init__(self, model: Any, data: Any, hands: Sequence[Collection[int]]) -> None:
        self._model, self._data, self._hands = model, data, hands
        self._arrangements: dict[bytes, _Arrangement] = {}
        # These have the normal force between each two bodies, in the row of the one with the lower id.
        self._forces, self._peaks = np.zeros((2, model.nbody**2))

    def find(self) -> list[Grip]:
        """Notes the contacts that the first half of a step has found, and returns those of each hand."""
        contact = self._data.contact
        key = contact.geom.tobytes() + contact.efc_address.tobytes()
        if key not in self._arrangements:
            if len(self._arrangements) == _REMEMBERED:
                self._arrangements.clear()
            self._arrangements[key] = _Arrangement(self._model, contact, self._hands)
        self._now = self._arrangements[key]
        return self._now.grips

    def measure(self) -> None:
        """Notes the forces that the second half of that step has found."""
        self._forces = np.bincount(self._now.pairs, self._data.efc_force[self._now.rows], len(self._peaks))
        np.fmax(self._peaks, self._forces, out=self._peaks)

    def forget_peaks(self) -> None:
        self._peaks[:] = 0.0

    def _on(self, body: int, forces: Array) -> Array:
        between = forces.reshape(self._model.nbody, -1)
        return np.asarray(between[body] + between[:, body])

    def forces_on(self, body: int) -> Array:
        """Returns each body's normal force on that one, in newtons."""
        return self._on(body, self._forces)

    def peak_force_on(self, body: int) -> float:
        return float(self._on(body, self._peaks).max())
