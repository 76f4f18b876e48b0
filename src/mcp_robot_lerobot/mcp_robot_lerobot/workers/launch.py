"""Runs one of LeRobot's commands or examples: PERMISSIONS MODULE:FUNCTION|FILE NAME ARGUMENTS...

The options have been checked by then. This is the second fence, for what a checkpoint or a file brings in,
and for the paths that LeRobot derives.
"""

import gc
import importlib
import json
import os
import re
import runpy
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

_HUB_CALLS = {
    "uploads": r"(create|upload|preupload|delete|update|move|duplicate|merge|super_squash|batch|copy)_\w+",
    "remote_jobs": r"\w*(run|create)\w*_job|\w+_(space|inference_endpoint)",
}
# Python's audit events that change a file: where the path is among the arguments, where the descriptor of its folder
# is, and whether what was there is lost.
_FILE_EVENTS: dict[str, tuple[tuple[int, int | None, bool], ...]] = {
    "os.link": ((1, 3, False),),
    "os.mkdir": ((0, 2, False),),
    "os.remove": ((0, 1, True),),
    "os.rename": ((0, 2, False), (1, 3, True)),
    "os.rmdir": ((0, 1, False),),
    "os.symlink": ((1, 2, False),),
    "os.truncate": ((0, None, True),),
    "shutil.rmtree": ((0, 1, True),),
}
_CACHES = ("hub", "remote", "calibration")


class _FileFence:
    """Keeps a job off the stack's files, and from destroying data that it was not given."""

    def __init__(self, home: str, stack_file: str, stack_files: list[str], named: list[str], datasets: str) -> None:
        self._home, self._stack_file, self._stack_files = Path(home), re.compile(stack_file), stack_files
        self._named, self._datasets, self._cwd = named, Path(datasets), Path.cwd()
        self._beside = tuple(f"{folder}_" for folder in named)
        # The kernel dates files by a clock that is up to a tick behind.
        self._began = time.time() - 0.02

    def _is_the_stacks(self, path: Path) -> bool:
        in_home = path.relative_to(self._home).parts if path.is_relative_to(self._home) else ()
        return bool(in_home and self._stack_file.fullmatch(in_home[0])) or any(
            map(path.is_relative_to, self._stack_files)
        )

    def _is_unnamed_data(self, path: Path) -> bool:
        """Data lie in LeRobot's own folder, or beside a named one under a name made from its.

        In the working folder only whole folders count, as commands overwrite their last outputs there.
        """
        if any(map(path.is_relative_to, self._named)) or path.suffix in (".lock", ".pyc") or path.is_symlink():
            return False
        if path.is_relative_to(self._datasets):
            return not any(path.is_relative_to(self._datasets / cache) for cache in _CACHES)
        return (path.is_relative_to(self._cwd) and path.is_dir()) or str(path).startswith(self._beside)

    def _check(self, given: Any, folder: int | None, destroys: bool, follows_links: bool = False) -> None:
        if isinstance(given, int):
            return
        path = Path("." if folder is None or folder < 0 else f"/proc/self/fd/{folder}", os.fsdecode(given))
        path = path.resolve() if follows_links or path.name == ".." else path.parent.resolve() / path.name
        if self._is_the_stacks(path):
            raise PermissionError(f"not_permitted: {path} is kept for the stack's own files")
        if destroys and self._is_unnamed_data(path) and path.exists() and path.stat().st_ctime < self._began:
            raise PermissionError(f"not_permitted: {path} would be lost. Name another output, or move it away.")

    def __call__(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR | os.O_CREAT):
            self._check(arguments[0], None, bool(arguments[2] & os.O_TRUNC), follows_links=True)
        for path, folder, destroys in _FILE_EVENTS.get(event, ()):
            self._check(arguments[path], None if folder is None else arguments[folder], destroys)


def _forbidding(name: str) -> Callable[..., NoReturn]:
    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise PermissionError(f"not_permitted: the operator has not allowed {name} on the Hub")

    return refuse


def _fence_the_hub(permissions: list[str]) -> None:
    import huggingface_hub
    from huggingface_hub import hf_api

    for name in list(vars(hf_api.HfApi)):
        kind = next((kind for kind, pattern in reversed(_HUB_CALLS.items()) if re.fullmatch(pattern, name)), None)
        if kind and kind not in permissions:
            # The functions of the same names were bound when the module was imported.
            for holder in (hf_api.HfApi, hf_api, huggingface_hub):
                setattr(holder, name, _forbidding(name))


def _fence_processor_steps() -> None:
    """LeRobot 0.6 imports and calls whatever class a checkpoint names."""
    from lerobot.processor.pipeline import DataProcessorPipeline

    resolve = DataProcessorPipeline._resolve_step_class

    def only_its_own(step: dict[str, Any], *arguments: Any, **options: Any) -> Any:
        if "registry_name" not in step and not str(step.get("class")).startswith("lerobot."):
            raise PermissionError(f"not_permitted: the checkpoint asks for the class {step.get('class')}")
        return resolve(step, *arguments, **options)

    DataProcessorPipeline._resolve_step_class = staticmethod(only_its_own)


def main() -> None:
    permissions, target = sys.argv[1].split(","), sys.argv[2]
    if fence := os.environ.get("MCP_ROBOT_FENCE"):
        sys.addaudithook(_FileFence(**json.loads(fence)))
    # The collector would spend a fifth of torch's import on searching it for garbage.
    gc.disable()
    _fence_the_hub(permissions)
    if "remote_code" not in permissions:
        _fence_processor_steps()
    sys.argv = sys.argv[3:]
    module, _, function = target.partition(":")
    command = None if target.endswith(".py") else getattr(importlib.import_module(module), function)
    gc.freeze()
    gc.enable()
    if command:
        sys.exit(command())
    runpy.run_path(target, run_name="__main__")


if __name__ == "__main__":
    main()
