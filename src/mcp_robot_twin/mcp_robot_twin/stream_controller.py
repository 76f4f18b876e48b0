"""Behaves as ros2_control's forward position controller does, in front of a drive that interpolates.

The controller has no limits, no time-out and no interpolation: its last command stands for ever.
"""

import numpy as np

from mcp_robot.model.transforms import Array

# The drive smooths over this long, twice, which makes its velocity continuous.
_SMOOTHING_SECONDS = 0.01


class StreamController:
    def __init__(self, joints: int, period: float) -> None:
        self._period, self._window = period, round(_SMOOTHING_SECONDS / period)
        self.active = False
        self.activations = 0
        self.elapsed = 0.0
        self.command, self.desired = np.zeros(joints), np.zeros((3, joints))
        self._history = [self.command]

    def activate(self, standing_command: Array) -> None:
        """Whatever was sent while it was inactive is forgotten."""
        self.active, self.activations, self.elapsed = True, self.activations + 1, 0.0
        self.command = standing_command
        self._history = [standing_command] * (2 * self._window)
        self.desired = np.array([standing_command, 0.0 * standing_command, 0.0 * standing_command])

    def receive(self, values: Array) -> bool:
        """False if its update would fail, for which the controller manager deactivates it."""
        if not len(values) or not np.isfinite(values).all():
            return True
        if len(values) == len(self.command):
            self.command = values
        return self.command is values

    def update(self) -> Array:
        """The position, velocity and acceleration for one period ahead."""
        window, self.elapsed = self._window, self.elapsed + self._period
        self._history = [*self._history[1:], self.command]
        # Relative to the command, so that a steady one is met exactly.
        history = np.array(self._history) - self.command
        position = (window - np.abs(np.arange(-window, window))) @ history / window**2
        velocity = (history[window:].sum(axis=0) - history[:window].sum(axis=0)) / (window**2 * self._period)
        self.desired = np.array([self.command + position, velocity, (velocity - self.desired[1]) / self._period])
        return self.desired
