"""Makes or updates LeRobot's environment. An interrupted install is simply run again."""

import argparse
import fcntl
import hashlib
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from mcp_robot_lerobot.environment import READY_FILE, clean_variables, is_checkout, managed_folder

REQUIREMENTS = Path(__file__).parent / "requirements" / "lerobot.txt"
OLDEST_RELEASE = (0, 6, 1)
UPSTREAM = "https://github.com/huggingface/lerobot.git"
_TORCH_AND_CUDA = re.compile(r"(torch|torchvision|triton|nvidia-[\w-]+|cuda-[\w-]+)==")


def _run(*command: str | Path) -> None:
    subprocess.run(command, check=True, env=clean_variables(), stdin=subprocess.DEVNULL, stdout=sys.stderr)


def _say(text: str) -> None:
    print(f"mcp-robot setup: {text}", file=sys.stderr, flush=True)


def pinned_version(name: str) -> str:
    return str(re.findall(rf"^{name}==(\S+)", REQUIREMENTS.read_text(), re.MULTILINE)[0])


def _pip(folder: Path, *arguments: str) -> None:
    _run(folder / "bin" / "python", "-P", "-m", "pip", "install", "--quiet", *arguments)


def _make(folder: Path) -> None:
    """Makes the environment anew.

    PyPI's torch brings 4 GB of CUDA, so a machine with no NVIDIA driver gets conda-forge's if it has micromamba.
    """
    shutil.rmtree(folder, ignore_errors=True)
    entries = re.split(r"^(?=\S)", REQUIREMENTS.read_text(), flags=re.MULTILINE)
    if shutil.which("micromamba") and not Path("/proc/driver/nvidia").exists():
        _say("installing torch for the CPU from conda-forge")
        torch = f"pytorch-cpu={pinned_version('torch')}", f"torchvision={pinned_version('torchvision')}=cpu*"
        options = "--quiet", "--yes", "--override-channels", "--channel", "conda-forge"
        _run("micromamba", "create", *options, "--prefix", folder, "python=3.12", "pip", *torch)
        entries = [entry for entry in entries if not _TORCH_AND_CUDA.match(entry)]
    else:
        _run(sys.executable, "-m", "venv", folder)
    _say(f"installing LeRobot {pinned_version('lerobot')} in {folder}")
    with tempfile.NamedTemporaryFile("w", suffix=".txt") as listing:
        listing.write("".join(entries))
        listing.flush()
        _pip(folder, "--require-hashes", "--no-deps", "-r", listing.name)


def ensure(folder: Path) -> None:
    wanted, stamp = hashlib.sha256(REQUIREMENTS.read_bytes()).hexdigest(), folder / READY_FILE
    if not (stamp.is_file() and stamp.read_text() == wanted):
        _make(folder)
        stamp.write_text(wanted)


def _check_out(root: Path, ref: str) -> None:
    """Clones LeRobot if need be, and switches to `ref`. Git refuses to overwrite changes, so the user loses nothing."""
    if not is_checkout(root):
        _run("git", "clone", "--", UPSTREAM, root)
    _run("git", "-C", root, "fetch", "--", UPSTREAM, ref)
    _run("git", "-C", root, "switch", "--detach", "FETCH_HEAD")


def install(release: str, extras: list[str], checkout: Path | None, ref: str) -> None:
    folder = managed_folder()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        ensure(folder)
        with_extras = f"[{','.join(['dataset', 'accelerate-dep', *extras])}]"
        if checkout:
            _check_out(checkout, ref)
            _pip(folder, f"{checkout}{with_extras}")
        elif extras or not any(folder.glob(f"lib/*/site-packages/lerobot-{release}.dist-info")):
            _pip(folder, f"lerobot{with_extras}=={release}")


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--release", default=pinned_version("lerobot"))
    parser.add_argument("--extra", action="append", default=[])
    parser.add_argument("--checkout", type=Path)
    parser.add_argument("--ref", default="main")
    given = parser.parse_args()
    try:
        install(given.release, given.extra, given.checkout, given.ref)
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"mcp-robot setup: installing LeRobot failed: {error}")


if __name__ == "__main__":
    main()
