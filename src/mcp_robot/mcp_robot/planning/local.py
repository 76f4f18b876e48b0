"""Wires the tiers together as plain functions, in one process."""

from collections.abc import Callable

from mcp_robot.contracts.calls import Infer
from mcp_robot.contracts.planning import ActionChunks
from mcp_robot.contracts.policy import Actions
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.planning.decomposer import first_stage
from mcp_robot.planning.encoder import encode
from mcp_robot.planning.mapper import map_motion
from mcp_robot.planning.pipeline import Pipeline
from mcp_robot.planning.planner import plan_actions
from mcp_robot.runtime.determinism import DeterminismConfig, DeterministicRNG
from mcp_robot.safety.verifier.verify import verify


def local_pipeline(bodies: CollisionModel, seed: int = 0, infer: Callable[[Infer], Actions] | None = None) -> Pipeline:
    robot, config = bodies.robot, DeterminismConfig(seed=seed)
    return Pipeline(
        decompose=lambda call: first_stage(robot, call.request, call.snapshot),
        plan_actions=lambda call: ActionChunks(
            chunks=plan_actions(bodies, call.subgoals, call.snapshot, call.speed, call.avoid, infer)
        ),
        encode=lambda call: ActionChunks(chunks=encode(robot, call.chunks, call.snapshot)),
        map_motion=lambda call: map_motion(bodies, DeterministicRNG(config), call),
        verify=lambda call: verify(bodies, call.snapshot, call.chunks),
        robot_digest=bodies.digest,
        determinism=config,
    )
