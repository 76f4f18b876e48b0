"""Opening, closing and gripping where the hand is."""

from collections.abc import Iterator

from mcp_robot.contracts.planning import ActionChunk, Subgoal
from mcp_robot.model.prediction import after_grip
from mcp_robot.planning.skills.base import Option, Situation
from mcp_robot.safety.shape import require_width


def set_width(situation: Situation, subgoal: Subgoal) -> Iterator[Option]:
    robot, snapshot = situation.bodies.robot, situation.snapshot
    width = robot.max_width if subgoal.skill == "open" else subgoal.width or 0.0
    require_width(robot, width)
    after = after_grip(situation.bodies, snapshot, width, subgoal.force)
    chunk = ActionChunk(kind="grip", summary=f"set the gripper to {width:g} m", width=width, force=subgoal.force)
    if after.robot.held:
        chunk = chunk.but(summary=f"grasp {after.robot.held}", effect="grasp", object=after.robot.held)
    elif snapshot.robot.held:
        chunk = chunk.but(summary=f"release {snapshot.robot.held}", effect="release", object=snapshot.robot.held)
    yield Option((chunk,), after)
