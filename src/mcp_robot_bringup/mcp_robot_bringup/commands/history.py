"""history: lists the journal's runs. It needs no stack."""

import argparse
import json
from datetime import datetime
from typing import Any

from mcp_robot.history.journal import FILE_NAME
from mcp_robot.history.report.records import RunRecord, latest_runs
from mcp_robot.history.report.words import printable
from mcp_robot_bringup.home import Home

_ID_SHOWN, _TASK_SHOWN = 10, 80
_COLUMNS = "{:<21}{:<12}{:<12}{:<12}{:<21} {}"


def _row(record: RunRecord) -> dict[str, Any]:
    return {
        "id": record.run_id,
        "began": record.began,
        "status": record.status,
        "plan_id": record.plan_id,
        "task": record.task,
        "owner": record.call.owner,
        "violations": [violation.code for violation in record.result.violations] if record.result else [],
        "cached": record.cached,
        "robot": record.setup and record.setup.name,
        "mode": record.setup and record.setup.mode,
        "damage": record.damage,
    }


def _line(row: dict[str, Any]) -> str:
    began = f"{datetime.fromisoformat(row['began']).astimezone():%Y-%m-%d %H:%M:%S}" if row["began"] else "-"
    robot = f"{row['robot']}, {row['mode']}" if row["robot"] else "-"
    remarks = [*dict.fromkeys(row["violations"]), *["cached"] * row["cached"], *row["damage"]]
    task = row["task"][:_TASK_SHOWN] + f"  [{', '.join(remarks)}]" * bool(remarks)
    ids = row["id"][:_ID_SHOWN], (row["plan_id"] or "-")[:_ID_SHOWN]
    return printable(_COLUMNS.format(began, *ids, row["status"], robot, task))


def run(arguments: argparse.Namespace) -> int:
    home = Home().path
    rows = list(map(_row, latest_runs(home, arguments.limit))) if (home / FILE_NAME).exists() else []
    if arguments.json:
        print(json.dumps(rows, indent=2))
    elif rows:
        print(_COLUMNS.format("BEGAN", "RUN", "PLAN", "STATUS", "ROBOT", "TASK"), *map(_line, rows), sep="\n")
    else:
        print(f"Nothing has run in {home}.")
    return 0
