"""Follows one goal of the orchestrator for a tool call: its progress, questions, cancellation and time-out."""

import asyncio
import time
from contextlib import suppress

from mcp import MCPError
from pydantic import Field

from mcp_robot.contracts.arguments import Text
from mcp_robot.contracts.calls import Decide, Run
from mcp_robot.contracts.execution import Question, RunResult
from mcp_robot.contracts.planning import DEFAULT_SPEED, Request, Subgoal
from mcp_robot.contracts.violations import Refusal
from mcp_robot.stack import endpoints
from mcp_robot.stack.calling import Feedback, ServerLost
from mcp_robot_bridge.results import RunView
from mcp_robot_bridge.tool import Arguments, GroupArguments, Session

DEFAULT_WAIT = 45.0
_PROGRESS_PERIOD = 0.2


class MotionArguments(Arguments):
    dry_run: bool = Field(default=False, description="Certify, but do not move.")
    request_id: Text | None = Field(
        default=None, description="Any text of yours. A retry with the same one does not move twice."
    )
    wait: float = Field(
        default=DEFAULT_WAIT, ge=0.0, le=3600.0, description="Seconds until `running` is returned; the motion goes on."
    )


class PlannedArguments(MotionArguments):
    speed: float = Field(default=DEFAULT_SPEED, ge=1e-6, le=1.0, description="Fraction of the robot's limits.")


async def run_steps(session: Session, arguments: MotionArguments, *steps: Subgoal) -> RunView:
    speed = arguments.speed if isinstance(arguments, PlannedArguments) else DEFAULT_SPEED
    return await follow_run(session, arguments, Run(request=Request(steps=steps, speed=speed), execute=True))


async def run_step(session: Session, arguments: MotionArguments, step: Subgoal) -> RunView:
    group = arguments.key_in(session.node.robot) if isinstance(arguments, GroupArguments) else None
    return await run_steps(session, arguments, step.but(group=group))


async def follow_run(session: Session, arguments: MotionArguments, call: Run) -> RunView:
    return RunView.of(session.node.robot, await await_run(session, arguments, call))


async def _relay(session: Session, question: Question) -> bool:
    """Puts a question to the client's user and passes the answer on. Returns False if the user cannot be asked."""
    if session.ask is None:
        return False
    try:
        approved = await session.ask(question.text)
    except MCPError:
        return False
    # If the question has closed meanwhile, the run's own result says why.
    with suppress(Refusal):
        answer = Decide(question_id=question.id, approved=approved, by=f"the user of {session.client}")
        await session.node.call(endpoints.DECIDE, answer)
    return True


class _Follower:
    def __init__(self, session: Session, call: Run) -> None:
        self._session, self._loop, self._news = session, asyncio.get_running_loop(), asyncio.Event()
        self._feedback: Feedback | None = None
        self._asked: Question | None = None
        self._asking: asyncio.Task[bool] | None = None
        self._reported, self._reported_at = -1.0, 0.0
        self.goal = session.node.begin_run(call, self._wake)
        self.goal.ended.add_done_callback(lambda _: self._wake())

    def _wake(self, feedback: Feedback | None = None) -> None:
        self._feedback = feedback or self._feedback
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._news.set)

    def stop_asking(self) -> None:
        if self._asking:
            self._asking.cancel()
        self._asking = None

    def _is_asking(self, feedback: Feedback | None) -> bool:
        question = feedback.question if feedback else None
        if question != self._asked:
            self.stop_asking()
            self._asked = question
            if question:
                self._asking = asyncio.create_task(_relay(self._session, question))
                self._asking.add_done_callback(lambda _: self._news.set())
        return self._asking is not None

    async def _report(self, feedback: Feedback | None, now: float) -> None:
        if feedback and feedback.elapsed > self._reported and now - self._reported_at >= _PROGRESS_PERIOD:
            self._reported, self._reported_at = feedback.elapsed, now
            await self._session.report_progress(feedback.elapsed, feedback.duration or None, feedback.summary)

    async def result(self, wait: float) -> RunResult:
        began, running = time.monotonic(), RunResult(status="running", id=self.goal.id.hex)
        while (result := self._session.node.result_of(self.goal)) is None:
            now, feedback = time.monotonic(), self._feedback
            if self._is_asking(feedback):
                if self._asking and self._asking.done() and not self._asking.result():
                    return running.but(question=self._asked)
                began = now
            # Until the robot moves, the answer may yet be a refusal, which is worth a short wait.
            elif now - began >= (wait if feedback else max(wait, DEFAULT_WAIT)):
                return running.but(plan_id=feedback.plan_id or None if feedback else None)
            else:
                await self._report(feedback, now)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), _PROGRESS_PERIOD)
            self._news.clear()
        return result


async def await_run(session: Session, arguments: MotionArguments, call: Run) -> RunResult:
    call = call.but(dry_run=arguments.dry_run, request_id=arguments.request_id, owner=session.client)
    call = call.but(arrival=session.receipt.arrival)
    await session.stopper.settled()
    follower = _Follower(session, call)
    session.owns(follower.goal)
    try:
        return await follower.result(arguments.wait)
    except ServerLost as lost:
        # The robot may have moved, so the status must be `failed` and not `rejected`.
        return RunResult(status="failed", id=follower.goal.id.hex, violations=lost.violations)
    except BaseException:
        follower.goal.cancel()
        raise
    finally:
        follower.stop_asking()
