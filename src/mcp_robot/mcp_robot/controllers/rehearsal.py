"""Runs a controller through the real filter against a model of the robot, before it may move the robot itself."""

import math
from typing import cast

import numpy as np

from mcp_robot.contracts.control import PERIOD, SHORTEST_REHEARSAL, Controller, Rehearsal
from mcp_robot.contracts.limits import require_at_most
from mcp_robot.contracts.violations import Code, Violation
from mcp_robot.contracts.world import Snapshot
from mcp_robot.controllers.deployment import Deployment, first_state
from mcp_robot.controllers.loop import ControlLoop
from mcp_robot.controllers.steering import STEERINGS
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.geometry.transforms import Array, vector
from mcp_robot.model.group_view import seen_by
from mcp_robot.model.reading import Reading, reading_of
from mcp_robot.safety.filters.arm.stopping_trajectory import Allowance
from mcp_robot.safety.verifier.motion import Checkpoint, no_checkpoint


def admitted(bodies: CollisionModel, snapshot: Snapshot, controller: Controller) -> Deployment:
    """Compiles and starts a controller. Refuses one whose `max_duration` is more than the profile allows."""
    bodies, snapshot = seen_by(bodies, snapshot, controller.group)
    require_at_most("max_duration", controller.max_duration, bodies.group.longest_run(controller.interface), "s")
    return Deployment(bodies, controller, first_state(bodies.robot, snapshot))


def _collision(hit: Allowance, time: float) -> Violation:
    gap = f"overlap by {-hit.gap:.4f} m" if hit.gap < 0 else f"come within {hit.gap:.4f} m"
    return Violation(
        code=cast(Code, hit.cause),
        message=f"In the rehearsal, {hit.bodies[0]} and {hit.bodies[1]} would {gap} even with a stop from "
        f"t = {time:.2f} s; they must stay {hit.least_gap:.4f} m apart. Only a touchable surface may be touched, "
        "by the tool, and slowly.",
        bodies=hit.bodies,
        time=time,
        value=hit.gap,
        limit=hit.least_gap,
        unit="m",
    )


def rehearse(
    bodies: CollisionModel, snapshot: Snapshot, deployment: Deployment, checkpoint: Checkpoint = no_checkpoint
) -> Rehearsal:
    """Simulates the controller from the snapshot's state, moving or not. The deployment cannot be used again."""
    bodies, snapshot = seen_by(bodies, snapshot, deployment.controller.group)
    robot, controller = bodies.robot, deployment.controller
    seconds = max(
        min(controller.rehearsal_duration, (deployment.last_tick - deployment.tick) * PERIOD), SHORTEST_REHEARSAL
    )
    ticks, first_tick = math.ceil(seconds / PERIOD - 1e-9), deployment.tick
    deployment.last_tick = first_tick + ticks
    reading, scenery = reading_of(robot, snapshot), STEERINGS[controller.interface].scenery_of(bodies, snapshot)
    loop = ControlLoop(bodies, scenery, reading, deployment, moving=True)
    steering, readings, collisions = loop.steering, [loop.steering.modelled(reading, 0.0)], []
    for _ in range(ticks):
        checkpoint()
        loop.tick(readings[-1])
        if steering.collision:
            collisions.append(_collision(steering.collision, (deployment.tick - 1) * PERIOD))
        if collisions or deployment.stop_reason:
            break
        readings.append(steering.modelled(readings[-1], 0.0 if robot.exact else PERIOD / 2))
    positions = [entry.positions for entry in readings]

    def traced(entry: Reading) -> Array:
        return steering.pose_of(entry, bodies.kinematics.tool_at(entry.positions))

    tools = np.array([traced(entry)[:3, 3] for entry in readings])
    return Rehearsal(
        ticks=deployment.tick - first_tick,
        lowest=tuple(np.min(positions, axis=0).tolist()),
        highest=tuple(np.max(positions, axis=0).tolist()),
        tool_lowest=vector(tools.min(axis=0)),
        tool_highest=vector(tools.max(axis=0)),
        peak_force=max((entry.force for entry in readings[1:]), default=0.0),
        clamps=deployment.record.clamps,
        peak_fuel=deployment.record.peak_fuel,
        estop_tick=deployment.tick - 1 if deployment.stop_reason == "estopped" else None,
        violations=(*collisions, *deployment.causes_of_ending()),
    )
