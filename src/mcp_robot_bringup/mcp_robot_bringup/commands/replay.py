"""mcp-robot replay: recomputes the journal's plans and controller runs, and compares the bytes."""

import argparse
from collections import Counter
from contextlib import ExitStack
from functools import cache

from mcp_robot.contracts.execution import Plan
from mcp_robot.description.collision_loader import load_collision_model
from mcp_robot.history.provenance import Setup
from mcp_robot.history.replay.findings import ReplayResult
from mcp_robot.history.replay.journal import Replay
from mcp_robot.history.report.words import printable
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.planning.local import local_pipeline
from mcp_robot.planning.pipeline import Pipeline
from mcp_robot.runtime.determinism import DeterminismConfig, DeterministicRNG
from mcp_robot.safety.verifier.motion import no_checkpoint
from mcp_robot_bringup.home import Home
from mcp_robot_bringup.recorded_robots import robot_of
from mcp_robot_lerobot.inference import Policies


def _describe(finding: ReplayResult) -> list[str]:
    if finding.verdict in ("same", "skipped"):
        return [f"{finding.subject}: {'the same' if finding.verdict == 'same' else 'not replayed'}, {finding.detail}"]
    causes = " ".join(finding.changes) or "The code, the profile and the platform are as recorded."
    if finding.verdict == "other_release":
        where = f"this one's {finding.tier} works otherwise: " * bool(finding.tier)
        return [f"{finding.subject}: from another release; {where}{finding.detail}", f"  {causes}"]
    text = f"{finding.subject}: DIFFERS first in the {finding.tier}: {finding.detail}"
    return [text] if finding.tier == "journal" else [text, f"  {causes}"]


def run(arguments: argparse.Namespace) -> int:
    home, counts, open_policies = Home().path, Counter[str](), ExitStack()

    @cache
    def load(setup: Setup) -> CollisionModel:
        return load_collision_model(robot_of(setup, arguments.robot, arguments.driver))

    def bodies_for(setup: Setup) -> CollisionModel:
        # These fields do not affect the robot's model. They are cleared so that they cause no cache miss.
        return load(setup.but(seed=0, mapper="", profile="", code="", platform=""))

    def with_policies(setup: Setup, plan: Plan) -> Pipeline:
        open_policies.close()
        bodies, rng = bodies_for(setup), DeterministicRNG(DeterminismConfig(seed=setup.seed))
        policies = Policies(robot_of(setup, arguments.robot, arguments.driver), home, rng, no_checkpoint)
        open_policies.callback(policies.close)
        for step in plan.request.steps:
            if step.policy:
                policies.load(step.policy)
        return local_pipeline(bodies, setup.seed, policies.infer)

    with open_policies:
        for finding in Replay(home, bodies_for, with_policies).findings():
            counts[finding.verdict] += 1
            print(*map(printable, _describe(finding)), sep="\n", flush=True)
    others = f", {counts['other_release']} from another release" * bool(counts["other_release"])
    print(f"{counts['same']} the same, {counts['differs']} different, {counts['skipped']} not replayed{others}")
    return 1 if counts["differs"] else 0
