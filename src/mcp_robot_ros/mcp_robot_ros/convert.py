"""One converter between every contract and the ROS message with the same fields.

`T | None` is the bounded sequence `T[<=1]`, a tuple is an array, and a nested contract is the
message of the same name.
"""

import array
from collections.abc import Callable
from functools import cache
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import mcp_robot_interfaces.action
import mcp_robot_interfaces.msg
import mcp_robot_interfaces.srv

from mcp_robot.contracts.base import Contract
from mcp_robot.contracts.violations import refusal
from mcp_robot.stack.calling import Feedback
from mcp_robot.stack.endpoints import Action, Service

type _Convert = Callable[[Any], Any]


def message_type(contract: type[Contract]) -> Any:
    return getattr(mcp_robot_interfaces.msg, contract.__name__)


def ros_type_of(endpoint: Service[Any, Any] | Action[Any, Any]) -> Any:
    kinds = mcp_robot_interfaces.srv if isinstance(endpoint, Service) else mcp_robot_interfaces.action
    return getattr(kinds, endpoint.call.__name__)


def _wire_text(text: str) -> str:
    # The C layer would cut the text off at a NUL, and so change its meaning in silence.
    if "\0" in text or text.encode(errors="replace").decode() != text:
        raise refusal("malformed", f"Text may hold no NUL and no unpaired surrogate: {text[:80]!r}")
    return text


def _converters(annotation: Any) -> tuple[_Convert, _Convert]:
    """Returns two functions for a field of this type: one to its ROS value, and one from that to plain data."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return _converters(arguments[0])
    if origin in (Union, UnionType):
        out, back = _converters(next(argument for argument in arguments if argument is not NoneType))
        return (
            lambda value: [] if value is None else [out(value)],
            lambda values: back(values[0]) if len(values) else None,
        )
    if origin is tuple:
        out, back = _converters(arguments[0])
        if out is float:
            return lambda values: array.array("d", values), lambda values: tuple(values.tolist())
        return lambda values: [out(value) for value in values], lambda values: tuple(map(back, values))
    if isinstance(annotation, type) and issubclass(annotation, Contract):
        return to_message, lambda message: _to_data(message, annotation)
    if annotation is bytes:
        return lambda data: array.array("B", data), bytes
    if annotation in (float, int, bool):
        return annotation, annotation
    return _wire_text, str


@cache
def _fields(contract: type[Contract]) -> dict[str, tuple[_Convert, _Convert]]:
    return {name: _converters(field.annotation) for name, field in contract.model_fields.items()}


def _to_data(message: Any, contract: type[Contract]) -> dict[str, Any]:
    return {name: back(getattr(message, name)) for name, (_, back) in _fields(contract).items()}


def to_message(value: Contract, ros_type: Any = None) -> Any:
    """Converts a contract to its message. Give `ros_type` for a request or a goal, which has no message of its own."""
    fields = {name: out(getattr(value, name)) for name, (out, _) in _fields(type(value)).items()}
    return (ros_type or message_type(type(value)))(**fields)


def from_message[T: Contract](message: Any, contract: type[T]) -> T:
    return contract.model_validate(_to_data(message, contract))


def to_feedback_message(feedback: Feedback, ros_type: Any) -> Any:
    """An action's message has only those fields of `Feedback` that the action uses."""
    fields = _fields(Feedback)
    return ros_type(
        **{name: fields[name][0](getattr(feedback, name)) for name in ros_type.get_fields_and_field_types()}
    )


def from_feedback_message(message: Any) -> Feedback:
    fields, names = _fields(Feedback), message.get_fields_and_field_types()
    return Feedback.model_validate({name: fields[name][1](getattr(message, name)) for name in names})
