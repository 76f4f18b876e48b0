"""Defines a tool, and converts its arguments and results to and from MCP."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, get_type_hints

import mcp_types
from pydantic import BaseModel, ConfigDict, Field, GetCoreSchemaHandler, GetJsonSchemaHandler, ValidationError
from pydantic_core import CoreSchema, core_schema

from mcp_robot.contracts.arguments import StrictArguments, Text
from mcp_robot.contracts.limits import require_at_most, require_bounded
from mcp_robot.contracts.violations import Refusal, Violation, describe_errors, refusal
from mcp_robot.description.spellings import as_meant
from mcp_robot.errors import did_you_mean
from mcp_robot.model.robot import RobotModel
from mcp_robot.safety.authority.stop_calls import StopKind
from mcp_robot.stack.calling import Goal
from mcp_robot_bridge.bridge import Bridge
from mcp_robot_bridge.intake import Receipt
from mcp_robot_bridge.schemas import Schema, or_a_rejection, schema_of, with_limits, without
from mcp_robot_bridge.shared_waits import SharedWaits
from mcp_robot_bridge.stopper import Rest, Stopper
from mcp_robot_lerobot.workbench import Workbench

PathText = Annotated[str, Field(min_length=1, max_length=4096, pattern=r"^[^\x00]+$")]

Effect = Literal["reads", "adds", "edits", "moves", "stops"]
_MOST_ERRORS = 20
_ADDED_BY_CLIENTS = ("toolCallId",)


@dataclass(frozen=True)
class AtMost:
    """A limit on the length of a text, list or object. The schema states it, and more than it is `too_large`."""

    what: str
    limit: int
    unit: str

    def _check(self, value: Any) -> Any:
        if isinstance(value, str | list | dict):
            size = len(value.encode(errors="replace")) if isinstance(value, str) else len(value)
            require_at_most(self.what, size, self.limit, self.unit)
        return value

    def __get_pydantic_core_schema__(self, source: Any, handler: GetCoreSchemaHandler) -> CoreSchema:
        return core_schema.no_info_before_validator_function(self._check, handler(source))

    def __get_pydantic_json_schema__(self, core: CoreSchema, handler: GetJsonSchemaHandler) -> Schema:
        schema = handler(core)
        # Strict clients take no keyword for the size of an object.
        keyword = {"string": "maxLength", "array": "maxItems"}.get(schema["type"])
        return schema | {keyword: self.limit} if keyword else schema


class Arguments(StrictArguments):
    takes_null: ClassVar[bool] = False

    @classmethod
    def for_robot(cls, robot: RobotModel) -> type["Arguments"]:
        """Returns the arguments that the tool takes on this robot, which its plug-ins may add to."""
        return cls

    @classmethod
    def tailor(cls, schema: Schema, robot: RobotModel) -> Schema:
        """Returns the schema that a client is shown. Subclasses remove what this robot could only refuse."""
        return schema


class GroupArguments(Arguments):
    """Of a tool for an arm or a hand. A robot with one group takes `group` too, but its clients are not shown it."""

    group: Text | None = Field(default=None, description="Which arm. It is needed only where several could be meant.")

    def key_in(self, robot: RobotModel) -> str | None:
        """Returns the group as commands name it. None leaves the choice to the decomposer."""
        return None if self.group is None else robot.group(self.group).key


def group_property(robot: RobotModel) -> Schema:
    """Returns the `group` of a schema's properties, or nothing if there is no choice."""
    return {"group": {"type": "string", "enum": list(robot.groups)}} if len(robot.groups) > 1 else {}


class Result(BaseModel):
    model_config = ConfigDict(frozen=True)
    # If True, the JSON keeps its nulls and is not rounded.
    verbatim: ClassVar[bool] = False
    # A result with a picture sets this to False, because several clients pass nothing but the structured content to the
    # model when there is any.
    structured: ClassVar[bool] = True
    # These fields, at any depth, are filled only for a robot with several groups.
    of_several_groups: ClassVar[tuple[str, ...]] = ("group", "groups", "held_by")

    def images(self) -> list[mcp_types.ImageContent]:
        return []


def _of_a_robot[T](part: T | None) -> T:
    if part is None:
        raise refusal("unavailable", "This server has no robot. Start it with --toolsets robot,lerobot.")
    return part


@dataclass(frozen=True)
class Session:
    """One call's view of the stack and of its client."""

    bridge: Bridge | None
    lerobot: Workbench
    client: str
    report_progress: Callable[[float, float | None, str | None], Awaitable[None]]
    # This ties a run to the client, so that the run stops if the client leaves.
    owns: Callable[[Goal], None]
    receipt: Receipt
    bridge_stopper: Stopper | None
    bridge_waits: SharedWaits | None
    # This gets a yes or a no from the client's user. It is None if the user cannot be asked.
    ask: Callable[[str], Awaitable[bool]] | None = None

    @property
    def node(self) -> Bridge:
        return _of_a_robot(self.bridge)

    @property
    def stopper(self) -> Stopper:
        return _of_a_robot(self.bridge_stopper)

    @property
    def waits(self) -> SharedWaits:
        return _of_a_robot(self.bridge_waits)

    async def stop(self, kind: StopKind, reason: object = None) -> Rest:
        """Stops the robot and waits for the result. A stop tool's own stop already began when its request was read."""
        return await asyncio.wrap_future(self.receipt.stop or self.stopper.begin(kind, self.receipt.arrival, reason))


