"""Keeps the world model's file up to date."""

from pathlib import Path

from mcp_robot.contracts.violations import refusal
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.robot import RobotModel
from mcp_robot.stack.component import Host
from mcp_robot.world.world_model import WorldModel
from mcp_robot.world.world_store import Beliefs, WorldStore


class Memory:
    """Stores the world model on disk.

    With `resume`, the model starts from what was stored. Without, it starts afresh, as a simulation does.
    """

    def __init__(self, host: Host, robot: RobotModel, model: WorldModel, resume: bool) -> None:
        settings, self._model = host.settings, model
        self._store = WorldStore(Path(settings.home), robot.profile.name, settings.mode, Path(settings.scene))
        self._saved: tuple[Beliefs, Array] | None = None
        self._fault: OSError | None = None
        if resume and (stored := self._store.load(settings.command)):
            model.restore(*stored)
        self.save()

    def save(self) -> None:
        """Writes the model if it has changed. If that fails, the model stays in use and each later call tries again."""
        beliefs, cloud = self._model.beliefs(), self._model.occupancy.cloud
        try:
            if not (self._saved and self._saved[0] == beliefs and self._saved[1] is cloud):
                self._store.save(beliefs, cloud)
            self._saved, self._fault = (beliefs, cloud), None
        except OSError as error:
            self._fault = error

    def require_saved(self) -> None:
        if self._fault:
            message = (
                f"What the robot knows of its surroundings cannot be stored in {self._store.path.parent}: "
                f"{self._fault.strerror}. A restart would lose it, so nothing moves until the operator has mended that."
            )
            raise refusal("unavailable", message)
