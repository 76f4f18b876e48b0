"""Seeded tables of unknown objects, cleared through MCP by sight, and judged by the simulator."""

import tempfile
from pathlib import Path

from benchmarks.report import row
from tests.support.cameras import judged, put_the_red_one_in_the_bin, unprepared_table
from tests.support.stack import running

COUNT = 50
_NEEDED_SHARE = 0.92


def _trial(seed):
    with tempfile.TemporaryDirectory() as folder:
        scene = unprepared_table(Path(folder) / "scene.yaml", seed)
        with running(Path(folder), "--scene", scene, "--pace", 0, "--disk-limit", 0) as stack:
            before, result = stack.twin(), put_the_red_one_in_the_bin(stack.agent)
            in_bin, struck = judged(stack, before)
    if struck or not in_bin or result["status"] != "succeeded":
        why = result.get("violations", [{}])[0].get("message", "")
        print(
            f"  seed {seed}: {result['status']}, {'in' if in_bin else 'not in'} the bin, struck {struck}. {why}",
            flush=True,
        )
    return in_bin, bool(struck), result["status"] == "succeeded" and not in_bin


def run(count):
    in_bin, struck, untrue = map(sum, zip(*map(_trial, range(count)), strict=True))
    row("the red object is in the bin", f"{in_bin} of {count}", f"needed: {_NEEDED_SHARE:.0%}")
    row("scenes in which another object was struck", str(struck), "needed: 0")
    row("successes that were reported, but untrue", str(untrue), "needed: 0")
    return in_bin >= _NEEDED_SHARE * count and not struck and not untrue
