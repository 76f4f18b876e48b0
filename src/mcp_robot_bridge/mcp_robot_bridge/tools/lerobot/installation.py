"""Tools that tell which LeRobot is in use, and change that."""

import asyncio
import itertools
import os
import re
import sys
from pathlib import Path

from pydantic import BaseModel, Field

from mcp_robot import __version__
from mcp_robot.contracts.arguments import Text
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot_bridge.job_results import Started, Verbatim, start
from mcp_robot_bridge.tool import Arguments, PathText, Session, tool
from mcp_robot_bridge.tools.lerobot.arguments import LeRobotArguments, Timeout
from mcp_robot_lerobot import install
from mcp_robot_lerobot.checkouts import commit_of, find_checkouts
from mcp_robot_lerobot.environment import is_checkout, managed_folder, setup_command
from mcp_robot_lerobot.jobs import Invocation
from mcp_robot_lerobot.places import Places


class ServerConfig(Verbatim):
    available: bool
    problem: str | None = None
    server_version: str = __version__
    lerobot_version: str | None = None
    python_path: str | None = None
    lerobot_root: str | None
    examples_dir: str | None
    git_commit: str | None
    work_folder: str = Field(description="Where commands run, and relative paths lead.")
    setup_command: str
    operator_file: str
    allow: list[str]
    allowed_folders: list[str]


async def _config(session: Session) -> ServerConfig:
    workbench, operator, checkout = session.lerobot, session.lerobot.operator, session.lerobot.checkout
    config = ServerConfig(
        available=False,
        lerobot_root=str(checkout) if checkout else None,
        examples_dir=str(checkout / "examples") if checkout else None,
        git_commit=commit_of(checkout),
        work_folder=str(operator.work_folder),
        setup_command=setup_command(),
        operator_file=str(operator.file),
        allow=list(operator.said.allow),
        allowed_folders=list(map(str, operator.allowed_folders)),
    )
    try:
        found = {
            "python_path": str(workbench.environment.python),
            "lerobot_version": (await workbench.catalogue()).version,
        }
    except Refusal as refused:
        return config.model_copy(update={"problem": refused.violations[0].message})
    return config.model_copy(update={"available": True, **found})


@tool("LeRobot's environment", "reads")
async def lerobot_server_config(session: Session, _: Arguments) -> ServerConfig:
    """Which Python and which LeRobot these tools use, and what the operator allows them."""
    return await _config(session)


class FindArguments(LeRobotArguments):
    search_roots: list[PathText] | None = Field(
        default=None, description="Default: the allowed folders and the user's home."
    )
    max_depth: int = Field(default=4, ge=0, le=12)
    limit: int = Field(default=20, ge=1, le=200)


class Checkout(BaseModel):
    path: str
    active: bool
    allowed: bool
    managed: bool = False
    git_commit: str | None


class CheckoutList(Verbatim):
    result: list[Checkout]


@tool("Find checkouts of LeRobot", "reads")
async def lerobot_find_lerobot_roots(session: Session, arguments: FindArguments) -> CheckoutList:
    """Looks for checkouts on this machine. Only an `allowed` one can be used."""
    operator, active = session.lerobot.operator, session.lerobot.checkout
    roots = [*map(Places(operator, None).resolve, arguments.search_roots or ())] or [
        *operator.allowed_folders,
        Path.home(),
    ]
    found = await asyncio.to_thread(
        lambda: list(itertools.islice(find_checkouts(roots, arguments.max_depth), arguments.limit))
    )
    return CheckoutList(
        result=[
            Checkout(
                path=str(root), active=root == active, allowed=operator.allows_code_in(root), git_commit=commit_of(root)
            )
            for root in found
        ]
    )


class RootArguments(LeRobotArguments):
    root: PathText


@tool("Use a checkout of LeRobot", "edits")
async def lerobot_use_lerobot_root(session: Session, arguments: RootArguments) -> ServerConfig:
    """Makes this server's LeRobot tools use a checkout in a folder that the operator has allowed."""
    operator = session.lerobot.operator
    operator.require_code_allowed_in(root := Places(operator, None).resolve(arguments.root))
    if not is_checkout(root):
        raise refusal("malformed", f"{root} is no checkout of LeRobot: it lacks pyproject.toml or src/lerobot.")
    session.lerobot.chosen_checkout = root
    return await _config(session)


class InstallArguments(LeRobotArguments):
    root: PathText | None = Field(default=None, description="Where to keep a checkout. Default: install from PyPI.")
    ref: Text | None = Field(default=None, description="A release, such as v0.6.1. Default: the tested one.")
    extras: list[Text] | None = None
    timeout_seconds: Timeout = 3600
    setup_environment: bool = Field(default=True, description="Must be true.")
    python: Text | None = Field(default=None, description="Must be 3.12.")


def _install_options(session: Session, arguments: InstallArguments) -> list[str]:
    operator, ref = session.lerobot.operator, arguments.ref
    if arguments.python not in (None, "3.12") or not arguments.setup_environment:
        raise refusal("not_permitted", "Only an environment with this server's Python 3.12 is installed.")
    for name in (*(arguments.extras or ()), *([ref] if ref else [])):
        if not re.fullmatch(r"\w[\w./-]*" if name is ref else r"\w[\w-]*", name, re.ASCII):
            raise refusal("not_permitted", f"{name!r} is not a plain name of an extra or of a git ref.")
    options = [f"--extra={extra}" for extra in arguments.extras or ()]
    release = re.fullmatch(r"v?(\d+\.\d+\.\d+)", ref or "")
    if release and tuple(map(int, release[1].split("."))) < install.OLDEST_RELEASE:
        raise refusal(
            "malformed", f"The oldest release that works here is {'.'.join(map(str, install.OLDEST_RELEASE))}."
        )
    if arguments.root is None and (release or ref is None):
        return [*options, *([f"--release={release[1]}"] if release else [])]
    # This needs the operator's permission, since a pull request lets anybody make a commit fetchable from a repository.
    operator.require("other_sources", "Installing from git, and not a release from PyPI, is not permitted")
    checkout = managed_folder().with_name("lerobot-checkout")
    if arguments.root:
        operator.require_code_allowed_in(checkout := Places(operator, None).resolve(arguments.root))
    return [*options, f"--checkout={checkout}", f"--ref={ref or 'main'}"]


@tool("Install LeRobot", "edits")
async def lerobot_install_or_update_lerobot(session: Session, arguments: InstallArguments) -> Started:
    """Starts a job that installs a release of LeRobot, with any extras, in the environment that `setup --lerobot`
    makes. It takes minutes and gigabytes. No other tool installs anything."""
    argv = [sys.executable, "-P", "-m", install.__name__, *_install_options(session, arguments)]
    invocation = Invocation(argv, session.lerobot.operator.work_folder, os.environ)
    return await start(session, invocation, arguments.timeout_seconds, background=True)
