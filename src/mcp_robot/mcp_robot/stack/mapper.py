"""Tier 4: poses to timed joint trajectories."""

from mcp_robot.contracts.calls import MapMotion
from mcp_robot.contracts.planning import TrajectoryChunks
from mcp_robot.description.collision_loader import load_collision_model
from mcp_robot.planning.mapper import map_motion
from mcp_robot.planning.motion_planning.search import Search, find_path
from mcp_robot.runtime.determinism import DeterminismConfig, DeterministicRNG
from mcp_robot.stack import endpoints
from mcp_robot.stack.tier import Tier


class Mapper(Tier[MapMotion, TrajectoryChunks]):
    name, action = "mapper", endpoints.MAP_MOTION

    def configure(self) -> None:
        self.search: Search = find_path
        self.robot = self.settings.load_robot()
        self.bodies = load_collision_model(self.robot)
        self._rng = DeterministicRNG(DeterminismConfig(seed=self.settings.seed))

    def compute(self, call: MapMotion) -> TrajectoryChunks:
        return map_motion(self.bodies, self._rng, call, self.search)