def _nulls(value: Any, place: str = "") -> list[str]:
    if isinstance(value, dict | list):
        entries = value.items() if isinstance(value, dict) else enumerate(value)
        return [found for key, entry in entries for found in _nulls(entry, f"{place}.{key}".lstrip("."))]
    return [place] if value is None else []


@dataclass(frozen=True)
class Tool:
    name: str
    title: str
    description: str
    effect: Effect
    arguments: type[Arguments]
    result: type[Result]
    handler: Callable[[Session, Any], Awaitable[Result]]
    fits: Callable[[RobotModel], bool]
    reaches_the_hub: bool
    robot: RobotModel | None = None

    def for_robot(self, robot: RobotModel) -> "Tool":
        return replace(self, robot=robot, arguments=self.arguments.for_robot(robot))

    @property
    def is_lerobots(self) -> bool:
        return self.name.startswith("lerobot_")

    def _tailored(self, robot: RobotModel, arguments: Schema, result: Schema) -> tuple[Schema, Schema]:
        """Returns the two schemas without what this robot has no use for."""
        arguments = self.arguments.tailor(without("group", arguments), robot)
        if issubclass(self.arguments, GroupArguments):
            arguments["properties"] |= group_property(robot)
        unfilled = () if len(robot.groups) > 1 else self.result.of_several_groups
        for field in unfilled if robot.vehicle else (*unfilled, "vehicle"):
            result = without(field, result)
        return arguments, result

    def listing(self) -> mcp_types.Tool:
        annotations = mcp_types.ToolAnnotations(
            read_only_hint=self.effect == "reads",
            destructive_hint=self.effect in ("moves", "edits"),
            idempotent_hint=self.effect in ("reads", "stops"),
            open_world_hint=self.is_lerobots or self.reaches_the_hub,
        )
        arguments, result = schema_of(self.arguments), schema_of(self.result, self.result.verbatim)
        if self.effect != "stops":
            arguments = with_limits(arguments)
        if self.robot:
            arguments, result = self._tailored(self.robot, arguments, result)
        return mcp_types.Tool(
            name=self.name,
            title=self.title,
            description=self.description,
            input_schema=arguments,
            output_schema=or_a_rejection(result) if self.result.structured else None,
            annotations=annotations,
        )

    @cached_property
    def _schema(self) -> Schema:
        return schema_of(self.arguments)

    def parse(self, given: dict[str, Any]) -> Arguments:
        known = list(self.arguments.model_fields)
        if self.effect == "stops":
            # No argument may keep a stop from acting.
            return self.arguments.model_construct(**{name: given[name] for name in known if name in given})
        require_bounded(given)
        given = {name: value for name, value in given.items() if name not in _ADDED_BY_CLIENTS}
        require_bounded(given := as_meant(given, self._schema, drops_nulls=True))
        # Most clients send NaN and infinity as null, which must not be taken for "use the default".
        nulls = [] if self.arguments.takes_null else _nulls(given)
        messages = [f"{place} is null or not a finite number; give a value or leave it out." for place in nulls]
        shown = [name for name in known if name != "group" or (self.robot and group_property(self.robot))]
        for name in given.keys() - set(known):
            guess = did_you_mean(name, shown)
            messages.append(f"{self.name} has no argument {name!r}.{guess} It takes: {', '.join(shown) or 'none'}.")
        if not messages:
            try:
                return self.arguments.model_validate(given)
            except ValidationError as error:
                messages = describe_errors(error)
        raise Refusal(Violation(code="malformed", message=message) for message in sorted(messages)[:_MOST_ERRORS])


def has_an_arm(robot: RobotModel) -> bool:
    return bool(robot.arms)


def tool(
    title: str, effect: Effect, fits: Callable[[RobotModel], bool] = lambda _: True, reaches_the_hub: bool = False
) -> Callable[[Callable[[Session, Any], Awaitable[Result]]], Tool]:
    """Returns a decorator that makes a handler into a tool.

    The handler's name, docstring and annotations become the tool's name, description and schemas.
    """

    def declare(handler: Callable[[Session, Any], Awaitable[Result]]) -> Tool:
        _, arguments, result = get_type_hints(handler).values()
        description = " ".join((inspect.getdoc(handler) or "").split())
        return Tool(handler.__name__, title, description, effect, arguments, result, handler, fits, reaches_the_hub)

    return declare
