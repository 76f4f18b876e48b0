"""Reads from the Hugging Face Hub: `hub.py TASK ARGUMENTS-AS-JSON`.

Each repository is resolved to one commit, and is read only at that commit.
"""

import itertools
import json
import sys
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi, HfFileSystem, hf_hub_download
from huggingface_hub.errors import EntryNotFoundError, RepositoryNotFoundError, RevisionNotFoundError

_DATASET_INFO = "meta/info.json"
# LeRobot reads a dataset at the tag of its format.
_FORMAT_TAG = "v3.0"


def policy(repo_id: str, revision: str | None, with_weights: bool) -> dict[str, Any]:
    info = HfApi().model_info(repo_id, revision=revision)
    files = sorted(sibling.rfilename for sibling in info.siblings or ())
    suffixes = (".json", ".safetensors") if with_weights else (".json",)
    wanted = [name for name in files if "/" not in name and name.endswith(suffixes)]
    paths = [Path(hf_hub_download(repo_id, name, revision=info.sha)) for name in wanted]
    folder = str(paths[0].parent) if paths else None
    return {"sha": info.sha, "private": info.private, "tags": info.tags or [], "files": files, "folder": folder}


def dataset(repo_id: str, revision: str | None, repo_type: str) -> dict[str, Any]:
    if repo_type == "bucket":
        return {"sha": None, "info": json.loads(HfFileSystem().read_text(f"buckets/{repo_id}/{_DATASET_INFO}"))}
    try:
        sha = HfApi().dataset_info(repo_id, revision=revision or _FORMAT_TAG).sha
    except RevisionNotFoundError:
        if revision:
            raise
        sha = HfApi().dataset_info(repo_id).sha
    file = hf_hub_download(repo_id, _DATASET_INFO, repo_type="dataset", revision=sha)
    return {"sha": sha, "info": json.loads(Path(file).read_bytes())}


def search(query: str | None, tags: list[str], sort: str, limit: int) -> list[dict[str, Any]]:
    expand = ["description", "tags", "downloads", "likes", "private", "createdAt", "lastModified", "mainSize"]
    order = {"lastModified": "last_modified", "createdAt": "created_at", "trendingScore": "trending_score"}
    found = HfApi().list_datasets(search=query, filter=tags, sort=order.get(sort, sort), limit=limit, expand=expand)
    fields = ("id", "tags", "description", "downloads", "likes", "private", "created_at", "last_modified", "main_size")
    return [{name: getattr(entry, name, None) for name in fields} for entry in itertools.islice(found, limit)]


def main() -> None:
    tasks: dict[str, Any] = {"policy": policy, "dataset": dataset, "search": search}
    try:
        answer = {"result": tasks[sys.argv[1]](**json.loads(sys.argv[2]))}
    except (RepositoryNotFoundError, RevisionNotFoundError, EntryNotFoundError, FileNotFoundError) as error:
        answer = {"unknown": " ".join(str(error).split())}
    json.dump(answer, sys.stdout, default=str)


if __name__ == "__main__":
    main()
