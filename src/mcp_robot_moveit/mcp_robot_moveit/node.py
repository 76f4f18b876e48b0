"""Tier 4 with MoveIt's search. Postures, straight lines and timing stay the built-in mapper's."""

from mcp_robot_moveit.search import MoveItSearch
from mcp_robot_nodes.mapper import Mapper
from mcp_robot_ros import endpoints
from mcp_robot_ros.process import run


class MoveItMapper(Mapper):
    def configure(self) -> None:
        super().configure()
        self.search = search = MoveItSearch(self.robot, self.get_namespace())
        self.until_cleanup(search.close)


def main() -> None:
    run(lambda: MoveItMapper(endpoints.MAP_MOTION))
