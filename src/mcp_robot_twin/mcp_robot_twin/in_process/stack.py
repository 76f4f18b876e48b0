"""Puts a whole simulated stack together in this process."""

from mcp_robot.errors import ConfigError
from mcp_robot.stack.decomposer import Decomposer
from mcp_robot.stack.encoder import Encoder
from mcp_robot.stack.local import LocalStack
from mcp_robot.stack.mapper import Mapper
from mcp_robot.stack.orchestrator.admission import Orchestrator
from mcp_robot.stack.planner import Planner
from mcp_robot.stack.settings import Settings
from mcp_robot.stack.verifier import Verifier
from mcp_robot_lerobot.inference import Policies
from mcp_robot_twin.in_process.components import TwinAdapter, TwinServices, TwinWasmController, TwinWorld
from mcp_robot_twin.in_process.sensors import TwinSensors
from mcp_robot_twin.truth import simulation_of


class InProcessStack(LocalStack):
    """The twin and tiers 0 to 6. It records no episodes. Add any more components, such as a bridge, and `start` it."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.simulation = simulation_of(settings)
        if self.simulation.vehicle:
            raise ConfigError("A vehicle needs Nav2's or MAVROS's interfaces, so it cannot run in one process.")
        twin = TwinSensors(self.simulation)
        self.add(TwinServices, twin)
        self.add(TwinWorld, twin)
        self.add(Decomposer)
        self.add(Planner, Policies)
        self.add(Encoder)
        self.add(Mapper)
        self.add(Verifier)
        self.add(TwinWasmController, twin)
        self.add(TwinAdapter, twin)
        self.add(Orchestrator)
