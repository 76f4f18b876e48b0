"""What the operator lets LeRobot's tools do: lerobot.yaml in the home folder. docs/learning.md is the reference."""

from pathlib import Path
from typing import Literal, Self

from mcp_robot.contracts.base import Contract
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.description.yaml_file import read_yaml
from mcp_robot.errors import ConfigError

Permission = Literal["uploads", "remote_jobs", "robot_commands", "other_sources", "remote_code"]


class OperatorFile(Contract):
    format: Literal[1] = 1
    environment: str | None = None
    checkout: str | None = None
    allowed_folders: tuple[str, ...] = ()
    allow: tuple[Permission, ...] = ()
    commands: tuple[str, ...] = ()


class Operator:
    """The operator's settings. They are read anew for each call, so that a change needs no restart."""

    def __init__(self, home: Path, said: OperatorFile) -> None:
        self.home, self.said, self.file = home, said, home / "lerobot.yaml"
        # These are the permissions that this call has used.
        self.granted: set[Permission] = set()

    @classmethod
    def of(cls, home: Path) -> Self:
        file = home / "lerobot.yaml"
        try:
            return cls(home, read_yaml(file, OperatorFile) if file.exists() else OperatorFile())
        except ConfigError as error:
            raise refusal("unavailable", f"The operator's settings for LeRobot are wrong: {error}") from None

    def path(self, text: str) -> Path:
        """Returns a path relative to the home folder. It does not resolve links, as an environment's python is one."""
        return self.home / Path(text).expanduser()

    @property
    def work_folder(self) -> Path:
        """The folder in which commands run, and from which their relative paths start."""
        folder = self.home / "lerobot"
        folder.mkdir(exist_ok=True)
        return folder

    @property
    def allowed_folders(self) -> list[Path]:
        return [self.path(text).resolve() for text in self.said.allowed_folders]

    def forbidden(self, what: str, key: str, value: str) -> Refusal:
        message = f"{what}. The operator allows it by adding {value} to `{key}` in {self.file}."
        return refusal("not_permitted", message)

    def require(self, permission: Permission, what: str) -> None:
        if permission not in self.said.allow:
            raise self.forbidden(what, "allow", permission)
        self.granted.add(permission)

    def allows_code_in(self, folder: Path) -> bool:
        return any(folder.resolve().is_relative_to(allowed) for allowed in self.allowed_folders)

    def require_code_allowed_in(self, folder: Path) -> None:
        if not self.allows_code_in(folder):
            raise self.forbidden(f"Code in {folder} may not be run", "allowed_folders", "that folder")
