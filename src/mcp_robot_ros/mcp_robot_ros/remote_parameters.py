"""Reads the parameters of another program's node."""

from collections.abc import Callable
from typing import Any

from rcl_interfaces.srv import GetParameters, ListParameters
from rclpy.parameter import parameter_value_to_python

from mcp_robot_ros.clients import call_service
from mcp_robot_ros.lifecycle import ManagedNode


class RemoteParameters:
    """Its clients last from `configure` until clean-up. `owner` is the other node's full name."""

    def __init__(self, node: ManagedNode, owner: str) -> None:
        self._node, self.owner, self._timeout = node, owner, node.settings.response_timeout
        self._list = node.create_client(ListParameters, f"{owner}/list_parameters")
        self._get = node.create_client(GetParameters, f"{owner}/get_parameters")
        node.until_cleanup(lambda: [node.destroy_client(client) for client in (self._list, self._get)])

    @property
    def is_there(self) -> bool:
        return bool(self._list.service_is_ready())

    @property
    def has_a_namesake(self) -> bool:
        """True if two nodes have the owner's name, in which case either may answer."""
        return bool(self._node.count_services(self._list.srv_name) > 1)

    def _call(self, client: Any, request: Any) -> Any:
        return call_service(client, client.srv_name, request, self._timeout)

    def read(self, is_wanted: Callable[[str], bool]) -> dict[str, Any]:
        """Returns the parameters whose names are wanted, or raises a Refusal.

        It lists the names first, because a node that is asked for one unknown name returns no values at all.
        """
        names = sorted(filter(is_wanted, self._call(self._list, ListParameters.Request()).result.names))
        values = self._call(self._get, GetParameters.Request(names=names)).values
        return dict(zip(names, map(parameter_value_to_python, values), strict=False))
