"""The nodes that the orchestrator calls."""

from mcp_robot.contracts import calls
from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.robot import Robot
from mcp_robot.runtime.journal import Journal
from mcp_robot.safety.interlock import require_armed
from mcp_robot_nodes.common import endpoints
from mcp_robot_nodes.common.lifecycle import ManagedNode


class Tiers:
    """The orchestrator's clients of the other nodes, and what it loads once it is configured."""

    robot: Robot
    journal: Journal

    def __init__(self, node: ManagedNode) -> None:
        self.settings = node.settings
        self.get_snapshot = node.needs(endpoints.GET_SNAPSHOT)
        self.get_interlock = node.needs(endpoints.GET_INTERLOCK)
        self.get_controller = node.needs(endpoints.GET_CONTROLLER)
        self.retune = node.needs(endpoints.RETUNE)
        self.decompose = node.needs_action(endpoints.DECOMPOSE)
        self.plan_actions = node.needs_action(endpoints.PLAN_ACTIONS)
        self.encode = node.needs_action(endpoints.ENCODE)
        self.map_motion = node.needs_action(endpoints.MAP_MOTION)
        self.verify = node.needs_action(endpoints.VERIFY)
        self.rehearse = node.needs_action(endpoints.REHEARSE)
        self.execute = node.needs_action(endpoints.EXECUTE)
        self.stream = node.needs_action(endpoints.LEND)

    def snapshot(self, to_move: bool) -> Snapshot:
        """To move, the robot must be armed."""
        interlock = self.get_interlock(calls.Control())
        if to_move:
            require_armed(interlock, self.settings.command)
        # No older than what the adapter has seen, or it might be from before the last motion ended.
        return self.get_snapshot(calls.GetSnapshot(not_before_ns=interlock.stamp_ns))
