"""Tools that look at datasets and checkpoints, in a folder or on the Hub."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from mcp_robot.contracts.arguments import Text
from mcp_robot.contracts.violations import refusal
from mcp_robot.description.servo_calibration import lerobot_home
from mcp_robot.learning.checkpoint import Checkpoint, find_checkpoint, read_json
from mcp_robot_bridge.job_results import Verbatim
from mcp_robot_bridge.tool import PathText, Session, tool
from mcp_robot_bridge.tools.lerobot.arguments import LeRobotArguments, Timeout, UseUv
from mcp_robot_lerobot.inspection import DatasetFacts, PolicyFacts, dataset_facts, policy_facts
from mcp_robot_lerobot.places import Places, is_repo_id, require_repo_id
from mcp_robot_lerobot.search import Found, Wanted

_HUB_SECONDS = 120.0
# This many results are fetched, because some filters can be applied only after the Hub has answered.
_CANDIDATES = 300


class DatasetArguments(LeRobotArguments):
    repo_id: Text
    root: PathText | None = Field(default=None, description="A local folder. The Hub is then never asked.")
    revision: Text | None = None
    repo_type: Literal["dataset", "bucket"] = "dataset"
    force_cache_sync: bool = Field(default=False, description="Ask the Hub even if LeRobot has a local copy.")
    timeout_seconds: Timeout = _HUB_SECONDS
    use_uv: UseUv = True


class Dataset(Verbatim, DatasetFacts):
    repo_id: str
    repo_type: str
    root: str | None
    revision: str | None
    sha: str | None


@tool("Inspect a dataset", "reads")
async def lerobot_inspect_dataset_metadata(session: Session, arguments: DatasetArguments) -> Dataset:
    """A LeRobot dataset's format, size and features. It reads the metadata alone."""
    asked = arguments.model_dump(include={"repo_id", "repo_type", "revision"})
    if arguments.root:
        root = Places(session.lerobot.operator, None).resolve(arguments.root)
    else:
        root = lerobot_home() / require_repo_id(arguments.repo_id)
        wants_the_hub = arguments.revision or arguments.force_cache_sync or arguments.repo_type == "bucket"
        if wants_the_hub or not (root / "meta").is_dir():
            found = await session.lerobot.ask_the_hub("dataset", arguments.timeout_seconds, **asked)
            return Dataset(**dict(dataset_facts(found["info"])), **asked, root=None, sha=found["sha"])
    try:
        return Dataset(**dict(dataset_facts(read_json(root / "meta" / "info.json"))), **asked, root=str(root), sha=None)
    except (OSError, ValueError) as error:
        raise refusal("malformed", f"{root} is not a LeRobot dataset: {error}") from None


class PolicyRepoArguments(LeRobotArguments):
    repo_id: PathText = Field(description="On the Hub, or a local folder.")
    revision: Text | None = None
    include_raw_configs: bool = False


class PolicyRepo(Verbatim, PolicyFacts):
    repo_id: str
    revision: str | None
    sha: str | None = None
    private: bool | None = None
    tags: list[str] = Field(default_factory=list)
    raw_configs: dict[str, Any]


@tool("Inspect a policy", "reads")
async def lerobot_inspect_policy_repo(session: Session, arguments: PolicyRepoArguments) -> PolicyRepo:
    """A checkpoint's type, features, weights and processors, and the files that it lacks. It downloads no weights.
    check_policy tells whether it fits the robot."""
    operator, name = session.lerobot.operator, arguments.repo_id
    found: dict[str, Any] = {}
    if (folder := Places(operator, None).resolve(name)).is_dir():
        checkpoint = Checkpoint(find_checkpoint(folder))
    elif is_repo_id(name):
        found = await session.lerobot.ask_the_hub(
            "policy", _HUB_SECONDS, repo_id=name, revision=arguments.revision, with_weights=False
        )
        checkpoint = Checkpoint(Path(found.pop("folder") or operator.work_folder), found.pop("files"))
    else:
        raise refusal("unknown_name", f"There is no folder {folder}.")
    raw = checkpoint.configs if arguments.include_raw_configs else {}
    return PolicyRepo(
        **dict(policy_facts(checkpoint)), **found, repo_id=name, revision=arguments.revision, raw_configs=raw
    )


class SearchArguments(LeRobotArguments, Wanted):
    include_forge_registry: bool = Field(default=True, description="Ignored: only the Hub is searched.")
    include_hub: bool = True
    sort: Literal["downloads", "likes", "lastModified", "createdAt", "trendingScore"] = "downloads"
    limit: int = Field(default=20, ge=1, le=100)


class FoundList(Verbatim):
    result: list[Found]


@tool("Search datasets", "reads")
async def lerobot_hf_search_datasets(session: Session, arguments: SearchArguments) -> FoundList:
    """Searches the Hub for robot datasets. A dataset that does not state its size passes the filters on size."""
    if not arguments.include_hub:
        return FoundList(result=[])
    entries = await session.lerobot.ask_the_hub(
        "search",
        _HUB_SECONDS,
        query=arguments.query or arguments.robot,
        tags=arguments.tags or [],
        sort=arguments.sort,
        limit=_CANDIDATES,
    )
    return FoundList(result=arguments.among(entries)[: arguments.limit])
