"""Expands one xacro file with limited time and memory. It reads a job as JSON, and writes its answer as JSON."""

import json
import resource
import sys
from contextlib import redirect_stdout
from typing import Any


def _has_run_away(error: BaseException | None) -> bool:
    """xacro wraps the cause in errors of its own."""
    while error and not isinstance(error, MemoryError | RecursionError):
        error = error.__context__
    return error is not None


def _answer(job: dict[str, Any]) -> dict[str, str]:
    try:
        import xacro

        for kind, limit in ((resource.RLIMIT_CPU, job["seconds"]), (resource.RLIMIT_DATA, job["memory"])):
            resource.setrlimit(kind, (limit, limit))
        xacro.init_stacks(job["path"])
        xacro.process_doc(document := xacro.parse(job["text"]), mappings=job["arguments"])
        return {"text": document.toxml()}
    except Exception as error:
        # A macro's expressions are Python, and raise whatever they like.
        return {} if _has_run_away(error) else {"error": str(error)}


def main() -> None:
    with redirect_stdout(sys.stderr):
        answer = _answer(json.load(sys.stdin))
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    main()
