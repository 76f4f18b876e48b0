"""The adapter's end of the stop hotline, on which a stop arrives without DDS, the ROS executor or the disk."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from mcp_robot.contracts.calls import Control
from mcp_robot.contracts.execution import Status
from mcp_robot.safety.authority.hotline import Listener
from mcp_robot.safety.authority.stop_calls import StopKind, let_bridges_catch_up
from mcp_robot.stack.component import Host

type Handler = Callable[[Control], Status]


def listen_for_stops(host: Host, handlers: Mapping[StopKind, Callable[[Control], object]]) -> Listener:
    """Starts the listener. It works in every lifecycle state, so an emergency stop is latched even during start-up."""

    def answer(message: Any) -> dict[str, str]:
        try:
            handlers[message["kind"]](Control.model_validate(message["call"]))
        except Exception as error:
            return host.settings.identity | {"problem": str(host.refusal_for(error))}
        return host.settings.identity

    return Listener("adapter", Path(host.settings.home), answer)


def with_bridges_caught_up(host: Host, handler: Handler) -> Handler:
    """Wraps a service so that the bridges catch up before it replies, as any client may then ask for a motion."""

    def serve(call: Control) -> Status:
        status = handler(call)
        let_bridges_catch_up(Path(host.settings.home))
        return status

    return serve
