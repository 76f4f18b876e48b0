"""The questions that wait for a person's answer."""

import threading
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager

from mcp_robot.contracts.calls import Decide
from mcp_robot.contracts.execution import Question
from mcp_robot.contracts.violations import refusal


class Questions:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._by_run: dict[str, tuple[Question, Future[Decide]]] = {}
        self._last_answer: Decide | None = None

    @contextmanager
    def opened(self, run_id: str, question: Question) -> Iterator[Future[Decide]]:
        answer: Future[Decide] = Future()
        with self._lock:
            self._by_run[run_id] = question, answer
        try:
            yield answer
        finally:
            with self._lock:
                self._by_run.pop(run_id, None)

    def of(self, run_id: str | None = None) -> Question | None:
        """Returns the open question of that run, or of any run if `run_id` is None."""
        with self._lock:
            return next((entry[0] for run, entry in self._by_run.items() if run_id in (None, run)), None)

    def decide(self, call: Decide) -> None:
        with self._lock:
            run_id = next((run for run, entry in self._by_run.items() if entry[0].id == call.question_id), None)
            if run_id is not None:
                self._last_answer = call
                self._by_run.pop(run_id)[1].set_result(call)
            # The same answer comes twice if the reply to the first was lost.
            elif call != self._last_answer:
                message = f"No question {call.question_id!r} is open. It was answered, withdrawn or left too long."
                raise refusal("unknown_name", message)
