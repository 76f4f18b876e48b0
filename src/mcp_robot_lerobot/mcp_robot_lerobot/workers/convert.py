"""Converts a dataset from v2.1 to v3.0, and keeps the original as NAME_old. Its one argument is JSON.

LeRobot's converter deletes NAME_v30, and even NAME if NAME_old exists. So it is given a link in a folder of its own.
"""

import json
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from huggingface_hub import snapshot_download
from huggingface_hub.errors import RevisionNotFoundError
from lerobot.datasets.lerobot_dataset import LeRobotDataset
from lerobot.scripts.convert_dataset_v21_to_v30 import convert_dataset
from lerobot.utils.constants import HF_LEROBOT_HOME


def _download(repo_id: str, root: Path, scratch: Path, force_conversion: bool) -> None:
    fetched = scratch / "download"
    with suppress(RevisionNotFoundError):
        if not force_conversion:
            snapshot_download(repo_id, repo_type="dataset", revision="v3.0", local_dir=fetched)
    if not (fetched / "meta").is_dir():
        snapshot_download(repo_id, repo_type="dataset", revision="v2.1", local_dir=fetched)
    fetched.rename(root)


def _convert(repo_id: str, root: Path, scratch: Path, sizes: dict[str, int | None]) -> None:
    info, original = json.loads((root / "meta" / "info.json").read_bytes()), root.with_name(f"{root.name}_old")
    if info["codebase_version"] == "v3.0":
        print(f"{root} is in format v3.0 already.")
        return
    if original.exists():
        sys.exit(f"{original} exists, and the original would be kept there. Move it away first.")
    converted = scratch / "dataset"
    converted.symlink_to(root)
    convert_dataset(repo_id, root=converted, push_to_hub=False, **sizes)
    if (frames := len(LeRobotDataset(repo_id, root=converted))) != info["total_frames"]:
        sys.exit(f"The conversion has {frames} of {info['total_frames']} frames. {root} is unchanged.")
    root.rename(original)
    converted.rename(root)
    print(f"{root} is now in format v3.0. The original is {original}.")


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit("cancelled"))
    given = json.loads(sys.argv[1])
    repo_id, root = given["repo_id"], Path(given["root"] or HF_LEROBOT_HOME / given["repo_id"]).resolve()
    root.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{root.name}.", dir=root.parent) as scratch:
        if not (root / "meta").is_dir():
            _download(repo_id, root, Path(scratch), given["force_conversion"])
        _convert(repo_id, root, Path(scratch), given["sizes"])
    if given["push_to_hub"]:
        LeRobotDataset(repo_id, root=root).push_to_hub(branch=given["branch"])


if __name__ == "__main__":
    main()
