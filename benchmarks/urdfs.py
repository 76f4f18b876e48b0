"""`init` on every URDF of example-robot-data."""

import re
from collections import Counter

from benchmarks.report import row
from mcp_robot.description.profile_generator.draft import draft_profile
from mcp_robot.description.urdf import Urdf
from mcp_robot.errors import ConfigError
from tests.support.core import bodies_of

COUNT = 1000


def _outcome(file):
    try:
        urdf = Urdf(file)
        try:
            draft_profile(urdf, str(file))
        except ConfigError as error:
            # As a user would, for a robot with two arms or with legs.
            if not (end := re.search(r"ending in ([^,]+),", str(error))):
                raise
            draft_profile(urdf, str(file), end[1])
    except ConfigError as error:
        print(f"  {str(error).replace(f'{file.parent}/', '')[:200]}", flush=True)
        return "refused with its cause"
    return "drafted"


def run(count):
    """Any other exception ends it with a traceback."""
    files = sorted(bodies_of().robot.urdf.path.parents[2].rglob("*.urdf"))[:count]
    for outcome, number in Counter(map(_outcome, files)).items():
        row(outcome, f"{number} of {len(files)}")
    return True
