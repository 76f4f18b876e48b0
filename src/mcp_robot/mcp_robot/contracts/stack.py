"""The health of the nodes, and the twin's view of itself."""

from mcp_robot.contracts.base import Contract, Floats
from mcp_robot.contracts.world import Pose, VehicleState


class NodeHealth(Contract):
    name: str
    pid: int = 0
    state: str
    fault: str | None = None


class StackHealth(Contract):
    ready: bool
    fault: str | None = None
    nodes: tuple[NodeHealth, ...]

    @property
    def starting(self) -> bool:
        on_the_way = ("starting", "unconfigured", "configuring", "activating")
        # All nodes are configured before the first is activated.
        states = [node.state for node in self.nodes]
        return self.fault is None and (states.count("inactive") > 1 or any(state in on_the_way for state in states))


class TwinTime(Contract):
    stamp_ns: int
    navigation: Floats = ()


class TwinObject(Contract):
    name: str
    pose: Pose
    peak_force: float
    robot_force: float


class TwinState(Contract):
    stamp_ns: int
    positions: Floats
    velocities: Floats
    objects: tuple[TwinObject, ...]
    goals: int
    last_goal_at: float
    commands: int
    vehicle: VehicleState | None = None
