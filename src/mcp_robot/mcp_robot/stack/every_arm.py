"""Does something to every arm, so that one which fails does not keep the others from being made safe."""

from collections.abc import Callable, Iterable

from mcp_robot.contracts.violations import Refusal, Violation


def attempt_each[T, R](action: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Returns the action's result for each item. If any is refused, it raises all the causes after the last item."""
    results, causes = list[R](), list[Violation]()
    for item in items:
        try:
            results.append(action(item))
        except Refusal as refused:
            causes += [violation for violation in refused.violations if violation not in causes]
    if causes:
        raise Refusal(causes)
    return results
