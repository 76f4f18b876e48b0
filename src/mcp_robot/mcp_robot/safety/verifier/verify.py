"""Runs every check on a chunk, or on a plan's chunks in turn. This is the entry point of the verifier (tier 5)."""

from collections.abc import Iterable, Sequence

from mcp_robot.contracts.execution import Margin, Verdict
from mcp_robot.contracts.planning import TrajectoryChunk
from mcp_robot.contracts.violations import Refusal, Violation, refusal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.group_view import seen_by
from mcp_robot.model.prediction import after, with_derived_tool_pose
from mcp_robot.safety.verifier.checks import CHECKS
from mcp_robot.safety.verifier.checks.base import Check
from mcp_robot.safety.verifier.command_validation import require_well_formed
from mcp_robot.safety.verifier.motion import Checkpoint, Motion, no_checkpoint
from mcp_robot.safety.verifier.plugin_checks import plugin_checks, run_plugin

# Even the briefest refused motion is checked over this many radians of joint travel, to list all its faults.
_ALWAYS_FOLLOWED = 50.0


def _smallest_per_check(margins: Iterable[Margin]) -> tuple[Margin, ...]:
    smallest: dict[str, Margin] = {}
    for margin in margins:
        known = smallest.get(margin.check)
        if known is None or (margin.value or 0.0) < (known.value or 0.0):
            smallest[margin.check] = margin
    return tuple(smallest.values())


def _is_runaway(motion: Motion) -> bool:
    """Returns whether the joints would travel far beyond what their speed allows, which could take hours to check."""
    return bool(motion.travel.sum() > _ALWAYS_FOLLOWED + motion.group.velocity.sum() * motion.curve.duration)


def _checks_for(kind: str) -> list[Check]:
    """Returns the checks for a kind of chunk, and refuses a kind with none. Only a wait needs none: it is no motion."""
    checks = [check for check in CHECKS if kind in check.kinds]
    if not checks and kind != "wait":
        raise refusal("not_permitted", f"The verifier has no checks for a chunk of the kind {kind!r}.")
    return checks


def verify_chunk(
    bodies: CollisionModel, snapshot: Snapshot, chunk: TrajectoryChunk, checkpoint: Checkpoint = no_checkpoint
) -> Verdict:
    try:
        checks = _checks_for(chunk.action.kind)
        require_well_formed(bodies.robot.group(chunk.action.group), chunk)
        motion = Motion(bodies, snapshot, chunk, checkpoint=checkpoint)
    except Refusal as refused:
        return Verdict(refused_chunk=chunk.chunk_id, violations=refused.violations)
    violations: list[Violation] = []
    margins = []
    added = [check for check in plugin_checks(bodies.robot) if chunk.action.kind in check.kinds]
    for check in (*checks, *added):
        # Only a motion that is refused already can be spared a check.
        if (check.follows_the_path or check in added) and violations and _is_runaway(motion):
            continue
        checkpoint()
        report = run_plugin(check, motion) if check in added else check.run(motion)
        violations += report.violations
        margins += [report.margin] if report.margin else []
    if violations:
        return Verdict(refused_chunk=chunk.chunk_id, violations=tuple(violations))
    return Verdict(margins=tuple(margins))


def verify(
    bodies: CollisionModel,
    snapshot: Snapshot,
    chunks: Sequence[TrajectoryChunk],
    checkpoint: Checkpoint = no_checkpoint,
) -> Verdict:
    """Judges each chunk from the state that those before it should leave, and stops at the first refusal."""
    margins: list[Margin] = []
    for ordinal, chunk in enumerate(chunks):
        if ordinal:
            before = chunks[ordinal - 1]
            snapshot = with_derived_tool_pose(*seen_by(bodies, snapshot, before.action.group))
            snapshot = after(bodies, snapshot, before)
        verdict = verify_chunk(bodies, snapshot, chunk, checkpoint)
        if verdict.violations:
            return verdict
        margins += verdict.margins
    return Verdict(margins=_smallest_per_check(margins))
