"""The process that MoveIt runs in. MoveIt's plan() holds Python's global lock, which would stop a node's heartbeats."""

import json
import tempfile
from functools import cache
from typing import Any

from mcp_robot.runtime.worker_process import serve
from mcp_robot_moveit.problem import Problem

_NOT_INSTALLED = (
    "the moveit planner needs moveit_py, which cannot be imported ({}). Source ROS 2 Jazzy and run: "
    "sudo apt install ros-jazzy-moveit-py ros-jazzy-moveit-planners-ompl. Or leave out --planner moveit."
)


class _MoveIt:
    def start(self, namespace: str, parameters: dict[str, Any]) -> str | None:
        """Returns what to install if MoveIt is missing. That is no fault, so it gets no traceback in the log."""
        try:
            from moveit.planning import MoveItPy
        except ImportError as error:
            return _NOT_INSTALLED.format(error)

        # MoveItPy writes a config_dict under the node's bare name, which matches no node in a namespace.
        with tempfile.NamedTemporaryFile("w", suffix=".yaml", encoding="utf-8") as file:
            json.dump({"/**": {"ros__parameters": parameters}}, file, ensure_ascii=False)
            file.flush()
            self._moveit = MoveItPy(
                node_name="moveit",
                name_space=namespace,
                launch_params_filepaths=[file.name],
                provide_planning_service=False,
            )
        self._monitor = self._moveit.get_planning_scene_monitor()
        self._component = cache(self._moveit.get_planning_component)
        # The scene must come from the problem alone, and not from any topic.
        self._monitor.stop_scene_monitor()
        self._monitor.stop_state_monitor()
        return None

    def solve(self, problem: Problem) -> list[list[float]] | None:
        """Returns the path's waypoints, with the joints in the order of `problem.goal`, or None if there is no path."""
        from moveit.core.robot_state import RobotState

        from mcp_robot_moveit.scene import planning_scene

        # The scene is sent twice, because the monitor copies the world from its parent scene before it updates that
        # parent.
        scene = planning_scene(problem)
        if not all(self._monitor.new_planning_scene_message(scene) for _ in range(2)):
            raise RuntimeError("MoveIt did not take the scene")
        goal = RobotState(self._moveit.get_robot_model())
        goal.set_to_default_values()
        goal.joint_positions = problem.start | problem.goal
        goal.update()
        arm = self._component(problem.group)
        arm.set_start_state_to_current_state()
        arm.set_goal_state(robot_state=goal)
        if not (response := arm.plan()):
            return None
        path = response.trajectory.get_robot_trajectory_msg().joint_trajectory
        columns = [path.joint_names.index(name) for name in problem.goal]
        return [[point.positions[column] for column in columns] for point in path.points]


if __name__ == "__main__":
    serve(_MoveIt)
