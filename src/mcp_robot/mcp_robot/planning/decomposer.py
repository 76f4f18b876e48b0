"""Tier 1: turns an instruction, or structured steps, into subgoals that use the names in the scene.

Every word must be accounted for. Open-ended language is the client's job.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial

from pydantic import ValidationError

from mcp_robot.contracts.limits import MAX_INSTRUCTION_BYTES, MAX_SECONDS, MAX_STEPS, require_at_most
from mcp_robot.contracts.planning import Relation, Request, Subgoal, Subgoals
from mcp_robot.contracts.violations import Refusal, malformed, refusal, unknown_name
from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.group import Group
from mcp_robot.model.robot import RobotModel
from mcp_robot.model.vehicles.map_frame import in_map
from mcp_robot.planning import grammar
from mcp_robot.planning.group_choice import group_for
from mcp_robot.planning.parking import is_parked, parking_for
from mcp_robot.planning.skill_registry import BUILT_IN, asking, every_skill, find_skill, phrases_of, subgoals_of
from mcp_robot.planning.skills.empty import left_in
from mcp_robot.planning.skills.skill import BuiltInSkill, Skill

_DEEPEST_NESTING = 8
# This joins the words of a name that would otherwise be read as grammar, as in "salt and pepper".
_GLUE = "_"
_LONGEST_UNKNOWN_NAME = 4
_AT_AN_OBJECT = ("pick", "place", "pour", "push", "move_above")


def _way_to(robot: RobotModel, snapshot: Snapshot, step: Subgoal, is_next: bool) -> tuple[Subgoal, ...]:
    """Returns the steps that take a base to where its arm can do that step, or none if it need not drive."""
    if robot.base is None or (park := parking_for(step)) is None:
        return ()
    target = next((item for item in in_map(snapshot) if item.name == park.target), None)
    # A pick that will be refused anyway, or of what is in the hand, is not worth a drive.
    # By the time of a later step, the hand may be free.
    is_pointless = step.skill == "pick" and bool((is_next and snapshot.robot.held) or not (target and target.graspable))
    if is_pointless or is_parked(robot.group(step.group), snapshot, park, target):
        return ()
    return Subgoal(skill="stow", gently=step.gently), park


def first_stage(robot: RobotModel, request: Request, snapshot: Snapshot) -> Subgoals:
    """Returns what can be planned now, and what must wait for the state that that leaves.

    A base arrives too roughly for its arm to handle anything by a plan from before.
    """
    subgoals, has_driven = decompose(robot, request, snapshot), False
    for index, step in enumerate(subgoals):
        way = _way_to(robot, snapshot, step, is_next=not index)
        if index and (way or step.skill == "empty" or (has_driven and step.skill in _AT_AN_OBJECT)):
            return Subgoals(subgoals=subgoals[:index], later=subgoals[index:])
        if way:
            return Subgoals(subgoals=way, later=subgoals)
        if step.skill == "empty":
            return Subgoals(subgoals=(step,), later=subgoals[0 if left_in(snapshot, step.object or "") else 1 :])
        has_driven |= step.skill == "navigate_to"
    return Subgoals(subgoals=subgoals)


def decompose(robot: RobotModel, request: Request, snapshot: Snapshot) -> tuple[Subgoal, ...]:
    if (request.instruction is None) == (not request.steps):
        raise refusal("malformed", "Give either an instruction or steps.")
    default = None if request.group is None else robot.group(request.group)
    steps = request.steps
    if request.instruction is not None:
        steps = _Reader(robot, snapshot, default).read(request.instruction)
    require_at_most("The task", len(steps), MAX_STEPS, "steps")
    steps = tuple(step.but(group=request.group) if step.group is None else step for step in steps)
    subgoals: list[Subgoal] = []
    held = {robot.group(state.group): state.held for state in snapshot.states}
    handled_gently = dict.fromkeys(held, False)
    for count, (group, step) in enumerate(_expanded(robot, snapshot, steps, held), 1):
        require_at_most("The task", count, MAX_STEPS, "steps")
        if step.skill in ("place", "pour"):
            step = step.but(object=step.object or held[group])
            if step.object is None:
                raise refusal(
                    "ambiguous", f"The gripper will hold nothing by then, so name the object to {step.skill}."
                )
            if step.object != held[group]:
                subgoals.append(Subgoal(skill="pick", object=step.object, gently=step.gently, group=step.group))
            elif handled_gently[group]:
                step = step.but(gently=True)
        if step.skill == "open" and step.object not in (None, held[group]):
            raise refusal("ambiguous", f"The gripper will not be holding {step.object}, so it cannot release it.")
        if step.skill in ("pick", "pour", "place", "open"):
            keeps = step.skill in ("pick", "pour")
            held[group], handled_gently[group] = (step.object, step.gently) if keeps else (None, False)
        subgoals.append(step)
    if not subgoals:
        raise refusal("unavailable", f"{' and '.join(step.skill for step in steps)} found nothing to do.")
    return tuple(subgoals)


def _parts(robot: RobotModel, skill: Skill, step: Subgoal, snapshot: Snapshot) -> list[Subgoal] | None:
    """Returns the steps that a skill is made of, or None if it has options of its own."""
    if (parts := skill.steps(skill.arguments_of(step), snapshot)) is None:
        if type(skill).options is Skill.options:
            raise TypeError("`steps` must return or yield the steps, but it returned None")
        return None
    try:
        return subgoals_of(robot, parts)
    except Refusal as refused:
        blamed = f"In the steps of the operator's skill {skill.name}: "
        raise Refusal(v.but(message=blamed * (v.code == "malformed") + v.message) for v in refused.violations) from None


def _expanded(
    robot: RobotModel, snapshot: Snapshot, steps: Iterable[Subgoal], held: Mapping[Group, str | None], depth: int = 0
) -> Iterator[tuple[Group, Subgoal]]:
    """Checks each step and settles its group, and replaces that of a skill which is made of others by theirs.

    The caller keeps `held` up to date with the steps that it has been given.
    """
    require_at_most("A skill", depth, _DEEPEST_NESTING, "levels of skills within skills")
    for given in steps:
        group = group_for(robot, given, held)
        step = _as_a_travel(group, _as_spelt(group, given)).but(group=group.key)
        skill = find_skill(group, step.skill)
        _require_complete(group, snapshot, step)
        if (inner := asking(skill, partial(_parts, robot, skill, step, snapshot.seen_by(group.key)))) is None:
            yield group, step
        else:
            inherited = step.group if skill.needs else given.group
            slowed = (part.but(gently=part.gently or step.gently, group=part.group or inherited) for part in inner)
            yield from _expanded(robot, snapshot, slowed, held, depth + 1)


def _as_spelt(group: Group, step: Subgoal) -> Subgoal:
    """Corrects the case of a named target, which an SRDF may spell differently, if only one target matches."""
    alike = [name for name in group.named_targets if name.lower() == (step.target or "").lower()]
    return step.but(target=alike[0]) if step.skill == "go_to" and len(alike) == 1 else step


def _as_a_travel(group: Group, step: Subgoal) -> Subgoal:
    """Turns a `go_to` into the vehicle's travel skill, if it goes to a point or to no named target of the arm."""
    if step.skill == "go_to" and (step.position or (group.robot.vehicle and step.target not in group.named_targets)):
        return step.but(skill=group.robot.require_vehicle().skills[0])
    return step


