"""Records what a result was made with: everything besides the request and the state that decides its bytes."""

import hashlib
import os
import platform
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import mcp_robot
from mcp_robot.contracts.base import Contract
from mcp_robot.contracts.calls import MapMotion
from mcp_robot.contracts.planning import TrajectoryChunks
from mcp_robot.description.robot_loader import LoadedRobot

_LIBRARIES = ("numpy", "numba", "coal", "wasmtime")


class Setup(Contract):
    """`profile` is the robot's digest."""

    robot: str
    driver: str
    exact: bool
    latency: float
    seed: int
    mapper: str
    profile: str
    code: str
    platform: str

    @property
    def name(self) -> str:
        """The robot's name, which is that of its profile's file."""
        return Path(self.robot).stem

    @property
    def mode(self) -> str:
        return "hardware" if self.latency else "kinematic" if self.exact else "physics"

    @property
    def is_of_this_release(self) -> bool:
        """True if the core's source has the same digest now. Two commits with one version number are two releases."""
        return self.code == this_code()


class Answer(Contract):
    tier: str
    digest: str


class Provenance(Contract):
    """A plan has each tier's answers in turn, refused options too. A controller has its key in the recordings."""

    setup: Setup
    answers: tuple[Answer, ...] = ()
    recording: str = ""


class Remapping(Contract):
    """A chunk that was mapped again, from where the chunks before it had really left the arm."""

    setup: Setup
    call: MapMotion
    mapped: TrajectoryChunks


@cache
def this_code() -> str:
    sources = b"".join(file.read_bytes() for file in sorted(Path(mcp_robot.__file__).parent.rglob("*.py")))
    return f"mcp-robot {mcp_robot.__version__} ({hashlib.sha256(sources).hexdigest()[:12]})"


@cache
def this_platform() -> str:
    parts = [platform.machine(), " ".join(platform.libc_ver()), f"Python {platform.python_version()}"]
    with suppress(OSError, StopIteration), Path("/proc/cpuinfo").open(encoding="utf-8") as lines:
        parts.insert(1, next(line for line in lines if line.startswith("model name")).partition(":")[2].strip())
    for name in _LIBRARIES:
        # A sourced ROS brings some of them without Python's metadata.
        with suppress(PackageNotFoundError):
            parts.append(f"{name} {version(name)}")
    return ", ".join(parts)


def setup_of(robot: LoadedRobot, seed: int, mapper: str) -> Setup:
    return Setup(
        robot=os.fspath(robot.path),
        driver=os.fspath(robot.driver or ""),
        exact=robot.exact,
        latency=robot.latency,
        seed=seed,
        mapper=mapper,
        profile=robot.digest,
        code=this_code(),
        platform=this_platform(),
    )
