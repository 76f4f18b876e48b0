"""Builds a simulation, gives it faults, and tells its own state, for the twin's node and the twin in process."""

from pathlib import Path

from mcp_robot.contracts.calls import InjectFault
from mcp_robot.contracts.stack import TwinObject, TwinState
from mcp_robot.contracts.violations import refusal
from mcp_robot.description.scene_file import load_scene
from mcp_robot.stack.settings import Settings
from mcp_robot_twin.kinematic import KinematicSimulation
from mcp_robot_twin.physics import PhysicsSimulation
from mcp_robot_twin.simulation import Simulation


def simulation_of(settings: Settings) -> Simulation:
    robot = settings.load_robot()
    kind = KinematicSimulation if robot.exact else PhysicsSimulation
    simulation = kind(robot, load_scene(Path(settings.scene), robot, with_unknown=True))
    simulation.reset()
    return simulation


def inject(simulation: Simulation, call: InjectFault) -> None:
    if simulation.robot.exact:
        raise refusal("unavailable", "Faults need physics mode.")
    simulation.faults.arm(call)
    if simulation.vehicle:
        simulation.vehicle.inject(call)


def truth_of(simulation: Simulation, last_goal_at: float = 0.0, messages: int = 0) -> TwinState:
    """`messages` counts the goals and commands that the arms' controllers have received on ROS."""
    vehicle = simulation.vehicle
    states = [arm.state() for arm in simulation.arms]
    names = [item.object.name for item in simulation.items]
    return TwinState(
        stamp_ns=simulation.time_ns,
        positions=tuple(value for positions, _ in states for value in positions.tolist()),
        velocities=tuple(value for _, velocities in states for value in velocities.tolist()),
        objects=tuple(
            TwinObject(
                name=name,
                pose=simulation.object_pose(name),
                peak_force=simulation.peak_force(name),
                robot_force=simulation.robot_force(name),
            )
            for name in names
        ),
        goals=sum(arm.goals_begun for arm in simulation.arms) + (vehicle.motions_begun if vehicle else 0),
        last_goal_at=last_goal_at,
        commands=messages + (vehicle.commands_received if vehicle else 0),
        vehicle=vehicle.truth() if vehicle else None,
    )
