"""Finds the folder of a checkpoint that a tool is given."""

from pathlib import Path

from mcp_robot.contracts.planning import Subgoal
from mcp_robot.contracts.violations import refusal
from mcp_robot_bridge.steps import PolicyFields
from mcp_robot_bridge.tool import Session
from mcp_robot_lerobot.places import is_repo_id

_DOWNLOAD_SECONDS = 3600.0


async def policy_folder(session: Session, policy: str) -> Path:
    """Returns the local folder of a checkpoint.

    A checkpoint on the Hub, named owner/name or owner/name@revision, is first downloaded at one commit, without any
    pickle files.
    """
    folder, (repo_id, _, revision) = session.lerobot.places.resolve(policy), policy.partition("@")
    if folder.is_dir() or not (is_repo_id(repo_id) and "/" in repo_id):
        return folder
    found = await session.lerobot.ask_the_hub(
        "policy", _DOWNLOAD_SECONDS, repo_id=repo_id, revision=revision or None, with_weights=True
    )
    if found["folder"] is None:
        raise refusal("policy_mismatch", f"{repo_id} has no config.json, so it is no LeRobot checkpoint.")
    return Path(found["folder"])


async def policy_step(session: Session, fields: PolicyFields) -> Subgoal:
    group = fields.key_in(session.node.robot)
    return Subgoal(skill="policy", policy=fields.in_folder(await policy_folder(session, fields.policy)), group=group)
