"""The example scripts of a checkout."""

import re
from pathlib import Path

from pydantic import BaseModel

from mcp_robot.contracts.violations import refusal, unknown_name
from mcp_robot_lerobot.operator import Operator, Permission

_SIGNS: dict[Permission, tuple[str, str]] = {
    "robot_commands": (
        r"lerobot(\.|\s+import\b[^\n]*\b)(robots|motors|teleoperators|rollout|\w+_inference|rl\.gym_manipulator)\b"
        r"|lerobot_(record|replay|rollout|teleoperate|calibrate)\b|^\s*(import|from) (serial|can|rclpy|\w+_sdk)\b",
        "drives a robot around the gate",
    ),
    "uploads": (r"\b(push_\w*to_hub|upload_(file|folder|large_folder)|create_commit)\(", "uploads"),
    "remote_jobs": (r"\brun_(uv_)?job\(|lerobot\.jobs\b|\bSlurm\w+\(", "starts a remote job"),
    "remote_code": (r"trust_remote_code\s*=\s*True", "runs foreign code"),
}


class LeRobotExample(BaseModel):
    path: str
    category: str
    name: str


def list_examples(checkout: Path | None, category: str | None = None) -> list[LeRobotExample]:
    """Lists a checkout's examples. A release from PyPI has none."""
    if checkout is None:
        return []
    places = (file.relative_to(checkout / "examples") for file in sorted((checkout / "examples").rglob("*.py")))
    found = [
        LeRobotExample(path=p.as_posix(), category=p.parts[0] if p.parent.name else "root", name=p.stem) for p in places
    ]
    return [example for example in found if category in (None, example.category) and example.name != "__init__"]


def find_example(checkout: Path | None, path: str) -> Path:
    if checkout is None:
        raise refusal("unavailable", "Examples come with a checkout of LeRobot. Choose one with use_lerobot_root.")
    file = (checkout / "examples" / path.removeprefix("examples/").replace("\0", "")).resolve()
    if not file.is_relative_to((checkout / "examples").resolve()):
        raise refusal("not_permitted", f"{path} is outside {checkout / 'examples'}.")
    if not (file.is_file() and file.suffix == ".py"):
        raise unknown_name("example", path, (example.path for example in list_examples(checkout)))
    return file


def require_permitted_example(operator: Operator, file: Path) -> bool:
    """Refuses an example that needs a permission which the operator has not given. Returns whether it uses draccus."""
    operator.require_code_allowed_in(file.parent)
    lines = file.read_text(encoding="utf-8", errors="replace").splitlines()
    source = "\n".join(line for line in lines if not line.lstrip().startswith("#"))
    for permission, (sign, what) in _SIGNS.items():
        if re.search(sign, source, re.MULTILINE):
            operator.require(permission, f"The example {file.name} {what}")
    return bool(re.search(r"(parser|draccus)\.(wrap|parse)\(", source))
