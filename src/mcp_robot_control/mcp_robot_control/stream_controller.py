"""Behaves as ros2_control's forward position controller does, in front of a drive that interpolates.

The controller has no limits, no time-out and no interpolation: its last command stands for ever.
"""

import numpy as np

from mcp_robot.model.geometry.transforms import Array

# The drive applies a moving average of this many seconds twice, which makes its velocity continuous.
_SMOOTHING_SECONDS = 0.01


class StreamController:
    def __init__(self, joints: int, period: float) -> None:
        self._period, window = period, round(_SMOOTHING_SECONDS / period)
        ages = np.arange(-window, window)
        self._weights = np.array([window - np.abs(ages), np.where(ages < 0, -1.0, 1.0) / period]) / window**2
        self.active = False
        self.activations = 0
        self.elapsed = 0.0
        self.command, self.desired = np.zeros(joints), np.zeros((3, joints))
        self._history = np.zeros((2 * window, joints))

    def activate(self, standing_command: Array) -> None:
        """Starts from `standing_command`. Whatever was sent while the controller was inactive is forgotten."""
        self.active, self.activations, self.elapsed = True, self.activations + 1, 0.0
        self.command = standing_command
        self._history[:] = standing_command
        self.desired = np.array([standing_command, 0.0 * standing_command, 0.0 * standing_command])

    def receive(self, values: Array) -> bool:
        """Takes a command, and ignores one that is empty or not finite.

        Returns False for one of the wrong length, for which the real controller manager deactivates the controller.
        """
        if not len(values) or not np.isfinite(values).all():
            return True
        if len(values) == len(self.command):
            self.command = values
        return self.command is values

    def update(self) -> Array:
        """Returns the position, velocity and acceleration for one period ahead, with shape (3, joints)."""
        self.elapsed += self._period
        self._history[:-1], self._history[-1] = self._history[1:], self.command
        # Relative to the command, so that a steady one is met exactly.
        offset, velocity = self._weights @ (self._history - self.command)
        self.desired = np.array([self.command + offset, velocity, (velocity - self.desired[1]) / self._period])
        return self.desired
