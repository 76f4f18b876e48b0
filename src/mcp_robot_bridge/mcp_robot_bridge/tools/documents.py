"""The resources, and the tool that gives their text to clients that do not read resources."""

import json

import mcp_types
from pydantic import Field

from mcp_robot.contracts.arguments import Text
from mcp_robot.contracts.calls import GetPlan
from mcp_robot.contracts.limits import MAX_TEXT_LENGTH, require_at_most
from mcp_robot.contracts.violations import unknown_name
from mcp_robot.model.robot import RobotModel
from mcp_robot.stack import endpoints
from mcp_robot_bridge import guide
from mcp_robot_bridge.controller_guide import controller_guide
from mcp_robot_bridge.controller_results import streaming_groups
from mcp_robot_bridge.results import plain
from mcp_robot_bridge.tool import Arguments, GroupArguments, Result, Session, tool
from mcp_robot_bridge.tools import describing, looking

SCHEME = "robot://"
_JSON, _MARKDOWN = "application/json", "text/markdown"
_LIVE = {"status": looking.get_status, "description": describing.describe_robot}
_CONTROLLER_GUIDE = "controller-guide"
_TOPICS = ("guide", _CONTROLLER_GUIDE, *_LIVE, "plans/PLAN_ID")

TEMPLATES = [
    mcp_types.ResourceTemplate(
        uri_template=SCHEME + "plans/{plan_id}",
        name="plan",
        description="A plan: its request, the snapshot that it was made from, its subgoals and its chunks.",
        mime_type=_JSON,
    )
]


def resources_of(robot: RobotModel) -> list[mcp_types.Resource]:
    entries = [("guide", "How to use this robot.", _MARKDOWN)]
    for group in streaming_groups(robot):
        name = f"{_CONTROLLER_GUIDE}/{group.key}" if group.key else _CONTROLLER_GUIDE
        entries.append((name, "How to write a WebAssembly controller for it.", _MARKDOWN))
    entries += [(name, live.description, _JSON) for name, live in _LIVE.items()]
    return [
        mcp_types.Resource(uri=SCHEME + name, name=name, description=description, mime_type=mime_type)
        for name, description, mime_type in entries
    ]


async def read(session: Session, topic: str, group: str | None = None) -> tuple[str, str]:
    """Returns the text of a topic or a robot:// address, and its MIME type."""
    require_at_most("The address", len(topic), MAX_TEXT_LENGTH, "characters")
    topic, robot = topic.removeprefix(SCHEME), session.node.robot
    if topic == "guide":
        return guide.manual(robot), _MARKDOWN
    subject, _, whose = topic.partition("/")
    if subject == _CONTROLLER_GUIDE:
        return controller_guide(robot.chosen_group(whose or group, "be driven", streaming_groups(robot))), _MARKDOWN
    if topic in _LIVE:
        return json.dumps(plain(await _LIVE[topic].handler(session, Arguments()))), _JSON
    if not topic.startswith("plans/"):
        raise unknown_name("topic", topic, _TOPICS)
    plan = plain(await session.node.call(endpoints.GET_PLAN, GetPlan(plan_id=topic.removeprefix("plans/"))))
    # Thousands of numbers would crowd out a model's context; the digest stands for them.
    for holder in (*plan["chunks"], *plan["subgoals"], *plan["request"]["steps"]):
        if trajectory := holder.get("trajectory"):
            holder["trajectory"] = {
                "points": len(trajectory["times"]),
                "end": trajectory["positions"][-len(trajectory["joint_names"]) :],
            }
    return json.dumps(plan), _JSON


class GuideArguments(GroupArguments):
    topic: Text = Field(default="guide", description=f"One of: {', '.join(_TOPICS)}.")


class Guide(Result):
    topic: str
    text: str


@tool("Read the guide", "reads")
async def get_guide(session: Session, arguments: GuideArguments) -> Guide:
    """How to use this robot: the usual order of calls, the phrases of submit_task, and what refusals mean.
    Topic "controller-guide" tells how to write a controller."""
    return Guide(topic=arguments.topic, text=(await read(session, arguments.topic, arguments.group))[0])
