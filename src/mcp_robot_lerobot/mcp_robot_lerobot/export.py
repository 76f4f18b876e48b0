"""Makes a dataset of episodes, given an Order as JSON. The dataset appears whole, or not at all."""

import fcntl
import io
import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from mcp_robot import __version__
from mcp_robot.contracts.base import Contract
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.learning.episodes.episode_store import EpisodeStore
from mcp_robot.learning.episodes.tracks import Unusable
from mcp_robot.learning.frames import Frames, frames_of
from mcp_robot.learning.layout import ACTION, GOAL, GOAL_NAMES, IMAGES, STATE, Layout
from mcp_robot.learning.selection import Demonstration, select, shared_cameras
from mcp_robot_lerobot.environment import Environment

SOURCES_FILE = "meta/mcp_robot.json"
_PARTIAL = ".partial"


class Order(Contract):
    home: str
    root: str
    repo_id: str
    layout: Layout
    episodes: tuple[str, ...] | None
    hindsight: bool
    fps: int
    cameras: bool
    python: str
    checkout: str | None


def require_vacant(root: Path) -> None:
    if root.is_file() or (root.is_dir() and any(root.iterdir())):
        raise refusal("not_permitted", f"{root} exists, and is never written over. Choose another root.")


@contextmanager
def _scratch_beside(root: Path) -> Iterator[Path]:
    """Makes a locked scratch folder beside `root`. It also deletes those of killed exports, whose locks are free."""
    root.parent.mkdir(parents=True, exist_ok=True)
    for left in root.parent.glob(f".*{_PARTIAL}/lock"):
        with suppress(OSError), left.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # Any other folder of such a name is somebody else's.
            if {entry.name for entry in left.parent.iterdir()} <= {"lock", "dataset", "cache"}:
                shutil.rmtree(left.parent)
    with tempfile.TemporaryDirectory(_PARTIAL, ".", root.parent) as name, (Path(name) / "new").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        Path(lock.name).rename(Path(name) / "lock")
        yield Path(name)


def _features(layout: Layout, first: Frames) -> dict[str, Any]:
    def vector(names: tuple[str, ...], units: tuple[str, ...]) -> dict[str, Any]:
        return {"dtype": "float32", "shape": (len(names),), "names": list(names), "units": list(units)}

    features = {key: vector(layout.names, layout.units) for key in (STATE, ACTION)}
    features[GOAL] = vector(GOAL_NAMES, ("m",) * len(GOAL_NAMES))
    for camera, pictures in first.pictures.items():
        width, height = Image.open(io.BytesIO(pictures[0])).size
        features[IMAGES + camera] = {
            "dtype": "video",
            "shape": (height, width, 3),
            "names": ["height", "width", "channels"],
        }
    return features


def _episode(demonstration: Demonstration, frames: Frames) -> dict[str, Any]:
    count = len(frames.states)
    columns = {STATE: frames.states, ACTION: frames.actions, GOAL: np.tile(demonstration.label.goal, (count, 1))}
    return {
        "task": demonstration.label.task,
        "frames": count,
        "columns": {key: values.astype(np.float32).tobytes() for key, values in columns.items()},
        "pictures": {IMAGES + camera: pictures for camera, pictures in frames.pictures.items()},
    }


def _source(demonstration: Demonstration) -> dict[str, Any]:
    summary, label = demonstration.summary, demonstration.label
    labels = {"label": label.model_dump(), "original_label": summary.label.model_dump()}
    return {"id": summary.id, "status": summary.status, "relabelled": label is summary.hindsight, **labels}


def _usable(
    order: Order, chosen: list[Demonstration], skipped: dict[str, str]
) -> Iterator[tuple[Demonstration, Frames]]:
    """Yields the usable episodes one at a time, as their pictures would not all fit in memory.

    The rest go in `skipped`.
    """
    cameras = shared_cameras(chosen) if order.cameras else ()
    for number, demonstration in enumerate(chosen):
        print(f"episode {number}/{len(chosen)} [exported]", end="\r", file=sys.stderr, flush=True)
        try:
            yield demonstration, frames_of(demonstration.path, demonstration.summary, order.fps, cameras)
        except Unusable as why:
            skipped[demonstration.summary.id] = str(why)
    print(f"episode {len(chosen)}/{len(chosen)} [exported]", file=sys.stderr, flush=True)


def _write(order: Order, folder: Path, episodes: Iterator[tuple[Demonstration, Frames]]) -> list[dict[str, Any]]:
    environment = Environment(Path(order.python), Path(order.checkout) if order.checkout else None)
    # Reading back must neither ask the Hub nor leave a copy in the user's cache.
    variables = environment.variables({"HF_HUB_OFFLINE": "1", "HF_DATASETS_CACHE": str(folder.parent / "cache")})
    sources: list[dict[str, Any]] = []
    with subprocess.Popen(
        environment.worker("write_dataset", str(folder)), stdin=subprocess.PIPE, env=variables
    ) as writer:
        assert writer.stdin is not None
        for demonstration, frames in episodes:
            if not sources:
                features = _features(order.layout, frames)
                pickle.dump(
                    {
                        "repo_id": order.repo_id,
                        "fps": order.fps,
                        "robot_type": order.layout.robot,
                        "features": features,
                    },
                    writer.stdin,
                )
            pickle.dump(_episode(demonstration, frames), writer.stdin)
            sources.append(_source(demonstration))
        pickle.dump(None, writer.stdin)
    if writer.returncode:
        raise BrokenPipeError
    return sources


def export(order: Order) -> dict[str, Any]:
    root = Path(order.root)
    chosen, skipped = select(EpisodeStore(Path(order.home)), order.layout, order.episodes, order.hindsight)
    with _scratch_beside(root) as scratch:
        folder = scratch / "dataset"
        if not (sources := _write(order, folder, _usable(order, chosen, skipped))):
            raise refusal("malformed", f"No episode could be exported: {json.dumps(skipped)}")
        listing = {"format": 1, "made_with": f"mcp-robot {__version__}", "episodes": sources, "skipped": skipped}
        (folder / SOURCES_FILE).write_text(json.dumps(listing, indent=1), encoding="utf-8")
        for path in folder.rglob("*"):
            descriptor = os.open(path, os.O_RDONLY)
            os.fsync(descriptor)
            os.close(descriptor)
        require_vacant(root)
        # The rename fails if a dataset has appeared there since the check.
        folder.rename(root)
    relabelled = sum(source["relabelled"] for source in sources)
    return {"root": str(root), "episodes": len(sources), "relabelled": relabelled, "skipped": skipped}


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("The export was cancelled."))
    try:
        print(json.dumps(export(Order.model_validate_json(sys.argv[1]))))
    except BrokenPipeError:
        sys.exit("LeRobot could not write the dataset; stderr_tail says why.")
    except (Refusal, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
