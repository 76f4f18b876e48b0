"""A process that serves one of robosuite's tasks by the wall clock, as a real robot's ros2_control would."""

import sys
from contextlib import ExitStack
from pathlib import Path

from mcp_robot.runtime.worker_process import serve
from mcp_robot.stack.scheduling import LOOP, set_priority
from mcp_robot_bringup.cli import build_parser
from mcp_robot_bringup.description import StackDescription
from mcp_robot_bringup.home import Home
from mcp_robot_bringup.parameters import own_arguments
from mcp_robot_ros.process import activate_itself, spinning
from mcp_robot_twin.free_running import FreeTwin
from tests.harness.robosuite.mirror import Drawer, Mirror, simulator_of


class _Node(FreeTwin):
    def __init__(self, task, simulator):
        super().__init__(0.0, 0.0, {})
        self._task, self._simulator = task, simulator

    def simulate(self):
        (mirror := Mirror(self.settings.load_robot(), self._simulator)).load(0)
        return mirror

    def start_drawing(self, _purpose, _back_end):
        return Drawer(self._task, self.simulation)


class Served:
    """It writes the operator's files into `folder`."""

    def __init__(self, task, folder):
        (simulator := simulator_of(task)).call("load", 0)
        simulator.call("write_files", folder)
        set_priority(LOOP, simulator.pid)
        files = "--robot", str(Path(folder) / "panda.yaml"), "--scene", str(Path(folder) / "given.yaml")
        stack = StackDescription.from_arguments(build_parser().parse_args(["twin", *files]), Home())
        stack.network.enter()
        self._domain, self._scope = stack.network.domain, ExitStack()
        arguments = self._scope.enter_context(own_arguments(stack.settings, "/", log="warn"))
        node = self._scope.enter_context(spinning(lambda: _Node(task, simulator), arguments))
        activate_itself(node)
        assert not node.fault, node.fault
        self.load, self.ask, self.close = node.simulation.load, node.simulation.ask, self._scope.close

    def domain(self):
        return self._domain


if __name__ == "__main__":
    serve(lambda: Served(*sys.argv[1:]))
