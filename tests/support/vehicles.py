"""Vehicles in the core alone, and in the twin's physics with no ROS between."""

import numpy as np
import yaml

from mcp_robot.contracts.control import PERIOD_NS
from mcp_robot.contracts.world import VehicleState
from mcp_robot.controllers.loop import ControlLoop
from mcp_robot.controllers.rehearsal import admitted
from mcp_robot.model.geometry.transforms import to_pose
from mcp_robot.model.reading import Reading
from mcp_robot.model.vehicles.map_frame import frame_at, place_of
from mcp_robot.model.vehicles.obstacle_map import ObstacleMap
from mcp_robot.world.world_model import WorldModel
from mcp_robot_twin.model import TIMESTEP
from mcp_robot_twin.vehicles.autopilot import OFFBOARD, Setpoint
from tests.support.core import CONFIG, scene_objects
from tests.support.streaming import constant, read


def standing(bodies, place=(0, 0, 0, 0), objects=None, posture=None, **state):
    """A snapshot as the world node makes it. The objects are in the map, and by default the robot's own scene."""
    robot = bodies.robot
    objects = scene_objects(bodies, robot.profile.default_scene) if objects is None else objects
    positions = np.array(robot.group().named_targets[posture]) if posture else robot.group().start_positions
    vehicle = VehicleState(pose=to_pose(frame_at(np.array(place, dtype=float))), **state)
    reading = Reading(0, positions, 0.0 * positions, robot.group().open_width, vehicle=vehicle)
    return WorldModel(bodies, objects).snapshot(reading, {})


def hovering(bodies, place=(0, 0, 2, 0), objects=None, battery=1.0):
    return standing(bodies, place, objects, airborne=True, motors_on=True, battery=battery)


def send(simulation, command, after_each_step=None):
    """One tick of what the filter has let through."""
    if simulation.robot.rotors:
        setpoint = Setpoint(command[4:7], command[7], command[:3], command[8:], command[3])
        simulation.vehicle.receive(0.0, setpoint)
    else:
        simulation.vehicle.receive(command[0], command[3])
    steps = PERIOD_NS // round(TIMESTEP * 1e9) if after_each_step else 1
    for _ in range(steps):
        simulation.advance(PERIOD_NS // steps)
        if after_each_step:
            after_each_step()


def lift(simulation, height):
    """Puts a drone in the air, in offboard mode."""
    body = simulation.vehicle
    body.put(np.array([0.0, 0.0, height, 0.0]), np.zeros(4))
    body.autopilot.armed = body.autopilot.airborne = True
    body.autopilot.enter(OFFBOARD)
    for _ in range(100):
        send(simulation, np.array([0, 0, 0, 0, 0, 0, height, 0, 0, 0, 0], dtype=float))


def steered(bodies, simulation, controller, objects):
    """With no rehearsal."""
    snapshot = WorldModel(bodies, objects).snapshot(read(simulation), {})
    return ControlLoop(bodies, ObstacleMap(bodies, snapshot), read(simulation), admitted(bodies, snapshot, controller))


def place(stack):
    """x, y, z and yaw, by the simulator's own state."""
    return place_of(stack.twin().vehicle)


def twist(forward=0.0, left=0.0, up=0.0, turn=0.0):
    return constant([forward, left, up, 0.0, 0.0, turn])


def tool_names(agent):
    return {tool.name for tool in agent.portal.call(agent.client.list_tools).tools}


def tiago_profile():
    """The bundled profile as data, which may be saved in any folder."""
    folder = CONFIG / "robots"
    return yaml.safe_load((folder / "tiago.yaml").read_text()) | {"urdf": str(folder / "tiago.urdf.xacro")}
