"""Drafted profiles, and plans played straight into the simulator."""

import numpy as np

from mcp_robot.description.collision_loader import load_collision_model
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.safety.monitors.tracking import TrajectoryMonitor
from mcp_robot.safety.verifier.motion import Motion
from mcp_robot_bringup.cli import build_parser
from mcp_robot_bringup.commands import init
from mcp_robot_control.trajectory_controller import ArmGoal, TrajectoryPoint
from tests.support.core import plan_of
from tests.support.streaming import measure, read

_ROBOTS = "package://example-robot-data/robots"
URDFS = {
    "kinova": f"{_ROBOTS}/kinova_description/robots/kinova.urdf",
    "xarm7": f"{_ROBOTS}/xarm_description/urdf/xarm7.urdf",
    "z1": f"{_ROBOTS}/z1_description/urdf/z1.urdf",
    "panda": f"{_ROBOTS}/panda_description/urdf/panda.urdf",
    "baxter": f"{_ROBOTS}/baxter_description/urdf/baxter.urdf",
    "anymal": f"{_ROBOTS}/anymal_c_simple_description/urdf/anymal.urdf",
    "solo": f"{_ROBOTS}/solo_description/robots/solo12.urdf",
}


def drafted(folder, reference, arguments=None, tool_frame=None, options=()):
    """By the command, in this process."""
    words = [str(reference), *(f"{name}:={value}" for name, value in (arguments or {}).items())]
    words += [*(("--tool-frame", tool_frame) if tool_frame else ()), *map(str, options)]
    (output := folder / "drafted.yaml").unlink(missing_ok=True)
    init.run(build_parser().parse_args(["init", *words, "--output", str(output)]))
    return load_collision_model(LoadedRobot(output))


def carry_out(bodies, simulation, **step):
    """Plans and certifies one move, and watches it as the adapter would. Returns each posture on the way."""
    snapshot = measure(bodies, simulation)
    (chunk,) = plan_of(bodies, snapshot, step).chunks
    trajectory, size = chunk.trajectory, len(bodies.group.joint_names)
    columns = (
        np.reshape(v, (-1, size)) for v in (trajectory.positions, trajectory.velocities, trajectory.accelerations)
    )
    points = [TrajectoryPoint(*values) for values in zip(trajectory.times, *columns, strict=True)]
    goal = ArmGoal(list(trajectory.joint_names), points, np.zeros(size), np.zeros(size))
    simulation.arm().trajectory_controller.start(goal, *simulation.arm().state_near(points[0].positions))
    monitor, postures = TrajectoryMonitor(Motion(bodies, snapshot, chunk), read(simulation)), []
    for tick in range(1, round(chunk.duration / 0.02) + 15):
        simulation.advance(20_000_000)
        assert not monitor.check(0.02 * tick, read(simulation))
        postures.append(simulation.arm().state()[0])
    return np.array(postures)
