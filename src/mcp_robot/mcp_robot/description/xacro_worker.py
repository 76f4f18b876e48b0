"""Expands one xacro file with limited time and memory. It reads a job as JSON, and writes its answer as JSON."""

import json
import resource
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from mcp_robot.description.packages import folders_of, missing_package
from mcp_robot.errors import ConfigError


class _Arguments(dict[str, str]):
    """Notes which arguments the file asks for, so that a misspelt one can be reported."""

    def __init__(self, given: dict[str, str]) -> None:
        super().__init__(given)
        self.asked: dict[str, None] = {}

    def __contains__(self, name: object) -> bool:
        self.asked[str(name)] = None
        return super().__contains__(name)

    def __getitem__(self, name: str) -> str:
        self.asked[name] = None
        return super().__getitem__(name)


def _causes(error: BaseException | None) -> list[BaseException]:
    """Returns an exception and its chain of causes, since xacro wraps the real cause in errors of its own."""
    return [error, *_causes(error.__context__)] if error else []


def _answer(job: dict[str, Any]) -> dict[str, Any]:
    packages, used = {name: Path(folder) for name, folder in job["packages"].items()}, []
    arguments = _Arguments(job["arguments"])

    def find(name: str) -> str:
        used.append(name)
        for folder in folders_of(name, Path(job["path"]), packages):
            return str(folder.absolute())
        raise ConfigError(missing_package(name))

    try:
        import xacro
        from xacro import substitution_args

        # xacro has no hook for this, and itself knows only installed packages.
        substitution_args._eval_find = substitution_args._eval_dict["find"] = find
        for kind, limit in ((resource.RLIMIT_CPU, job["seconds"]), (resource.RLIMIT_DATA, job["memory"])):
            resource.setrlimit(kind, (limit, limit))
        xacro.init_stacks(job["path"])
        xacro.process_doc(document := xacro.parse(job["text"]), mappings=arguments)
        return {"text": document.toxml(), "packages": used, "arguments": list(arguments.asked)}
    except Exception as error:
        # A macro's expressions are Python, and raise whatever they like.
        if any(isinstance(cause, MemoryError | RecursionError) for cause in _causes(error)):
            return {}
        if ours := [cause for cause in _causes(error) if isinstance(cause, ConfigError)]:
            return {"error": str(ours[0])}
        # The cause is often an argument whose default is empty, or is a placeholder.
        unset = {name: arguments.get(name, "") for name in arguments.asked if name not in job["arguments"]}
        suspects = " ".join(
            f"{name}:={value}" for name, value in unset.items() if not value or f"/{value}/" in str(error)
        )
        return {"error": str(error) + f"\nOne of these arguments may need a value: {suspects}" * bool(suspects)}


def main() -> None:
    with redirect_stdout(sys.stderr):
        answer = _answer(json.load(sys.stdin))
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    main()
