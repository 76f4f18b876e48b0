"""The real Nav2, from its stock parameters, for the twin's base in the bundled room."""

import itertools
from contextlib import ExitStack, contextmanager

import numpy as np
import yaml
from ament_index_python import get_package_share_path
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from nav_msgs.msg import OccupancyGrid

from mcp_robot_ros.qos import latched
from tests.support.hardware import ask
from tests.support.ros2_control import ros_program

_CELL, _CELLS = 0.05, 180
# Each server's package, and whether its twists go to the smoother, as in Nav2's navigation_launch.py.
_SERVERS = {
    "controller_server": ("nav2_controller", True),
    "planner_server": ("nav2_planner", False),
    "behavior_server": ("nav2_behaviors", True),
    "velocity_smoother": ("nav2_velocity_smoother", True),
    "collision_monitor": ("nav2_collision_monitor", False),
    "bt_navigator": ("nav2_bt_navigator", False),
}


def _parameters():
    """Changed only for the base's names and size, for its having no laser, and for sharing two cores."""
    text = (get_package_share_path("nav2_bringup") / "params" / "nav2_params.yaml").read_text()
    nodes = yaml.safe_load(text.replace("base_link", "base_footprint"))
    for name in ("bt_navigator", "controller_server", "velocity_smoother"):
        nodes[name]["ros__parameters"]["odom_topic"] = "/mobile_base_controller/odom"
    nodes["bt_navigator"]["ros__parameters"]["default_server_timeout"] = 1000
    nodes["controller_server"]["ros__parameters"]["FollowPath"] |= {"visualize": False, "regenerate_noises": False}
    nodes["collision_monitor"]["ros__parameters"]["scan"]["enabled"] = False
    for name in ("local_costmap", "global_costmap"):
        static = {"plugin": "nav2_costmap_2d::StaticLayer", "map_subscribe_transient_local": True}
        layers = {"plugins": ["static_layer", "inflation_layer"], "static_layer": static}
        nodes[name][name]["ros__parameters"] |= layers | {"robot_radius": 0.45}
    return nodes


def _map_with_the_crate():
    """It ends half a metre short of the fence."""
    grid, (y, x) = OccupancyGrid(), (np.indices((_CELLS, _CELLS)) + 0.5 - _CELLS / 2) * _CELL
    grid.header.frame_id, grid.info.resolution, grid.info.width, grid.info.height = "map", _CELL, _CELLS, _CELLS
    grid.info.origin.position.x = grid.info.origin.position.y = -_CELLS * _CELL / 2
    grid.data = (100 * ((np.abs(x - 1.5) < 0.25) & (np.abs(y) < 0.4))).ravel().tolist()
    return grid


@contextmanager
def nav2(stack, folder, domain):
    """Its own lifecycle manager gives up if a server's first answer is lost, so that one's work is done here."""
    (file := folder / "nav2.yaml").write_text(yaml.safe_dump(_parameters()))
    stack.ros.create_publisher(OccupancyGrid, "/map", latched()).publish(_map_with_the_crate())
    with ExitStack() as scope:
        for name, (package, is_smoothed) in _SERVERS.items():
            words = "--ros-args", "--params-file", file, *(("-r", "cmd_vel:=cmd_vel_nav") if is_smoothed else ())
            scope.enter_context(ros_program(folder, domain, package, name, *words))
        for step, name in itertools.product(
            (Transition.TRANSITION_CONFIGURE, Transition.TRANSITION_ACTIVATE), _SERVERS
        ):
            request = ChangeState.Request(transition=Transition(id=step))
            assert ask(stack, ChangeState, f"/{name}/change_state", request).success, name
        yield
