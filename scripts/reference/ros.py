"""The nodes' services, actions, topics and parameters."""

from pathlib import Path

from mcp_robot.stack import endpoints
from mcp_robot.stack.settings import Settings
from scripts.reference.markdown import properties, table

_INTERFACES = Path("src/mcp_robot_interfaces")


def _row(name, kind, contract):
    file = _INTERFACES / kind / f"{contract.__name__}.{kind}"
    first = (Path(__file__).parents[2] / file).read_text().partition("\n")[0]
    return (
        f"`{name}`",
        f"[{contract.__name__}](../../{file})",
        first.removeprefix("# ") if first.startswith("#") else "",
    )


def page():
    yield "# ROS interfaces"
    yield (
        "Names are in the stack's namespace, and types in `mcp_robot_interfaces`. Every reply holds a result or "
        "violations, and `T[<=1]` is an optional. The robot's own names are [in its profile](files.md#arm)."
    )
    actions, services, topics = (
        sorted((entry for entry in vars(endpoints).values() if isinstance(entry, kind)), key=lambda entry: entry.name)
        for kind in (endpoints.Action, endpoints.Service, endpoints.Topic)
    )
    topics += [action.output for action in actions]
    sections = {
        "Actions": [_row(action.name, "action", action.call) for action in actions],
        "Services": [_row(service.name, "srv", service.call) for service in services],
        "Topics": sorted(_row(topic.name, "msg", topic.message) for topic in topics),
    }
    for title, rows in sections.items():
        yield f"## {title}"
        yield table(("Name", "Type", ""), rows)
    yield "## Parameters"
    yield "Every node declares all of them, read-only. The [options](commands.md#stack-options) set them."
    yield properties(Settings.model_json_schema(), "Parameter")
