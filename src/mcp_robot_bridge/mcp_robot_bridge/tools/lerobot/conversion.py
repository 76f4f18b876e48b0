"""Tools that convert datasets: from LeRobot's older format, and from others through forge."""

import json
from typing import Annotated, Literal

from pydantic import Field

from mcp_robot.contracts.arguments import Text
from mcp_robot.contracts.violations import refusal
from mcp_robot_bridge.job_results import Started, start
from mcp_robot_bridge.tool import PathText, Session, tool
from mcp_robot_bridge.tools.lerobot.arguments import LeRobotArguments, Timeout, UseUv, Variables
from mcp_robot_lerobot.export import require_vacant
from mcp_robot_lerobot.guard import harmless_variables
from mcp_robot_lerobot.jobs import Invocation
from mcp_robot_lerobot.options import for_argparse
from mcp_robot_lerobot.places import require_repo_id

Megabytes = Annotated[int, Field(ge=1, le=1_000_000)]


class ConvertArguments(LeRobotArguments):
    repo_id: Text
    root: PathText | None = Field(default=None, description="Default: LeRobot's own folder for that repo_id.")
    branch: Text | None = None
    data_file_size_in_mb: Megabytes | None = None
    video_file_size_in_mb: Megabytes | None = None
    push_to_hub: bool = False
    force_conversion: bool = Field(default=False, description="Even if the Hub has it in v3.0.")
    background: bool = True
    timeout_seconds: Timeout = 86_400
    use_uv: UseUv = True
    env: Variables = None


@tool("Convert a dataset to v3.0", "edits")
async def lerobot_convert_dataset_to_latest_format(session: Session, arguments: ConvertArguments) -> Started:
    """Converts a LeRobot v2.1 dataset on this machine, as a job. The original is kept beside it, as NAME_old."""
    workbench = session.lerobot
    if arguments.push_to_hub:
        workbench.operator.require("uploads", "The option push_to_hub uploads")
    order = arguments.model_dump(include={"branch", "push_to_hub", "force_conversion"}) | {
        "repo_id": require_repo_id(arguments.repo_id),
        "root": str(workbench.places.for_a_dataset(arguments.root)) if arguments.root else None,
        "sizes": arguments.model_dump(include={"data_file_size_in_mb", "video_file_size_in_mb"}),
    }
    argv = workbench.environment.worker("convert", json.dumps(order))
    invocation = workbench.invocation(argv, harmless_variables(arguments.env or {}))
    return await start(session, invocation, arguments.timeout_seconds, arguments.background)


def _forge(session: Session, env: dict[str, str] | None, *arguments: str) -> Invocation:
    environment = session.lerobot.environment
    if not environment.has_package("forge"):
        message = (
            f"forge is not installed. The operator installs it with: {environment.python} -m pip install forge-robotics"
        )
        raise refusal("unavailable", message)
    if any("\0" in argument for argument in arguments):
        raise refusal("malformed", "An argument may hold no NUL.")
    argv = [str(environment.python), "-P", "-s", "-c", "from forge.cli import app; app()", *arguments]
    # forge wraps its lines at the terminal's width, even in JSON, so it is told of a very wide terminal.
    return session.lerobot.invocation(argv, {"COLUMNS": "10000"} | harmless_variables(env or {}))


def _flags(arguments: LeRobotArguments, *names: str) -> list[str]:
    given = {name.replace("_", "-"): getattr(arguments, name) for name in names}
    return for_argparse([(name, None if value is True else value) for name, value in given.items() if value])


class ForgeInspectArguments(LeRobotArguments):
    path: PathText = Field(description="Local, or hf://owner/name.")
    format: Text | None = None
    output: Literal["text", "json"] = "json"
    quick: bool = True
    deep: bool = False
    samples: int = Field(default=5, ge=1, le=1000)
    background: bool = False
    timeout_seconds: Timeout = 600
    env: Variables = None


@tool("Inspect a dataset of another format", "reads")
async def lerobot_forge_inspect(session: Session, arguments: ForgeInspectArguments) -> Started:
    """Runs forge's inspection of an RLDS, HDF5, Zarr, MCAP or other dataset. Its answer is in `stdout`."""
    flags = _flags(arguments, "format", "output", "quick", "deep", "samples")
    invocation = _forge(session, arguments.env, "inspect", *flags, "--", arguments.path)
    return await start(session, invocation, arguments.timeout_seconds, arguments.background)


class ForgeConvertArguments(LeRobotArguments):
    source: PathText = Field(description="Local, or hf://owner/name.")
    output: PathText = Field(description="A new folder.")
    target_format: Text = "lerobot-v3"
    source_format: Text | None = None
    config_file: PathText | None = None
    fps: float | None = Field(default=None, ge=1e-6)
    robot_type: Text | None = None
    camera_mapping: dict[str, str] | None = None
    workers: int = Field(default=1, ge=1, le=256)
    fail_on_error: bool = False
    visualize: bool = False
    dry_run: bool = False
    background: bool = True
    timeout_seconds: Timeout = 3600
    env: Variables = None


@tool("Convert a dataset of another format", "edits")
async def lerobot_forge_convert(session: Session, arguments: ForgeConvertArguments) -> Started:
    """Converts between dataset formats with forge, as a job. It never writes over anything."""
    require_vacant(output := session.lerobot.places.writable(arguments.output))
    cameras = arguments.camera_mapping or {}
    if any("/" in name for name in cameras.values()):
        raise refusal("malformed", "A camera's new name becomes that of a folder, so it may hold no slash.")
    flags = _flags(arguments, "source_format", "fps", "robot_type", "workers", "fail_on_error", "visualize", "dry_run")
    flags += [f"--format={arguments.target_format}", *(f"--camera={old}={new}" for old, new in cameras.items())]
    flags += [f"--config={arguments.config_file}"] if arguments.config_file else []
    invocation = _forge(session, arguments.env, "convert", *flags, "--", arguments.source, str(output))
    return await start(session, invocation, arguments.timeout_seconds, arguments.background)
