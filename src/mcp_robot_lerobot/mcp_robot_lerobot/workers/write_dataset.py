"""Writes a dataset through LeRobot's API into the folder that is its argument, and reads it back.

Its input is pickles of plain values. The first describes the dataset, and the last is None. Each other is an episode,
with its float32 columns as bytes.
"""

import io
import pickle
import sys
from typing import Any

import numpy as np
from datasets import disable_progress_bars
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from PIL import Image


def _add(dataset: Any, episode: dict[str, Any]) -> dict[str, Any]:
    frames = episode["frames"]
    columns = {key: np.frombuffer(data, np.float32).reshape(frames, -1) for key, data in episode["columns"].items()}
    for index in range(frames):
        frame = {key: values[index].copy() for key, values in columns.items()}
        for key, pictures in episode["pictures"].items():
            frame[key] = np.asarray(Image.open(io.BytesIO(pictures[index])).convert("RGB"))
        dataset.add_frame(frame | {"task": episode["task"]})
    dataset.save_episode()
    return columns


def main() -> None:
    disable_progress_bars()
    root, description = sys.argv[1], pickle.load(sys.stdin.buffer)
    if description is None:
        return
    dataset = LeRobotDataset.create(root=root, **description)
    written = [_add(dataset, episode) for episode in iter(lambda: pickle.load(sys.stdin.buffer), None)]
    dataset.finalize()
    stored = LeRobotDataset(description["repo_id"], root=root).hf_dataset.with_format("numpy")
    for key in written[0]:
        expected = np.concatenate([columns[key] for columns in written])
        if not np.array_equal(stored.select_columns(key)[:][key].reshape(expected.shape), expected):
            sys.exit(f"{key} reads back differently from how it was written.")


if __name__ == "__main__":
    main()
