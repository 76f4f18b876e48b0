"""Works out a profile from a URDF and the files around it."""

import re
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from mcp_robot.description.link_shapes import with_every_pair
from mcp_robot.description.profile_generator.layout import find_layout
from mcp_robot.description.profile_generator.neighbours import find_neighbours
from mcp_robot.description.profile_generator.survey import survey
from mcp_robot.description.profile_generator.text import Draft
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.description.urdf import Urdf
from mcp_robot.errors import ConfigError, did_you_mean
from mcp_robot.model.collision_model import CollisionModel


def _loaded(draft: Draft) -> tuple[LoadedRobot, CollisionModel]:
    """With every pair of links, as the SRDF's are judged by the start posture, which is not known yet."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "draft.yaml"
        path.write_text(replace(draft, reference=str(draft.urdf.path.absolute()), folder=None).text(), encoding="utf-8")
        try:
            return (robot := LoadedRobot(path)), with_every_pair(robot)
        except ConfigError as error:
            # The user never sees that file.
            raise ConfigError(re.sub(rf"^{re.escape(str(path))}(, line \d+)?", "its profile", str(error))) from error


def draft_profile(
    urdf: Urdf,
    reference: str,
    tool_frame: str | None = None,
    folder: Path | None = None,
    use: Sequence[Path] = (),
    is_at_home: bool = True,
) -> Draft:
    """`folder` is where the profile will be saved, and `use` has files to read before any that lie around the URDF."""
    for name in urdf.arguments.keys() - urdf.description.arguments:
        known = sorted(urdf.description.arguments)
        advice = did_you_mean(name, known) or f" It has: {', '.join(known) or 'none'}."
        raise ConfigError(f"{urdf.path} has no argument {name!r}.{advice}")
    urdf.require_leaders()
    layout = find_layout(urdf, tool_frame)
    draft = Draft(urdf, reference, folder, layout, find_neighbours(urdf, layout, use, is_at_home))
    return replace(draft, found=survey(*_loaded(draft), draft.targets))
