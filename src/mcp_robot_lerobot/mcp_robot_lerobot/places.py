"""Decides where the agent may have files written. A download beside code or settings would let it run its own code."""

import json
import os
import re
import sys
from pathlib import Path

from mcp_robot.contracts.violations import refusal
from mcp_robot.description.servo_calibration import lerobot_home
from mcp_robot_lerobot.environment import Environment
from mcp_robot_lerobot.operator import Operator

_REPO_ID = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?", re.ASCII)
_SYSTEM = ("/bin", "/boot", "/dev", "/etc", "/lib", "/proc", "/sbin", "/sys", "/usr", "/var/spool")
# In a checkout, these are the build folder and the source that it links to.
_OUR_PACKAGES = Path(__file__).parents[2], Path(__file__).resolve().parents[2]
# A stack may keep these in its home. Each name also counts with any suffix, as in journal.sqlite3-wal.
STACK_FILES = (
    "demo.gif",
    "emergency_stop",
    "emulated",
    "episodes",
    "journal",
    "lerobot.yaml",
    "logs",
    "pages",
    "runtime",
    "streams",
    "token",
    "world",
)
_STACK_FILE = re.compile(rf"({'|'.join(map(re.escape, STACK_FILES))})(\..*)?")


def is_repo_id(text: str) -> bool:
    return bool(_REPO_ID.fullmatch(text)) and ".." not in text


def require_repo_id(text: str) -> str:
    """Refuses anything but a plain repository id, because LeRobot makes it part of a path."""
    if not is_repo_id(text):
        raise refusal("malformed", f"{text!r} is not a repository's id, such as owner/name.")
    return text


class Places:
    def __init__(self, operator: Operator, environment: Environment | None) -> None:
        self._operator, self.cwd = operator, operator.work_folder
        code = [*operator.allowed_folders, *_OUR_PACKAGES, Path(sys.prefix), *map(Path, _SYSTEM)]
        code += [Path(entry) for entry in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep) if entry]
        if environment:
            code += [environment.python.parent.parent, *([environment.checkout] if environment.checkout else [])]
        self._protected = [folder.resolve() for folder in code]
        self._stack_files = [(operator.home / name).resolve() for name in STACK_FILES]
        # These are the folders that a command was given. It may replace existing data only in them.
        self.named: list[Path] = []

    def resolve(self, text: str) -> Path:
        try:
            return (self.cwd / Path(text).expanduser()).resolve()
        except (ValueError, OSError, RuntimeError) as error:
            raise refusal("malformed", f"{text!r} is not a path: {error}.") from None

    def _holds_settings(self, path: Path) -> bool:
        user = Path.home().resolve()
        is_ours = path.is_relative_to(self._operator.home) or path.is_relative_to(user / ".cache" / "huggingface")
        top = path.relative_to(user).parts[:1] if path.is_relative_to(user) else ()
        return not is_ours and any(name.startswith(".") or name == "bin" for name in top)

    def _is_a_stacks(self, path: Path) -> bool:
        """True if the path touches a stack's own files, in this home folder or in any other."""
        return any(path.is_relative_to(own) or own.is_relative_to(path) for own in self._stack_files) or any(
            _STACK_FILE.fullmatch(part.name)
            and (part.parent == self._operator.home or os.access(part.parent / "runtime" / "doorway.lock", os.F_OK))
            for part in (path, *path.parents)
        )

    def fence(self) -> str:
        """Returns the rules as JSON for workers/launch.py, which applies them to the paths that LeRobot derives."""
        stack = {"home": self._operator.home, "stack_file": _STACK_FILE.pattern, "stack_files": self._stack_files}
        return json.dumps(stack | {"named": self.named, "datasets": lerobot_home().resolve()}, default=str)

    def writable(self, text: str) -> Path:
        path = self.resolve(text)
        if self._is_a_stacks(path):
            message = (
                f"{path} is kept for a stack's own files, so nothing is written there. Use a folder in {self.cwd}."
            )
            raise refusal("not_permitted", message)
        is_code = any(map(path.is_relative_to, self._protected)) or {"site-packages", ".git"} & set(path.parts)
        is_above = any(folder.is_relative_to(path) for folder in (*self._protected, Path.home().resolve()))
        if is_code or is_above or self._holds_settings(path):
            message = f"{path} is among code or settings, so nothing is written there. Use a folder such as {self.cwd}."
            raise refusal("not_permitted", message)
        return path

    def for_a_dataset(self, text: str) -> Path:
        """Returns a writable path that is empty or holds a dataset. LeRobot would download over anything else there."""
        path = self.writable(text)
        if path.name == "meta":
            raise refusal("not_permitted", f"A dataset in {path} could make {path.parent} pass for one.")
        if path.exists() and not (path / "meta" / "info.json").is_file() and (path.is_file() or any(path.iterdir())):
            raise refusal("not_permitted", f"{path} holds something other than a dataset, so it is left alone.")
        return path
