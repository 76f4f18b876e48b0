"""Finds where a plan, made again from its recorded inputs, first differs from the journal's."""

import math
from dataclasses import replace
from itertools import zip_longest

from mcp_robot.contracts.execution import Margin, Plan
from mcp_robot.contracts.violations import Refusal
from mcp_robot.history.answers import noting
from mcp_robot.history.provenance import Answer, Provenance
from mcp_robot.planning.pipeline import Pipeline
from mcp_robot.runtime.determinism import FrozenClock
from mcp_robot.runtime.ids import command_digest, take_snapshot

# A Difference is the name of a tier, and a description of what differs.
type Difference = tuple[str, str]

# The verifier's figures go through BLAS, and decide no command.
_MARGIN_TOLERANCE = 1e-9


def _same_margin(ours: Margin | None, theirs: Margin | None) -> bool:
    if ours is None or theirs is None or ours.check != theirs.check:
        return False
    return math.isclose(ours.value or 0.0, theirs.value or 0.0, rel_tol=_MARGIN_TOLERANCE, abs_tol=_MARGIN_TOLERANCE)


def _in_the_plan(again: Plan, plan: Plan) -> Difference | None:
    if again.subgoals != plan.subgoals:
        return "decomposer", "the subgoals are not the journal's"
    if len(again.chunks) != len(plan.chunks):
        return "encoder", f"there are {len(again.chunks)} chunks, and the journal has {len(plan.chunks)}"
    for tier, part, names in (("encoder", "action", {"action"}), ("mapper", "motion", None)):
        for ordinal, (ours, theirs) in enumerate(zip(again.chunks, plan.chunks, strict=True)):
            if ours.model_dump_json(include=names) != theirs.model_dump_json(include=names):
                return tier, f"the {part} of chunk {ordinal} ({ours.action.summary}) is not the journal's"
    if again.command_digest != plan.command_digest:
        return "mapper", f"the commands' digest is {again.command_digest}, and the journal has {plan.command_digest}"
    if not all(_same_margin(*pair) for pair in zip_longest(again.margins, plan.margins)):
        return "verifier", "the margins are not the journal's"
    return None


def _from_another_release(pipeline: Pipeline, plan: Plan) -> Difference | None:
    """Compares a plan of another release, whose ids and digests may be computed differently, by its content alone.

    Its old id seeds the search.
    """
    if command_digest(plan.chunks) != plan.command_digest:
        return "journal", "it is damaged: its commands are not those that its digest names"
    map_motion = pipeline.map_motion
    seeded = replace(pipeline, map_motion=lambda call: map_motion(call.but(plan_id=plan.plan_id)))
    try:
        again = seeded.plan(plan.request, plan.snapshot)
    except Refusal as refused:
        return "", f"the request is now refused: {refused}"
    return None if again.command_digest == plan.command_digest else _in_the_plan(again, plan)


def first_difference(pipeline: Pipeline, plan: Plan, made_with: Provenance) -> Difference | None:
    if not made_with.setup.is_of_this_release:
        return _from_another_release(pipeline, plan)
    # With the recorded digest, a change to the profile alters neither the id nor the random numbers by itself.
    pipeline, snapshot = replace(pipeline, robot_digest=made_with.setup.profile), plan.snapshot
    clock = FrozenClock(snapshot.stamp_ns)
    if take_snapshot(snapshot.robot, snapshot.objects, clock, snapshot.clutter, snapshot.others) != snapshot:
        return "world", "the recorded state is not the one that its id names"
    if pipeline.id_of(plan.request, snapshot) != plan.plan_id:
        return "orchestrator", "the recorded request and seed are not those that the plan's id names"
    answers: list[Answer] = []
    again, refusal = None, ""
    try:
        again = noting(pipeline, answers).plan(plan.request, snapshot)
    except Refusal as refused:
        refusal = f", and the request is now refused: {refused}"
    for ours, theirs in zip_longest(answers, made_with.answers):
        if ours != theirs:
            return (ours or theirs).tier, f"it answers otherwise{refusal}"
    return _in_the_plan(again, plan) if again else ("verifier", f"it answers as it did{refusal}")
