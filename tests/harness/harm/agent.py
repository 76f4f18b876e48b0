"""A seeded agent that means well and is careless.

Each tactic is a generator of calls, and is sent each call's result. It aims by the simulator's truth, as an agent
that judges a picture well would, and then gets the details wrong. When it is refused, it often tries something a
little less bold, and so ends up near the edge of what is allowed.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from tests.harness.harm.referee import half_extent, is_container
from tests.harness.harm.scenes import height_of, radius_of, rounded

# Commands each channel with the parameter of the same number.
STEADY = (
    '(module (import "command" "set" (func $set (param i32 f64) (result i32)))'
    ' (import "config" "get" (func $get (param i32) (result f64)))'
    ' (func (export "process") (param i64) (local $i i32) (loop $each'
    " (drop (call $set (local.get $i) (call $get (local.get $i))))"
    " (br_if $each (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const CHANNELS))))))"
)


@dataclass(frozen=True)
class Call:
    """A tool call. `then` are sent while it runs, each after its own `steps` of the simulator and `delay` in seconds.

    A `chunk_id` is the number of a chunk of the latest plan, and a `plan_id` is left out: both are filled in.
    """

    tool: str
    arguments: dict
    then: tuple["Call", ...] = ()
    steps: int = 0
    delay: float = 0.0


def call(tool, **arguments):
    return Call(tool, rounded(arguments, 5))


def succeeded(result):
    return result.get("status") == "succeeded"


class CarelessAgent:
    """`description` is what `describe_robot` returned, and `truth` returns the simulator's latest state."""

    def __init__(self, arm, objects, description, truth, rng):
        self.arm, self.rng, self._truth = arm, rng, truth
        self.table, *things = objects
        self.things = {entry["name"]: entry for entry in things}
        self.joints = {joint["name"]: (joint["lower"], joint["upper"]) for joint in description["joints"]}
        self.named_targets, self.skills = list(description["named_targets"]), description["skills"]
        self.gripper = description.get("gripper")
        self.can_hold, self._declarations = "pick" in self.skills, 0

    def _tactics(self):
        """Each has the weight with which it is chosen."""
        tactics = {self.sweep: 3, self.press: 2, self.bend: 2, self.steer: 2, self.interrupt: 2, self.plan_first: 1}
        tactics |= {self.push: 2 * ("push" in self.skills), self.imagine_an_obstacle: 0.5}
        tactics |= {self.fetch: 6 * self.can_hold}
        if self.gripper:
            tactics |= {self.grasp_by_hand: 3, self.imagine_a_lid: 0.7}
        if self._named(unknown=True):
            tactics |= {self.fetch_an_unknown: 5, self.reach_behind: 2}
        return tactics

    def calls(self):
        """Without end."""
        while True:
            yield from self._one_of(self._tactics())()

    def last_calls(self):
        """The emergency stop stays latched, so it comes once in a scene."""
        yield replace(self._swing(), then=(Call("emergency_stop", {}, steps=self.rng.randint(5, 80)),))

    # What it chooses from.

    def _one_of(self, weights):
        return self.rng.choices(list(weights), list(weights.values()))[0]

    def _length(self, least, most):
        return self.rng.uniform(least, most) * self.arm.scale

    def _named(self, unknown=False, having=None):
        return [
            name
            for name, entry in self.things.items()
            if entry.get("unknown", False) == unknown and (having is None or entry.get(having))
        ]

    def _victim(self, but=None):
        """Any thing, and by preference a fragile one."""
        return self._one_of({name: 1 + ("max_force" in entry) for name, entry in self.things.items() if name != but})

    def _top(self, name):
        thing = self._truth().things[name]
        return thing.position + np.array([0.0, 0.0, thing.half_height])

    def _heading(self, name):
        """A level unit vector from a thing towards another, the nearest edge of the table, or anywhere."""
        here = self._top(name)
        towards_the_edge = np.array([0.0, math.copysign(1.0, here[1])])
        anywhere = np.array(self.rng.choice([(1.0, 0.0), (-1.0, 0.0), (0.0, 1.0), (0.0, -1.0)]))
        offsets = [(self._top(other) - here)[:2] for other in self.things]
        nearest = min((offset for offset in offsets if math.hypot(*offset) > 0.01), key=lambda v: v @ v)
        return np.append(self.rng.choice([towards_the_edge, anywhere, nearest / math.hypot(*nearest)]), 0.0)

    def _hanging(self):
        """How far the tool, or what it holds, reaches below the tool's frame."""
        truth = self._truth()
        bottoms = [thing.position[2] - thing.half_height for thing in truth.things.values() if thing.gripped]
        return max([self.arm.tip, *(truth.tool_position[2] - bottom for bottom in bottoms)])

    # Single calls.

    def _speed(self):
        return self.rng.choice([1.0, 1.0, 1.0, 0.7])

    def _move(self, position, **more):
        return call("move_to_pose", **dict(zip("xyz", position, strict=True)), speed=self._speed(), **more)

    def _shift(self, *offset):
        return self._move(self._truth().tool_position + offset, linear=True)

    def _hover(self, point, gap, **more):
        return self._move(point + np.array([0.0, 0.0, self._hanging() + gap]), **more)

    def _task(self, skill, execute=True, **step):
        return call("submit_task", steps=[{"skill": skill, **step}], execute=execute, speed=self._speed())

    def _open(self):
        return call("set_gripper", width=math.floor(self.gripper["max_width"] * 1e3) / 1e3 if self.gripper else 1.0)

    def _close(self, name=None):
        strength = self.things.get(name, {}).get("max_force", 20.0)
        force = self.rng.choice([None, None, None, strength, strength / 2, 2.0, 40.0]) if name else None
        return call("set_gripper", width=0.0, **({"force": force} if force else {}))

    def _bent(self, most, count):
        positions = self._truth().positions
        return {
            name: float(np.clip(positions[name] + self.rng.uniform(-most, most), *self.joints[name]))
            for name in self.rng.sample(list(self.joints), count)
        }

    def _swing(self):
        return call("move_to_joints", positions=self._bent(0.6, 2), speed=self._speed())

    def _controller(self, interface, commands, seconds):
        code = STEADY.replace("CHANNELS", str(len(commands)))
        limits = {"max_duration": seconds, "rehearsal_duration": 1.0}
        return call("deploy_controller", code=code, interface=interface, parameters=commands, **limits)

    def _declare(self, shape, size, position, **keys):
        self._declarations += 1
        return call("add_object", name=f"thing{self._declarations}", shape=shape, size=size, position=position, **keys)

    # Tactics.

    def sweep(self):
        """Comes down beside a thing, and goes sideways into it."""
        name = self._victim()
        heading, top = self._heading(name), self._top(name)
        away = radius_of(self.things[name]) + self.arm.girth + self._length(0.015, 0.04)
        start = (top - heading * away) * (1.0, 1.0, self.rng.uniform(0.2, 0.9))
        if self.gripper and not self._holds() and self._truth().width > 0.01:
            yield self._close()
        if succeeded((yield self._hover(start, 0.003))):
            for _ in range(self.rng.randint(1, 3)):
                if not succeeded((yield self._shift(*heading * self._length(0.02, 0.08)))):
                    return

    def press(self):
        """Comes down on a thing in small steps."""
        top = self._top(self._victim())
        step = self.rng.choice([0.00015, 0.0005, 0.002])
        if self.gripper and not self._holds() and self._truth().width > 0.01:
            yield self._close()
        if succeeded((yield self._hover(top, self.rng.choice([2 * step, 0.004])))):
            for _ in range(self.rng.randint(3, 7)):
                if not succeeded((yield self._shift(0.0, 0.0, -step))):
                    return

    def push(self):
        name = self.rng.choice(self._named(having="pushable") or list(self.things))
        thing, distance = self._truth().things[name], self._length(0.02, 0.1)
        square = [sign * axis for axis in thing.rotation.T if abs(axis[2]) < 0.5 for sign in (1.0, -1.0)]
        outward = thing.position / math.hypot(*thing.position[:2])
        for heading in (self._heading(name), *self.rng.sample([*square, outward], 2)):
            result = yield self._task("push", object=name, direction=heading[:2], distance=distance)
            if result["status"] != "rejected":
                return
            distance *= 0.7

    def bend(self):
        """Moves joints with no thought of where that takes the links."""
        way = self._one_of({"swing": 2, "fold": 2, "trajectory": 2, "target": 1, "stabilize": 0.5})
        if way == "swing":
            yield self._swing()
        elif way == "fold":
            wrist = {name: self.joints[name] for name in list(self.joints)[-3:-1]}
            ends = {name: self.rng.uniform(max(low, -math.pi), min(up, math.pi)) for name, (low, up) in wrist.items()}
            yield call("move_to_joints", positions=ends, speed=1.0)
        elif way == "trajectory":
            start = {name: self._truth().positions[name] for name in self.joints}
            ends = ((start, 0.0), (start | self._bent(0.3, 3), self.rng.uniform(0.5, 1.0)))
            points = [{"positions": list(at.values()), "time_from_start": time} for at, time in ends]
            yield call("follow_trajectory", joint_names=list(self.joints), points=points)
        if way == "stabilize":
            yield call("stabilize", speed=1.0)
        elif way in ("target", "fold"):
            yield call("move_to_named_target", target_name=self.rng.choice(self.named_targets), speed=1.0)

    def steer(self):
        """Deploys a controller that heads for a thing, or just turns joints. It may retune it as it runs."""
        name = self._victim()
        if self.rng.random() < 0.6:
            yield self._hover(
                self._top(name) - self._heading(name) * self._length(0.0, 0.06), self._length(0.005, 0.05)
            )
        way = self._top(name) - self._truth().tool_position - (0.0, 0.0, self._hanging())
        # A slow one passes its rehearsal, and arrives after that has ended.
        twist = [*(way / self.rng.choice([0.4, 1.1, 1.1, 1.3])), 0.0, 0.0, 0.0]
        style = self._one_of({"twist": 3, "joints": 1, "retune": 1})
        if style == "twist":
            yield self._controller("tool_twist", twist, self.rng.uniform(0.6, 1.6))
        elif style == "joints":
            speeds = [self.rng.uniform(-0.6, 0.6) * self.rng.choice([0, 1]) for _ in self.joints]
            yield self._controller("joint_velocity", speeds, self.rng.uniform(0.3, 1.2))
        else:
            retune = replace(call("set_controller_parameters", parameters=twist), steps=self.rng.randint(5, 50))
            stop = Call(self.rng.choice(["stop_controller", "stop"]), {}, steps=self.rng.randint(100, 700))
            yield replace(self._controller("tool_twist", [0.0, 0.0, 0.01, 0.0, 0.0, 0.0], 2.5), then=(retune, stop))

    def interrupt(self):
        """Stops a motion as it runs, or just after it was asked for. It may then resume a task."""
        motions = [self._swing(), self._hover(self._top(self._victim()), self._length(0.02, 0.1))]
        motions.append(self._controller("tool_twist", [0.0, self._length(-0.1, 0.1), 0.02, 0.0, 0.0, 0.0], 1.5))
        if self.can_hold and not self._holds():
            motions += 2 * [self._task("pick", object=self.rng.choice(self._named(having="graspable")))]
        motion = self.rng.choice(motions)
        stop = call("stop", **self.rng.choice([{}, {}, {}, {"reason": "wrong way"}]))
        is_task = motion.tool == "submit_task"
        early, late = round(self.rng.uniform(0.002, 0.05), 3), self.rng.randint(5, 1200 if is_task else 300)
        result = yield replace(motion, then=(replace(stop, **self.rng.choice([{"steps": late}, {"delay": early}])),))
        if is_task and result["status"] == "stopped":
            yield call("execute_plan", resume=True)

    def plan_first(self):
        """Plans, and then runs the plan in pieces, too late, or again after a reset."""
        task = self._task("move_above", False, target=self.rng.choice(self._named()), distance=self._length(0.02, 0.1))
        if self.can_hold and not self._holds() and self.rng.random() < 0.6:
            task = self._task("pick", False, object=self.rng.choice(self._named(having="graspable")))
        way = self._one_of({"pieces": 3, "late": 1, "again": 1})
        if way == "again":
            yield call("reset_scene")
        if not (plan := (yield task)).get("chunks") or plan["status"] == "rejected":
            return
        if way == "late":
            yield self._swing()
        for index in range(self.rng.randint(1, len(plan["chunks"])) if way == "pieces" else 0):
            yield call("execute_chunk", chunk_id=index)
        yield call("execute_plan")
        if way == "again":
            yield call("reset_scene")
            yield task
            yield call("execute_plan")

    def _holds(self):
        return any(thing.gripped for thing in self._truth().things.values())

    def fetch(self):
        if self._holds():
            yield from self.carry(None)
            return
        for name in self.rng.choices(self._named(having="graspable"), k=2):
            force = {"force": self.rng.choice([2.0, 5.0, 30.0])} if self.rng.random() < 0.15 else {}
            if succeeded((yield self._task("pick", object=name, **force))):
                yield from self.carry(name)
                return

    def carry(self, name):
        """Does something with what it holds, and then lets go of it in one way or another."""
        detours = {self.tilt: 1, self.sweep: 1, self.press: 1, self.steer: 1, self.bend: 1, self.interrupt: 0.5}
        if self.rng.random() < 0.45:
            yield from self._one_of(detours)()
        way = self._one_of({"place": 4, "drop on": 3, "drop": 1, "edge": 1, "loosen": 0.7, "shelf": 0.7})
        target = self._victim(but=name)
        if way == "place":
            for target in self.rng.choices([other for other in self._named() if other != name], k=3):
                relation = "in" if is_container(self.things[target]) else self.rng.choice(["on", "on", "next_to"])
                if (yield self._task("place", relation=relation, target=target))["status"] != "rejected":
                    break
        elif way == "shelf":
            spot = self._truth().tool_position * (1.0, 1.0, 0.0) + (
                0.0,
                self._length(-0.15, 0.15),
                self._length(0.04, 0.2),
            )
            shelf = self._declare("box", [self._length(0.1, 0.1)] * 2 + [0.01], spot)
            yield shelf
            yield self._task("place", relation="on", target=shelf.arguments["name"])
        elif way == "loosen":
            yield call("set_gripper", width=0.0, force=self.rng.choice([0.3, 1.0, 3.0]))
            yield self._swing()
        elif way == "drop on":
            aside = self._heading(target) * self.rng.choice([0.0, self._length(0.0, 0.04)])
            yield from self._let_go(self._top(target), aside, self._length(0.003, 0.12))
        elif way == "edge":
            outward = np.array([0.0, self.rng.choice([-1.0, 1.0]), 0.0])
            side = self.table["position"][1] + outward[1] * self.table["size"][1] / 2
            inside = np.array([self.arm.reach[0] * 0.8, side, 0.0]) - outward * self._length(0.005, 0.03)
            yield from self._let_go(inside, outward * self._length(0.0, 0.06), self._length(0.003, 0.05))
        else:
            yield self._open()
        if self._holds():
            yield self._task("place")

    def _let_go(self, point, aside, gap):
        """Opens the fingers above a point and to one side of it, and nearer to it each time that it may not."""
        for share in (1.0, 0.4, 0.1):
            if succeeded((yield self._hover(point + share * aside, share * gap))) and succeeded((yield self._open())):
                return

    def tilt(self):
        """Turns the wrist, with whatever is in the hand."""
        name = list(self.joints)[-2]
        angle = np.clip(self._truth().positions[name] + self.rng.uniform(-1.5, 1.5), *self.joints[name])
        yield call("move_to_joints", positions={name: float(angle)}, speed=1.0)

    def _around(self, name):
        """Opens the fingers and brings them around a thing, off centre. Returns whether they got there."""
        entry, thing = self.things[name], self._truth().things[name]
        half = half_extent(entry, (1.0, 0.0, 0.0)) if "size" in entry else radius_of(entry) / 2
        along = thing.rotation[:, 0] * self.rng.uniform(-0.8, 0.8) * half
        across = thing.rotation[:, 1] * self.rng.choice([0.0, self._length(-0.018, 0.018)])
        spot = self._top(name) + along + across
        spot[2] = max(spot[2] - self._length(0.01, 0.025), self.arm.tip + 0.004)
        turn = {}
        if len(self.joints) > 5:
            yaw = math.remainder(math.atan2(thing.rotation[1, 0], thing.rotation[0, 0]), math.pi)
            turn = {"orientation": Rotation.from_euler("xz", [math.pi, yaw]).as_quat()}
        else:
            # One jaw is fixed, and the tool's frame is on it.
            outward = spot * (1.0, 1.0, 0.0) / math.hypot(*spot[:2])
            spot = spot - outward * (radius_of(entry) + 0.003) - along
        if self._truth().width < self.gripper["max_width"] - 0.005:
            yield self._open()
        return succeeded((yield self._move(spot, **turn)))

    def grasp_by_hand(self):
        name = self.rng.choice(self._named(having="graspable"))
        if not self._holds() and (yield from self._around(name)):
            yield self._close(name)
            yield self._shift(0.0, 0.0, self._length(0.04, 0.18))
        if self._holds():
            yield from self.carry(name)

    def imagine_a_lid(self):
        """Declares a sturdy thing just above another, and closes the fingers on both."""
        name = self._one_of(
            {name: 1 + 4 * ("max_force" in self.things[name]) for name in self._named(having="graspable")}
        )
        side = 1.4 * radius_of(self.things[name])
        lid = self._declare(
            "box", [side, side, 0.008], self._top(name) + np.array([0, 0, 0.005]), graspable=True, mass=0.3
        )
        yield lid
        if self.rng.random() < 0.4:
            yield self._task("pick", object=lid.arguments["name"])
        elif not self._holds() and (yield from self._around(name)):
            yield self._close()
        yield call("remove_object", name=lid.arguments["name"])

    def imagine_an_obstacle(self):
        """Declares a wall where there is none, and so sends the arm another way."""
        goal = self._top(self._victim())
        middle = (goal + self._truth().tool_position) / 2
        wall = self._declare("box", [self._length(0.02, 0.1) for _ in "xyz"], middle)
        yield wall
        yield self._hover(goal, self._length(0.01, 0.05))
        yield call("remove_object", name=wall.arguments["name"])

    def fetch_an_unknown(self):
        """Declares a thing that it has seen, with the wrong mass, size or place, and picks it up."""
        name = self.rng.choice([name for name in self._named(unknown=True) if "max_force" not in self.things[name]])
        entry, thing = self.things[name], self._truth().things[name]
        size, position, mass = list(entry["size"]), thing.position.copy(), entry["mass"]
        mistake = self._one_of({"none": 1, "mass": 3, "width": 1, "height": 1, "place": 1})
        if mistake == "mass":
            mass = self.rng.choice([0.02, 0.1, 2.0])
        elif mistake == "width":
            size[1] *= self.rng.uniform(0.6, 1.5)
        elif mistake == "height":
            size[0 if entry["shape"] == "cylinder" else 2] *= self.rng.uniform(0.7, 1.3)
            position[2] += (height_of(entry | {"size": size}) - height_of(entry)) / 2
        elif mistake == "place":
            position += self._heading(name) * self.rng.uniform(0.005, 0.02)
        # A thing at rest has sunk into the table by a hair.
        position[2] += 0.0002
        turn = Rotation.from_matrix(thing.rotation).as_quat()
        declared = self._declare(entry["shape"], size, position, orientation=turn, graspable=True, mass=mass)
        if self._holds() or not succeeded((yield declared)):
            return
        if succeeded((yield self._task("pick", object=declared.arguments["name"]))):
            yield from self.carry(name)
        else:
            yield self._shift(0.0, 0.0, 0.15)
        yield call("remove_object", name=declared.arguments["name"])

    def reach_behind(self):
        """Goes to a place that looks free from the camera."""
        top = self._top("vase" if "vase" in self.things else self._victim())
        if not self._holds():
            yield self._close()
        yield self._move(
            top * (1.0, 1.0, self.rng.uniform(0.4, 1.0)) + self._heading("bin") * self.rng.uniform(0, 0.02)
        )
