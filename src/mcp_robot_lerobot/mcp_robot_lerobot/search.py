"""Filters what a search of the Hub has found."""

import re
from typing import Any, Literal

from pydantic import BaseModel, Field

_FORMATS = ("lerobot", "rlds", "hdf5", "zarr", "mcap", "rosbag")
_WORDS = {
    "language_conditioned": r"language|instruction|\bvla\b",
    "simulation": r"\bsim(ulat\w+)?\b|mujoco|isaac|libero",
}
# A dataset of fewer bytes than this is quick to try.
_DEMO_BYTES = 2e9


def _squeezed(text: str) -> str:
    """Drops case and punctuation, so that so101 is found in SO-101."""
    return re.sub(r"[\W_]", "", text.lower())


class Found(BaseModel):
    id: str
    repo_id: str
    name: str
    source: Literal["hf"] = "hf"
    format: str | None
    robot: list[str]
    tags: list[str]
    episodes: int | None
    size_bytes: int | None
    downloads: int | None
    likes: int | None
    private: bool | None
    created_at: str | None
    last_modified: str | None


def _found(entry: dict[str, Any]) -> Found:
    """Reads one result. LeRobot writes a dataset's metadata into its card, whose beginning is the Hub's description."""
    card, tags = entry["description"] or "", entry["tags"] or []
    episodes = re.search(r'"total_episodes":\s*(\d+)', card)
    return Found(
        **{key: entry[key] for key in ("id", "downloads", "likes", "private", "created_at", "last_modified")},
        repo_id=entry["id"],
        name=entry["id"].rpartition("/")[2],
        format=next((name for name in _FORMATS if name in " ".join([entry["id"], *tags]).lower()), None),
        robot=re.findall(r'"robot_type":\s*"([^"]+)"', card),
        tags=tags,
        episodes=int(episodes[1]) if episodes else None,
        size_bytes=entry["main_size"],
    )


class Wanted(BaseModel):
    query: str | None = None
    robot: str | None = None
    tags: list[str] | None = None
    format: str | None = None
    task: str | None = None
    min_episodes: int | None = Field(default=None, ge=0)
    max_episodes: int | None = Field(default=None, ge=0)
    max_size_gb: float | None = Field(default=None, ge=0)
    language_conditioned: bool | None = Field(default=None, description="Judged by its name, tags and card.")
    simulation: bool | None = Field(default=None, description="Judged likewise.")
    demo_suitable: bool | None = Field(default=None, description="Under 2 GB.")
    prefer_lerobot: bool = True

    def _matches(self, found: Found, text: str) -> bool:
        episodes, size = found.episodes, found.size_bytes
        return all(
            (
                *(_squeezed(word) in _squeezed(text) for word in (self.robot, self.task) if word),
                *(getattr(self, name) in (None, bool(re.search(words, text))) for name, words in _WORDS.items()),
                not self.format or bool(found.format and self.format.lower().startswith(found.format)),
                episodes is None or episodes >= (self.min_episodes or 0),
                episodes is None or self.max_episodes is None or episodes <= self.max_episodes,
                size is None or self.max_size_gb is None or size <= self.max_size_gb * 1e9,
                size is None or self.demo_suitable in (None, size < _DEMO_BYTES),
            )
        )

    def among(self, entries: list[dict[str, Any]]) -> list[Found]:
        """Returns the entries that match, in the Hub's order.

        With `prefer_lerobot`, those in LeRobot's format come first.
        """
        texts = (
            " ".join([e["id"], *(e["tags"] or ()), e["description"] or ""]).lower().replace("_", " ") for e in entries
        )
        kept = [found for found, text in zip(map(_found, entries), texts, strict=True) if self._matches(found, text)]
        return sorted(kept, key=lambda found: self.prefer_lerobot and found.format != "lerobot")
