"""The result of replaying one entry of the journal."""

from dataclasses import dataclass
from typing import Literal

from mcp_robot.history.provenance import Setup, this_code, this_platform


@dataclass(frozen=True)
class ReplayResult:
    """The verdict on one entry. `changes` says which of the code, the profile and the platform have changed since.

    `other_release` is a difference that is no fault, since the same bytes are promised only within one release.
    """

    subject: str
    verdict: Literal["same", "differs", "other_release", "skipped"]
    detail: str = ""
    tier: str = ""
    changes: tuple[str, ...] = ()


def changes_since(setup: Setup, profile: str) -> tuple[str, ...]:
    facts = [("code", setup.code, this_code()), ("platform", setup.platform, this_platform())]
    if setup.is_of_this_release:
        # Another release may compute another digest from the same profile.
        facts.insert(1, ("profile", setup.profile[:12], profile[:12]))
    notes = {"profile": " Its URDF, meshes and plug-ins are a part of it."}
    return tuple(
        f"The {name} changed from {then} to {now}.{notes.get(name, '')}" for name, then, now in facts if then != now
    )
