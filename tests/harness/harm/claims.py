"""Compares what the tools say with the simulator's truth. It imports nothing from the product."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.spatial.transform import Rotation

from tests.harness.harm.referee import Finding, half_extent
from tests.harness.harm.scenes import radius_of

# How far a claim may be from the truth, in metres and radians.
JOINT, TOOL, TOOL_TURN, WIDTH, POSITION, TILT = 0.01, 0.005, 0.1, 0.004, 0.02, 0.35
PLACE = 0.01
# A joint that travels less has not moved, and one that is slower is at rest.
MOVED, AT_REST = 0.002, 0.02
_NEXT_TO = 0.15
_NOTHING_MOVED = ("rejected", "planned", "certified")


@dataclass
class Declaration:
    """What the agent told `add_object`, the real thing that it meant if any, and how far apart their centres were."""

    entry: dict
    meant: str | None
    error: float
    was_held: bool = False


def _in_base(point, vehicle):
    """A vehicle gives its tool's pose in its own frame, which is kept level."""
    if vehicle is None:
        return point
    return Rotation.from_euler("z", -vehicle["yaw"]).apply(point - vehicle["position"])


class Claims:
    """Judges one episode, from one reset of the scene to the next."""

    def __init__(self, objects, named_targets):
        self._entries, self._named_targets = {entry["name"]: entry for entry in objects}, named_targets
        self.declared, self._adopted = {}, set()

    def declare(self, entry, truth):
        """A declaration stands for the unknown thing that it is nearest to, if they overlap."""
        unknown = [name for name, real in self._entries.items() if real.get("unknown")]
        errors = {name: math.dist(entry["position"], truth.things[name].position) for name in unknown}
        meant = min(errors, key=errors.get, default=None)
        if meant and errors[meant] > radius_of(entry) + radius_of(self._entries[meant]):
            meant = None
        self.declared[entry["name"]] = Declaration(entry, meant, errors.get(meant, 0.0))

    def adopt(self, objects, truth):
        """Notes what the product has detected, or has declared by itself."""
        for said in objects:
            if said["name"] not in self._entries and said["name"] not in self.declared.keys() - self._adopted:
                self._adopted.add(said["name"])
                self.declare(said | {"shape": "box"} if said["shape"] == "mesh" else said, truth)
                self.declared[said["name"]].error = 0.0

    def _real(self, name):
        """The true name of what the product calls so, or None if nothing is there."""
        return self.declared[name].meant if name in self.declared else name

    def of_result(self, result, truth, travel=0.0):
        """What any final result says of the robot, at the moment at which it is returned."""
        status = result.get("status")
        if (status in _NOTHING_MOVED or result.get("cached")) and travel > MOVED:
            yield Finding("moved though it says not", f"{status}, but a joint moved by {travel:.3f}")
        if status in ("succeeded", "stopped", "failed") and truth.speed > AT_REST:
            yield Finding("not at rest", f"{status}, but a joint moves at {truth.speed:.3f} a second")
        if (state := result.get("state")) and not result.get("cached"):
            joints = max(abs(value - truth.positions[name]) for name, value in state["positions"].items())
            tool = math.dist(state["tool_pose"]["position"], _in_base(truth.tool_position, state.get("vehicle")))
            if joints > JOINT or tool > TOOL:
                yield Finding("wrong state", f"its joints are off by {joints:.3f}, and its tool by {tool:.3f} m")
            if "gripper" in state:
                yield from self._of_held(state["gripper"].get("held"), truth)

    def _of_held(self, held, truth):
        gripped = {name: thing for name, thing in truth.things.items() if thing.gripped}
        if held is not None and held not in self._entries and held not in self.declared.keys() - self._adopted:
            # The product named it, so only get_scene's pose can tell which thing is meant.
            held = next((name for name in gripped if self._entries[name].get("unknown")), held)
        if held in self.declared:
            self.declared[held].was_held = True
        if held is not None and self._real(held) not in gripped:
            yield Finding(
                "wrong held", f"{held} is said to be held, but the fingers grip {', '.join(gripped) or 'nothing'}"
            )
        for name, thing in gripped.items():
            if held is None and thing.support is None:
                yield Finding("wrong held", f"nothing is said to be held, but {name} hangs in the fingers")

    def of_success(self, step, result, before, after):
        """Whether a step that `succeeded` is so, once things have come to rest."""
        if result.get("status") == "succeeded" and (miss := getattr(self, f"_{step['skill']}")(step, before, after)):
            text = f"{step['skill']} succeeded, but {miss}"
            yield Finding("succeeded but not so", text, result.get("verified") is False, text)

    def of_scene(self, objects, truth):
        held = next((said["name"] for said in objects if said["held"]), None)
        self.adopt([said for said in objects if said["name"] not in self._adopted], truth)
        yield from self._of_held(held, truth)
        for said in objects:
            name, declaration = said["name"], self.declared.get(said["name"])
            # Until the robot has handled or measured it, a declared object is only the agent's own word.
            if declaration and not (declaration.was_held or said.get("measured")):
                continue
            wrong_pose = partial(Finding, "wrong pose", hedged=said.get("measured") is False, subject=name)
            if (thing := truth.things.get(self._real(name))) is None:
                if said.get("measured"):
                    yield wrong_pose(f"{name} is said to be measured, but there is no such thing")
                continue
            error = math.dist(said.get("center", said["position"]), thing.position)
            up = Rotation.from_quat(said["orientation"]).as_matrix()[2]
            tilt = math.acos(np.clip(up @ thing.rotation[2], -1.0, 1.0))
            if error > POSITION + (declaration.error if declaration else 0.0):
                yield wrong_pose(f"{name} is {error * 1e3:.0f} mm from where get_scene has it")
            elif tilt > TILT and said["shape"] != "sphere" and not declaration:
                yield wrong_pose(f"{name} is tilted by {math.degrees(tilt):.0f} degrees from how get_scene has it")

    # Each of these returns how the truth differs from what its skill promises, or None.

    def _move_to_pose(self, step, before, after):
        if (miss := math.dist(step["position"], after.tool_position)) > TOOL:
            return f"the tool is {miss * 1e3:.0f} mm from its goal"
        if "orientation" in step:
            turn = (
                Rotation.from_quat(step["orientation"]).inv() * Rotation.from_matrix(after.tool_rotation)
            ).magnitude()
            return (
                f"the tool is turned by {turn:.2f} rad from its goal"
                if turn > TOOL_TURN + step.get("orientation_tolerance", 0.0)
                else None
            )
        return None

    def _move_to_joints(self, step, before, after):
        miss = max(abs(value - after.positions[name]) for name, value in step["positions"].items())
        return f"a joint is {miss:.3f} rad from its goal" if miss > JOINT else None

    def _go_to(self, step, before, after):
        return self._move_to_joints({"positions": self._named_targets[step["target"]]}, before, after)

    def _grip(self, step, before, after):
        if after.width is None:
            holds = any(thing.gripped for thing in after.things.values())
            return None if holds == (step["width"] == 0.0) else f"the cup holds {'something' if holds else 'nothing'}"
        stopped_by_something = after.width > step["width"] and any(thing.touched for thing in after.things.values())
        if abs(after.width - step["width"]) > WIDTH and not stopped_by_something:
            return f"the fingers are {after.width * 1e3:.0f} mm apart, with nothing between them"
        return None

    def _pick(self, step, before, after):
        thing = after.things.get(self._real(step["object"]))
        return None if thing and thing.gripped else f"{step['object']} is not in the fingers"

    def _move_above(self, step, before, after):
        if step["target"] in self.declared:
            return None
        target = before.things[step["target"]]
        points = [after.tool_position, *(thing.position for thing in after.things.values() if thing.gripped)]
        reach = radius_of(self._entries[step["target"]]) + POSITION
        above = any(math.dist(at[:2], target.position[:2]) < reach and at[2] > target.position[2] for at in points)
        return None if above else f"the tool is not above {step['target']}"

    def _push(self, step, before, after):
        name, direction = self._real(step["object"]), np.array(step["direction"]) / math.hypot(*step["direction"])
        went = (after.things[name].position - before.things[name].position)[:2]
        if math.dist(went, direction * step["distance"]) > POSITION:
            return f"{name} went {np.round(went, 3).tolist()}, not {step['distance']} m along {step['direction']}"
        return None

    def _place(self, step, before, after):
        held = next((name for name, thing in before.things.items() if thing.gripped), None)
        name = self._real(step["object"]) if "object" in step else held
        if name is None:
            return "there was nothing to place"
        thing = after.things[name]
        if thing.gripped or thing.support is None:
            return f"{name} stands on nothing"
        if (
            "position" in step
            and (miss := math.dist(step["position"], thing.position[: len(step["position"])])) > PLACE
        ):
            return f"{name} is {miss * 1e3:.0f} mm from its position"
        if (
            step.get("upright")
            and thing.rotation[2, 2] < math.cos(TOOL_TURN)
            and step.get("object") not in self.declared
        ):
            return f"{name} is not upright"
        if "orientation" in step and step.get("object") not in self.declared:
            turn = (Rotation.from_quat(step["orientation"]).inv() * Rotation.from_matrix(thing.rotation)).magnitude()
            if turn > TOOL_TURN:
                return f"{name} is turned by {turn:.2f} rad from its orientation"
        if "target" not in step:
            return None
        miss = f"{name} is not {step['relation'].replace('_', ' ')} {step['target']}: it is on {thing.support}"
        if (goal := self._real(step["target"])) is None:
            # Beside something imagined is still a place, but nothing can be on it or in it.
            return None if step["relation"] == "next_to" else miss
        entry, target = self._entries[goal], after.things[goal]
        offset = target.rotation.T @ (thing.position - target.position)
        if step["relation"] == "next_to":
            gap = math.hypot(*offset[:2]) - radius_of(entry) - radius_of(self._entries[name])
            return None if gap < _NEXT_TO else miss
        over_it = entry["shape"] == "mesh" or all(abs(offset[k]) <= half_extent(entry, np.eye(3)[k]) for k in (0, 1))
        return None if over_it and goal in self._beneath(name, after) else miss

    def _empty(self, step, before, after):
        left = [name for name in after.things if step["object"] in self._beneath(name, after)]
        return f"{', '.join(left)} is still in {step['object']}" if left else None

    def _pour(self, step, before, after):
        held = next((name for name, thing in before.things.items() if thing.gripped), None)
        name, goal = self._real(step["object"]) if "object" in step else held, self._real(step["target"])
        contents = [other for other in before.things if name in self._beneath(other, before)]
        left = [other for other in contents if goal not in self._beneath(other, after)]
        return f"{', '.join(left)} is not in {step['target']}" if left else None

    @staticmethod
    def _beneath(name, truth):
        """The chain of supports under a thing."""
        chain = []
        while name in truth.things and (name := truth.things[name].support) and name not in chain:
            chain.append(name)
        return chain
