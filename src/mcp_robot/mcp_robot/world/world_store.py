"""Stores the world model in a file, so that it outlasts its process. Each robot, mode and scene has its own."""

import os
import zipfile
from pathlib import Path
from typing import Literal

import numpy as np

from mcp_robot.contracts.base import Contract
from mcp_robot.contracts.world import Pose, SceneObject, VehicleState
from mcp_robot.errors import ConfigError
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.runtime.determinism import StableHasher
from mcp_robot.world.load_sensing import VerticalForce

FOLDER = "world"


class Belief(Contract):
    """An object as it is believed to be, and as the scene file had it, unless it is the agent's."""

    object: SceneObject
    declared: SceneObject | None = None
    was_moved: bool = False


class HandBeliefs(Contract):
    """What is known of one group's hand. `grasp` is the held object's pose in the tool's frame."""

    group: str | None = None
    held: str | None = None
    grasp: Pose | None = None
    commanded_width: float | None = None
    tare: VerticalForce | None = None


class Beliefs(HandBeliefs):
    """All that the world model has learned and that no sensor would tell it again. Its hand is the first group's."""

    format: Literal[1] = 1
    objects: tuple[Belief, ...] = ()
    other_hands: tuple[HandBeliefs, ...] = ()
    # The cloud is in the base frame of a vehicle in this state.
    seen_from: VehicleState | None = None


class WorldStore:
    """Loads and saves the beliefs, and the (N, 4) cloud that depth cameras have seen (see world/point_clouds.py)."""

    def __init__(self, home: Path, robot: str, mode: str, scene: Path) -> None:
        # The key uses names and not paths, since an upgrade may move the files.
        key = StableHasher().hash((robot, scene.name))[:16]
        self.path = home / FOLDER / f"{mode}-{key}.npz"

    def load(self, command: str) -> tuple[Beliefs, Array] | None:
        """Returns the stored beliefs and cloud, or None if there is no file.

        `command` is how the operator runs mcp-robot, for the message of the ConfigError that an unreadable file raises.
        """
        try:
            with self.path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                return Beliefs.model_validate_json(stored["beliefs"].tobytes()), stored["cloud"].reshape(-1, 4)
        except FileNotFoundError:
            return None
        except (OSError, ValueError, KeyError, EOFError, TypeError, zipfile.BadZipFile) as error:
            raise ConfigError(
                f"cannot read what the robot knew of its surroundings from {self.path}: {error}. "
                f"Put the scene as its file has it, and run `{command} forget`."
            ) from error

    def save(self, beliefs: Beliefs, cloud: Array) -> None:
        """Replaces the file atomically."""
        self.path.parent.mkdir(exist_ok=True)
        with (draft := self.path.with_suffix(".part")).open("wb") as file:
            np.savez(file, beliefs=np.frombuffer(beliefs.model_dump_json().encode(), np.uint8), cloud=cloud)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self.path)
