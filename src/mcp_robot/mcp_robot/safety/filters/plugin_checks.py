"""Applies the checks of a profile's plug-ins to controllers too."""

import numpy as np

from mcp_robot.contracts import limits
from mcp_robot.contracts.planning import ActionChunk, TrajectoryChunk
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.geometry.trajectories import flat_trajectory
from mcp_robot.model.robot import RobotModel
from mcp_robot.safety.filters.arm.stopping_trajectory import StoppingTrajectory
from mcp_robot.safety.verifier.checks.base import Check
from mcp_robot.safety.verifier.motion import Motion
from mcp_robot.safety.verifier.plugin_checks import plugin_checks, run_plugin

_LONGER_IF_SIMULATED = 20


def _unbound(check: Check) -> Refusal:
    return refusal(
        "not_permitted", f"The operator's check {check.name} cannot judge this controller. Use planned motion."
    )


def require_no_check_of_travels(robot: RobotModel) -> None:
    """Refuses a vehicle's controller if a plug-in checks travels, as a controller has no route for it to judge."""
    for check in plugin_checks(robot):
        if "travel" in check.kinds:
            raise _unbound(check)


class StreamChecks:
    """Runs the plug-ins' checks of moves on each command of an arm's controller, together with the stop after it."""

    def __init__(self, bodies: CollisionModel) -> None:
        self._bodies, self._checks = bodies, [check for check in plugin_checks(bodies.robot) if "move" in check.kinds]
        self._action = ActionChunk(kind="move", summary="follow a controller", group=bodies.group.key)
        for check in self._checks:
            if not check.judges_controllers:
                raise _unbound(check)

    def require_passed(self, snapshot: Snapshot, stopping: StoppingTrajectory) -> None:
        if not (self._checks and stopping.ticks):
            return
        # A constant deceleration for this long covers the same line as the ticks do.
        times, ends = (
            np.array([0.0, 2 * stopping.seconds]),
            np.array([stopping.start, stopping.start + stopping.travel]),
        )
        velocities = np.array([stopping.velocity, 0.0 * stopping.velocity])
        trajectory = flat_trajectory(self._bodies.group.joint_names, times, ends, velocities, None)
        chunk = TrajectoryChunk(
            chunk_id="", action=self._action, trajectory=trajectory, duration=float(times[-1]), joins=True
        )
        motion = Motion(self._bodies, snapshot, chunk)
        # A simulation waits for its controller, but a stop must not wait long.
        seconds = limits.MAX_PLUGIN_SECONDS_OF_A_TICK * (1 if self._bodies.robot.on_hardware else _LONGER_IF_SIMULATED)
        if violations := [found for check in self._checks for found in run_plugin(check, motion, seconds).violations]:
            raise Refusal(violations)
