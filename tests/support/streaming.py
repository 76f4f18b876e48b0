"""The control loop and the simulator wired together in one process, and controllers to run in them."""

import json
from functools import cache

import numpy as np

from mcp_robot.contracts.control import PERIOD_NS, Controller
from mcp_robot.controllers.abi import IMPORTS
from mcp_robot.controllers.examples import examples_for
from mcp_robot.controllers.loop import ControlLoop
from mcp_robot.controllers.rehearsal import admitted
from mcp_robot.description.scene_file import SceneItem, load_scene
from mcp_robot.model.reading import Reading
from mcp_robot.safety.filters.arm.collision_constraint import CollisionConstraint
from mcp_robot.world.world_model import WorldModel
from mcp_robot_control.gripper_controller import GripperGoal
from mcp_robot_twin.physics import PhysicsSimulation
from tests.support.core import CONFIG, bodies_of, plan_of, scene_objects, snapshot_of

TICK = "(f64.convert_i64_u (local.get $tick))"


def module(body, declarations=""):
    """A controller with every import but get_copy, each by its own name, as in `call $command.set`."""
    imports = "".join(
        f'(import "{entry.module}" "{entry.name}" {entry.signature.replace("func", f"func ${entry.path}")})'
        for entry in IMPORTS
        if entry.name != "get_copy"
    )
    return f'(module {imports}\n{declarations}\n(func (export "process") (param $tick i64)\n{body}))'


def setting(channel, value):
    value = value if isinstance(value, str) else f"(f64.const {float(value)!r})"
    return f"(drop (call $command.set (i32.const {channel}) {value}))\n"


def from_tick(tick, body, before=""):
    return f"(if (i64.ge_u (local.get $tick) (i64.const {tick})) (then {body}) (else {before}))\n"


def constant(values):
    return module("".join(setting(channel, value) for channel, value in enumerate(values)))


def wave(amplitude, rate, phase=0.0, offset=0.0):
    angle = f"(f64.add (f64.const {float(phase)!r}) (f64.mul {TICK} (f64.const {float(rate) / 100!r})))"
    return (
        f"(f64.add (f64.const {float(offset)!r}) (f64.mul (f64.const {float(amplitude)!r}) (call $math.sin {angle})))"
    )


def controller(code, interface="joint_velocity", parameters=None, seconds=3.0):
    text = b"" if parameters is None else json.dumps(parameters).encode()
    return Controller(code=code, interface=interface, parameters=text, max_duration=seconds)


def example(bodies, name, seconds=3.0):
    chosen = examples_for(bodies.group)[name]
    return controller(chosen.code, chosen.interface, chosen.parameters, seconds)


@cache
def above_table(x=0.36, y=0.0, z=0.03):
    """The Panda's joints with the tool pointing down at a point."""
    bodies = bodies_of()
    step = {"skill": "move_to_pose", "position": (x, y, z)}
    return (
        plan_of(bodies, snapshot_of(bodies, scene_objects(bodies), width=0.0), step)
        .chunks[-1]
        .trajectory.positions[-7:]
    )


class PlacedSimulation(PhysicsSimulation):
    """Starts from a posture and a gripper width of the test's choice."""

    def __init__(self, robot, items, positions=None, width=None, grip_force=None):
        super().__init__(robot, items)
        self._start = positions, width, grip_force
        self.reset()

    def _settle(self):
        positions, width, grip_force = self._start
        if positions is not None:
            self.data.qpos[self.arm().joints.qpos] = positions
            self.arm().trajectory_controller.reset(np.array(positions))
        if width is not None:
            self.arm().gripper_controller.hold(width / 2)
            self.data.qpos[self.arm().fingers.qpos] = width / 2
        if grip_force:
            self.arm().gripper_controller.start(GripperGoal(0.0, grip_force), width / 2)
        super()._settle()


def items_of(bodies, scene, extra=()):
    return [*load_scene(CONFIG / "scenes" / f"{scene}.yaml", bodies.robot), *(SceneItem(item) for item in extra)]


def read(simulation, group=None):
    group, vehicle = simulation.robot.group(group), simulation.vehicle and simulation.vehicle.truth()
    if not group.has_arm:
        return Reading(simulation.time_ns, np.zeros(0), np.zeros(0), vehicle=vehicle)
    arm = simulation.arm(group.name)
    finger, speed, force = arm.finger_state() if group.gripper else (0.0, 0.0, 0.0)
    return Reading(
        simulation.time_ns,
        *arm.state(),
        gripper_width=2 * finger,
        gripper_speed=2 * speed,
        grip_force=abs(force),
        wrench=simulation.wrench(arm),
        wrench_frame=group.tool_frame,
        efforts=simulation.efforts[arm.joints.servos],
        vehicle=vehicle,
    )


def measure(bodies, simulation):
    objects = [item.object for item in simulation.items]
    poses = {item.name: simulation.object_pose(item.name) for item in objects if item.movable}
    return WorldModel(bodies, objects).snapshot(read(simulation), poses)


def begin(bodies, simulation, wanted):
    """With no rehearsal."""
    snapshot = measure(bodies, simulation)
    simulation.arm().switch(trajectories=False, stream=True)
    return ControlLoop(
        bodies, CollisionConstraint(bodies, snapshot), read(simulation), admitted(bodies, snapshot, wanted)
    )


def ticks(loop, simulation):
    """Yields each position that is sent, once the simulator has followed it."""
    while (position := loop.tick(read(simulation))) is not None:
        simulation.arm().stream(position)
        simulation.advance(PERIOD_NS)
        yield position
    simulation.arm().switch(trajectories=True, stream=False)