def _require_complete(group: Group, snapshot: Snapshot, step: Subgoal) -> None:
    for field in BUILT_IN[step.skill].required if step.skill in BUILT_IN else ():
        if getattr(step, field) in (None, ()):
            raise refusal("malformed", f"The skill {step.skill} needs {field}.")
    if step.skill in ("navigate_to", "fly_to") and (step.target is None) == (not step.position):
        raise refusal("malformed", f"The skill {step.skill} needs either a position or a target.")
    is_level = step.skill == "navigate_to" or (step.skill in ("fly_to", "place") and len(step.position) == 2)
    lengths = {
        "position": 2 if is_level else 3,
        "orientation": 4,
        "direction": 2,
        "approach": 3,
        "joint_positions": len(step.joint_names),
    }
    for field, length in lengths.items():
        if len(values := getattr(step, field)) != length and (values or field == "joint_positions"):
            raise refusal("malformed", f"{field} takes {length} numbers, not {len(values)}.")
    if step.skill == "place" and (step.relation is None) != (step.target is None):
        raise refusal("malformed", "To place, give a relation and a target, or neither.")
    if step.skill == "place" and step.orientation and (step.upright or step.yaw is not None):
        raise refusal("malformed", "To place, give either an orientation, or yaw and upright.")
    if step.grasp and step.approach:
        raise refusal("malformed", "To pick, give either a grasp or an approach.")
    require_at_most("The wait", step.seconds or 0.0, MAX_SECONDS, "s")
    if step.object is not None:
        snapshot.find(step.object)
    if step.skill == "go_to" and step.target not in group.named_targets:
        raise unknown_name("named target", step.target or "", group.named_targets)
    if step.skill != "go_to" and step.target is not None:
        snapshot.find(step.target)


