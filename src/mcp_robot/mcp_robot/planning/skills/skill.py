"""What a skill is. The built-in ones and a profile's plug-ins are the same kind of class."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, Literal, get_args

from mcp_robot.contracts.arguments import StrictArguments
from mcp_robot.contracts.planning import Subgoal
from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.group import Group
from mcp_robot.planning import grammar
from mcp_robot.planning.skills.base import Option, PlanningContext

# A plug-in's arguments of these names are looked up in the scene, or slow the motion, as a built-in skill's do.
_SHARED_FIELDS = ("object", "target", "gently")

type Step = Mapping[str, Any]


def numbers(values: Sequence[float]) -> str:
    """Writes them as a label has them, to the millimetre."""
    return f"[{', '.join(f'{round(value, 3) + 0.0:.3f}' for value in values)}]"


def reaching(position: Sequence[float]) -> str:
    return f"move the tool to {numbers(position)}"


class MovingArguments(StrictArguments):
    gently: bool = False


class Skill:
    """Turns one step of a task into poses and grips. Paths, forces and the proof follow, so it cannot weaken the gate.

    A subclass has a `name` and `Arguments`, and either `steps` or `options`.
    """

    name: ClassVar[str]
    # The fields of its step. Their descriptions, and the class's docstring, are shown to the agent.
    Arguments: ClassVar[type[StrictArguments]] = StrictArguments
    # How an instruction asks for it, with arguments in braces: "stack {object} on {target}".
    phrases: ClassVar[tuple[str, ...]] = ()
    # The part without which it is not offered.
    needs: ClassVar[Literal["arm", "gripper", "vehicle"] | None] = "arm"
    # Whether it must first ease a parked arm out, and weigh what is held.
    moves_the_arm: ClassVar[bool] = True
    carries: ClassVar[bool] = True

    def steps(self, arguments: Any, scene: Snapshot) -> Iterable[Step] | None:
        """Returns the steps that do its work, as `submit_task` takes them. `scene` is from before the task."""
        return None

    def options(self, context: PlanningContext, arguments: Any) -> Iterator[Option]:
        """Yields the ways to do it, the best first. The next is tried if one is out of reach or collides."""
        raise NotImplementedError("a skill needs either `steps` or `options`")

    def label(self, arguments: Any) -> str:
        """Says in words what is done, for episodes and datasets. By default that is its first phrase."""
        return self.phrases[0].format(**dict(arguments)) if self.phrases else self.name.replace("_", " ")

    def is_offered(self, group: Group) -> bool:
        return bool(
            {"arm": group.has_arm, "gripper": group.holder, "vehicle": group.robot.vehicle, None: True}[self.needs]
        )

    def require_part(self, group: Group) -> None:
        """Raises a Refusal that names the missing part, unless it is offered."""
        match self.needs:
            case "arm":
                group.require_arm()
            case "gripper":
                group.require_holder()
            case "vehicle":
                group.robot.require_vehicle()

    def patterns(self) -> Sequence[str]:
        """Returns the regular expressions of its phrases, the longest first: a slot could swallow its words."""
        types = {
            name: {field.annotation, *get_args(field.annotation)} for name, field in self.Arguments.model_fields.items()
        }
        numeric = [name for name, kinds in types.items() if kinds & {int, float}]
        return [grammar.pattern_of(text, numeric) for text in sorted(self.phrases, key=lambda text: -len(text.split()))]

    def subgoal(self, arguments: StrictArguments) -> Subgoal:
        """Packs a step for its way through the tiers and into the journal."""
        given = arguments.model_dump(mode="json", exclude={"skill"}, exclude_none=True)
        shared = {name: given.pop(name) for name in _SHARED_FIELDS if name in given}
        return Subgoal(skill=self.name, arguments=json.dumps(given, sort_keys=True), **shared)

    def arguments_of(self, subgoal: Subgoal) -> Any:
        """Unpacks a step again."""
        shared = {name: getattr(subgoal, name) for name in _SHARED_FIELDS if name in self.Arguments.model_fields}
        given = json.loads(subgoal.arguments or "{}") | {
            key: value for key, value in shared.items() if value is not None
        }
        return self.Arguments.model_validate_json(json.dumps(given))


class BuiltInSkill(Skill):
    """Each of its arguments is a field of Subgoal, so its methods take the subgoal itself.

    Its phrases are only shown. What is understood are its `expressions`, and then, once no skill's have matched, its
    `loose_expressions`, which begin with such common verbs as "take" and "move".
    """

    expressions: ClassVar[tuple[str, ...]] = ()
    loose_expressions: ClassVar[tuple[str, ...]] = ()
    # The fields that its subgoal must have.
    required: ClassVar[tuple[str, ...]] = ()
    # Some are reached only through a tool of their own.
    is_a_step: ClassVar[bool] = True
    needs_fingers: ClassVar[bool] = False

    def patterns(self) -> Sequence[str]:
        return self.expressions

    def is_offered(self, group: Group) -> bool:
        return super().is_offered(group) and not (self.needs_fingers and group.suction)

    def require_part(self, group: Group) -> None:
        super().require_part(group)
        if self.needs_fingers:
            group.require_hand()

    def subgoal(self, arguments: StrictArguments) -> Subgoal:
        fields = {name: tuple(value) if isinstance(value, list) else value for name, value in arguments}
        given = {name: value for name, value in fields.items() if value is not None}
        return Subgoal.model_validate(given | {"skill": self.name})

    def arguments_of(self, subgoal: Subgoal) -> Subgoal:
        return subgoal
