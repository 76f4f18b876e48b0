"""Tier 4 with MoveIt's search. Postures, straight lines and timing stay the built-in mapper's."""

from mcp_robot.stack.mapper import Mapper
from mcp_robot_moveit.search import MoveItSearch
from mcp_robot_ros.component_node import run_component


class MoveItMapper(Mapper):
    def configure(self) -> None:
        super().configure()
        self.search = search = MoveItSearch(self.robot, self.host.get_namespace())
        self.host.until_cleanup(search.close)


def main() -> None:
    run_component(MoveItMapper)
