"""Gives the convex pieces of a mesh file, from the cache if that has them for the file's content."""

import fcntl
import hashlib
import math
import os
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

from mcp_robot.contracts.base import Vector
from mcp_robot.contracts.meshes import Mesh
from mcp_robot.description.files import cache_folder, read_bytes, require_no_pointer
from mcp_robot.errors import ConfigError
from mcp_robot.model.parts import file_limits
from mcp_robot.model.parts.file_limits import MAX_TRIANGLES, require_within
from mcp_robot.runtime.worker_process import WorkerError, WorkerLost, WorkerProcess

FORMATS = ("stl", "obj", "dae", "glb")
# A smaller mesh, in metres, was surely scaled from millimetres although it was in metres.
_SMALLEST = 0.001
# With one thread, and with code that does not depend on the CPU, each machine finds the same pieces.
_REPEATABLY = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "OPENBLAS_CORETYPE": "Nehalem",
    "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA,-FMA4,-AVX512F",
}


@cache
def _method() -> bytes:
    """Returns what the result depends on besides the mesh: this code, and the libraries."""
    code = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
    return code + " ".join(map(version, ("coacd", "trimesh", "scipy"))).encode()


def _require_plausible(path: Path, measured: tuple[int, float], longest: float) -> None:
    triangles, size = measured
    require_within(path, triangles, MAX_TRIANGLES, "triangles", "Simplify the mesh.")
    if not triangles:
        raise ConfigError(f"{path} has no triangles. Is it empty, cut short, or only a cloud of points?")
    if not math.isfinite(size):
        raise ConfigError(f"{path} has points that are not finite")
    if size >= longest:
        advice = "Give it a scale of 0.001, or of 0.01 if it is in centimetres."
        raise ConfigError(f"{path} is {size:.4g} m across, which looks like millimetres. {advice}")
    if size < _SMALLEST:
        raise ConfigError(f"{path} is only {size:.2g} m across. Is it in metres already, and scaled all the same?")


def _computed(path: Path, work: Callable[[WorkerProcess], str]) -> str:
    command = [sys.executable, "-P", "-m", "mcp_robot.description.decomposition.worker"]
    seconds = file_limits.MAX_DECOMPOSITION_SECONDS
    with closing(
        WorkerProcess("Its decomposition", command, os.environ | _REPEATABLY, timeout=seconds, quiet=True)
    ) as worker:
        try:
            return work(worker)
        except WorkerLost as error:
            raise ConfigError(f"{path}: {error} Simplify the mesh, and close its holes.") from None
        except WorkerError as error:
            raise ConfigError(f"{path} cannot be read as a mesh: {str(error).strip().splitlines()[0]}") from None


def _cached(path: Path, data: bytes, purpose: object, work: Callable[[WorkerProcess], str]) -> Mesh:
    key = hashlib.sha256(_method() + repr((path.suffix.lower(), purpose)).encode() + data).hexdigest()[:32]
    file = cache_folder() / "meshes" / f"{key}.json"
    with suppress(OSError, ValueError):
        return Mesh.model_validate_json(file.read_bytes())
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file.with_suffix(".lock").open("w") as lock:
            # Whoever comes second waits, and finds the first one's result.
            fcntl.flock(lock, fcntl.LOCK_EX)
            with suppress(OSError, ValueError):
                return Mesh.model_validate_json(file.read_bytes())
            (draft := file.with_suffix(".part")).write_text(_computed(path, work))
            return Mesh.model_validate_json(draft.replace(file).read_bytes())
    except OSError as error:
        raise ConfigError(f"cannot keep the pieces of {path} in {file.parent}: {error.strerror}") from error


def object_mesh(path: Path, scale: Vector, longest: float) -> Mesh:
    """Reads the mesh of a scene's object, which must be under `longest` metres across."""
    if (kind := path.suffix.lower().removeprefix(".")) not in FORMATS:
        raise ConfigError(f"{path} is none of {', '.join(FORMATS).upper()}. Export it as one of those.")
    require_no_pointer(path, data := read_bytes(path))

    def work(worker: WorkerProcess) -> str:
        _require_plausible(path, worker.call("read", data, kind, scale), longest)
        return str(worker.call("as_object"))

    return _cached(path, data, (scale, longest), work)
