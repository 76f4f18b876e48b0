"""Carries out single chunks on the twin in process, and stops them at an exact tick."""

import threading

from mcp_robot.contracts.calls import GetSnapshot
from mcp_robot.contracts.violations import Refusal
from mcp_robot.safety.authority.certificates import Certificates
from mcp_robot.safety.execution.clocks import Lockstep
from mcp_robot.safety.execution.context import ExecutionContext, Timeouts
from mcp_robot.safety.execution.executor import execute
from mcp_robot.safety.execution.executors import executor_for
from mcp_robot.safety.verifier.verify import verify_chunk
from mcp_robot.world.world_model import WorldModel
from mcp_robot_twin.in_process.controllers import TwinControllers
from mcp_robot_twin.in_process.sensors import TwinSensors
from mcp_robot_twin.kinematic import KinematicSimulation
from mcp_robot_twin.physics import PhysicsSimulation


def _only_refusals(error):
    """Any other error is a bug, which must not pass for a failed motion."""
    if not isinstance(error, Refusal):
        raise error
    return error


class ChunkRig:
    """A robot among a scene's objects, with its world model and its certificates."""

    def __init__(self, robot, bodies, items):
        self.simulation = (KinematicSimulation if robot.exact else PhysicsSimulation)(robot, items)
        self.simulation.reset()
        self.bodies, self._twin = bodies, TwinSensors(self.simulation)
        self._world, self._certificates = WorldModel(bodies, [item.object for item in items]), Certificates(bodies)

    def _context(self, group):
        sensors = self._twin.groups[group]
        return ExecutionContext(
            bodies=self.bodies.of_group(group),
            # Nothing waits for the wall clock here.
            timeouts=Timeouts(silence=0.0, response=0.0),
            sensors=sensors,
            controllers=TwinControllers(self._twin, sensors.arm),
            snapshot=self.snapshot,
            scene_change=self._twin.moved,
            require_armed=lambda: None,
            is_taken_over=lambda: False,
            report_failure=_only_refusals,
        )

    def snapshot(self, call=None):
        self._world.note(call or GetSnapshot())
        first, *others = self._twin.read().values()
        return self._world.snapshot(first, self._twin.latest.poses, others)

    def inject(self, fault):
        self.simulation.faults.arm(fault)

    def run(self, chunk, stop_at=None):
        """Certifies the chunk and carries it out, or raises a Refusal. It is stopped `stop_at` seconds in."""
        snapshot, stop = self.snapshot(), threading.Event()
        if violations := verify_chunk(self.bodies, snapshot, chunk).violations:
            raise Refusal(violations)
        redemption = self._certificates.redeem(self._certificates.issue(chunk, snapshot), snapshot)

        def progress(seconds):
            if stop_at is not None and seconds >= stop_at:
                stop.set()

        context = self._context(self.bodies.robot.group(chunk.action.group).name)
        clock = Lockstep(self._twin.step, 0.0, self._twin.stamp_ns)
        return execute(executor_for(context, stop, redemption, clock, context.sensors.read()), progress)