class _Reader:
    def __init__(self, robot: RobotModel, snapshot: Snapshot, group: Group | None) -> None:
        """`group` is the one that the instruction is for, if the request names any."""
        groups = [group] if group else list(robot.groups.values())
        held = [state.held for state in snapshot.states if state.held and robot.group(state.group) in groups]
        self._objects = [item.name for item in snapshot.objects]
        self._targets = list(dict.fromkeys(name for each in groups for name in each.named_targets))
        self._keys = {name: grammar.name_key(grammar.tokens(name)) for name in (*self._objects, *self._targets)}
        self._it, self._phrases = held[0] if len(held) == 1 else None, phrases_of(robot)
        added = [skill for skill in every_skill(robot).values() if not isinstance(skill, BuiltInSkill)]
        # The first match wins, so the more specific patterns come first.
        self._patterns = [(skill, pattern) for skill in (*added, *BUILT_IN.values()) for pattern in skill.patterns()]
        self._patterns += [(skill, pattern) for skill in BUILT_IN.values() for pattern in skill.loose_expressions]
        self._destinations = [*self._targets, *(self._objects if robot.vehicle else ())]

    def read(self, instruction: str) -> tuple[Subgoal, ...]:
        require_at_most("The instruction", len(instruction.encode(errors="replace")), MAX_INSTRUCTION_BYTES, "bytes")
        words = self._glue_names(grammar.without_commas_in_points(grammar.tokens(instruction)))
        if negation := next((word for word in words if word in grammar.NEGATIONS or word.endswith("n't")), None):
            raise self._not_understood(f"The instruction is negated by {negation!r}; say only what to do.")
        subgoals: list[Subgoal] = []
        gently = False
        for clause in self._clauses(words):
            gently = gently or any(word in grammar.GENTLY for word in clause)
            if text := " ".join(word for word in clause if word not in grammar.GENTLY):
                subgoals.append(self._subgoal(text).but(gently=gently))
                gently = False
            elif subgoals:
                # A "gently" that stands alone between two clauses could belong to either, so both are slowed.
                subgoals[-1] = subgoals[-1].but(gently=True)
        if not subgoals:
            raise self._not_understood("The instruction asks for nothing.")
        return tuple(subgoals)

    def _glue_names(self, words: list[str]) -> list[str]:
        reserved = grammar.CONNECTIVES | grammar.NEGATIONS | grammar.GENTLY | grammar.COURTESIES | grammar.PLACING_WORDS
        text = f" {' '.join(words)} "
        for key in sorted(self._keys.values(), key=len, reverse=True):
            if " " in key and reserved.intersection(key.split()):
                text = text.replace(f" {key} ", f" {key.replace(' ', _GLUE)} ")
        return text.split()

    @staticmethod
    def _clauses(words: list[str]) -> list[list[str]]:
        if words[:2] in (["can", "you"], ["could", "you"]):
            words = words[2:]
        clauses: list[list[str]] = [[]]
        for word in words:
            if word in grammar.CONNECTIVES:
                clauses.append([])
            elif word not in grammar.COURTESIES:
                clauses[-1].append(word)
        return [clause for clause in clauses if clause]

    def _subgoal(self, clause: str) -> Subgoal:
        for skill, pattern in self._patterns:
            if match := re.fullmatch(pattern, clause):
                if isinstance(skill, BuiltInSkill):
                    return self._fill(skill.name, match, clause)
                return self._fill_a_plugins(skill, match, clause)
        raise self._not_understood(f"{clause!r} is not understood.")

    def _fill_a_plugins(self, skill: Skill, match: re.Match[str], clause: str) -> Subgoal:
        slots = match.groupdict()
        for slot in (slot for slot in ("object", "target") if slot in slots):
            slots[slot] = self._name(slots[slot], "object", self._objects, clause)
        try:
            subgoal = skill.subgoal(skill.Arguments.model_validate(slots, strict=False))
        except ValidationError as error:
            raise malformed(error) from None
        self._it = subgoal.object or self._it
        return subgoal

    def _fill(self, skill: str, match: re.Match[str], clause: str) -> Subgoal:
        slots = {name: text for name, text in match.groupdict().items() if text}
        fields: dict[str, object] = {}
        if "carried" in slots:
            fields["object"] = self._name("it", "object", self._objects, clause)
        if "object" in slots:
            fields["object"] = self._name(slots["object"], "object", self._objects, clause)
        if "target" in slots:
            kind, names = ("named target", self._destinations) if skill == "go_to" else ("object", self._objects)
            fields["target"] = self._name(slots["target"], kind, names, clause)
        if "relation" in slots:
            relations: dict[str, Relation] = {"in": "in", "on": "on"}
            fields["relation"] = relations.get(slots["relation"][:2], "next_to")
        if "upright" in slots:
            fields["upright"] = True
        if "direction" in slots:
            fields["direction"] = grammar.DIRECTIONS[slots["direction"]]
        if "force" in slots:
            fields["force"] = float(slots["force"])
        if "length" in slots:
            length = float(slots["length"]) * grammar.METRES[slots.get("length_unit", "m")]
            fields["altitude" if skill == "takeoff" else "distance"] = length
        if "point" in slots:
            fields["position"] = tuple(map(float, slots["point"].split()))
        if "seconds" in slots:
            count = grammar.NUMBER_WORDS.get(slots["seconds"])
            unit = {"ms": 0.001, "mil": 0.001, "min": 60.0}.get(slots["time_unit"][:3], 1.0)
            fields["seconds"] = (float(slots["seconds"]) if count is None else count) * unit
        try:
            subgoal = Subgoal.model_validate({"skill": skill, **fields})
        except ValidationError as error:
            raise malformed(error) from None
        if subgoal.object or (skill == "move_above" and self._it is None):
            self._it = subgoal.object or subgoal.target
        return subgoal

    def _name(self, text: str, kind: str, names: Iterable[str], clause: str) -> str:
        if text == "it" and kind == "object":
            if self._it is None:
                message = (
                    f"'it' in {clause!r} refers to nothing, as this hand holds nothing and nothing was named before it."
                )
                raise refusal("ambiguous", f"{message} Objects: {', '.join(names)}.")
            return self._it
        words = text.split()
        key = grammar.name_key(words[1:] if words[0] in grammar.ARTICLES else words)
        keys = {name: self._keys[name] for name in names}
        exact = [name for name in keys if keys[name] in (key, grammar.name_key(words))]
        # "cube" will do for "red_cube" or "cube_2", as long as there is only one.
        matches = exact or [name for name in keys if re.fullmatch(rf"(.+ )?{re.escape(key)}( \d+)?", keys[name])]
        if len(matches) > 1:
            raise refusal("ambiguous", f"{key!r} could be any of: {', '.join(matches)}.")
        if matches:
            return matches[0]
        leftover = any(f" {known} " in f" {key}" for known in self._keys.values())
        if leftover or not key or grammar.PLACING_WORDS.intersection(words) or len(words) > _LONGEST_UNKNOWN_NAME:
            raise self._not_understood(f"{text!r} in {clause!r} is not understood.")
        raise unknown_name(kind, key, keys)

    def _not_understood(self, cause: str) -> Refusal:
        return refusal(
            "unknown_instruction",
            f"{cause} Known phrases, which 'and' or 'then' joins and 'gently' slows: {'; '.join(self._phrases)}. "
            f"Objects: {', '.join(self._objects) or 'none'}. Named targets: {', '.join(self._targets) or 'none'}.",
        )
