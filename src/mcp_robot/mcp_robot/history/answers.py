"""Records a digest of each tier's answer, so that a replay can name the first tier that differs."""

import hashlib
from collections.abc import Callable
from dataclasses import replace

from mcp_robot.contracts.base import Contract
from mcp_robot.contracts.execution import Verdict
from mcp_robot.contracts.violations import Refusal
from mcp_robot.history.provenance import Answer
from mcp_robot.planning.pipeline import Pipeline


def _text(answer: Contract) -> str:
    # The last bits of a verdict's figures depend on the CPU, and decide no command.
    if isinstance(answer, Verdict):
        return " ".join([answer.refused_chunk or "", *(violation.code for violation in answer.violations)])
    return answer.model_dump_json(exclude_defaults=True)


def noting(pipeline: Pipeline, answers: list[Answer]) -> Pipeline:
    """Returns a pipeline that appends the digest of each tier's answer to `answers`. A refusal's digest is empty."""

    def noted[Call, Result: Contract](tier: str, compute: Callable[[Call], Result]) -> Callable[[Call], Result]:
        def ask(call: Call) -> Result:
            try:
                answer = compute(call)
            except Refusal:
                answers.append(Answer(tier=tier, digest=""))
                raise
            answers.append(Answer(tier=tier, digest=hashlib.sha256(_text(answer).encode()).hexdigest()[:32]))
            return answer

        return ask

    return replace(
        pipeline,
        decompose=noted("decomposer", pipeline.decompose),
        plan_actions=noted("planner", pipeline.plan_actions),
        encode=noted("encoder", pipeline.encode),
        map_motion=noted("mapper", pipeline.map_motion),
        verify=noted("verifier", pipeline.verify),
    )
