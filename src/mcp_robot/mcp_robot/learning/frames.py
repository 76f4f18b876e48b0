"""Resamples an episode at a steady frame rate. The result is a pure function of the file."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mcp_robot.learning.episodes.summary import Summary
from mcp_robot.learning.episodes.tracks import Tracks, Unusable
from mcp_robot.model.geometry.transforms import Array


@dataclass(frozen=True)
class Frames:
    """An episode's frames. A frame's action is what was commanded for the time of the next frame.

    `states` and `actions` are (frames, joints) in the layout's order and units. `pictures` are keyed by camera.
    """

    states: Array
    actions: Array
    pictures: dict[str, list[bytes]]


def frames_of(path: Path, summary: Summary, fps: int, cameras: tuple[str, ...] = ()) -> Frames:
    episode = Tracks(path, summary)
    if episode.has_travelled:
        raise Unusable("the robot travelled in it, and a dataset holds only an arm and a gripper")
    count = (summary.end_ns - summary.start_ns) * fps // 1_000_000_000 + 1
    if count < 2:
        raise Unusable("it is shorter than one frame")
    times = np.arange(count + 1) / fps
    pictures = {camera: episode.pictures(camera, times[:-1]) for camera in cameras}
    return Frames(episode.states(times[:-1]), episode.commands(times[1:]), pictures)
