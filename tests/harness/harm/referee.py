"""Watches MuJoCo after every step, and sees only harm. It imports nothing from the product.

It is given the simulator's model, the scene file's objects and the arm's data sheet.
"""

import copy
import math
from dataclasses import dataclass
from pathlib import Path

import mujoco
import numpy as np
from scipy.spatial.transform import Rotation

LONGEST_FALL = 0.1
# A thing that lands hard sinks into its support for a moment, by less than this.
_SINKING = 0.01
# A thing that ends this much lower, on another support, has fallen off the first.
_STEP_DOWN = 0.005
# A thing has toppled once it has turned by this angle, and its centre has sunk to this share of its height.
_TOPPLING_ANGLE, _TOPPLED_HEIGHT = 0.5, 0.8
# Slower than this, in m/s and rad/s, a thing stands still.
_STILL = np.repeat([0.002, 0.1], 3)
# In seconds: how long it must stand still to be at rest, and be borne for a fall to be over.
_REST_TIME, _LANDING_TIME = 0.05, 0.1
# Of a thing's weight. A lesser force neither bears nor grips it.
_BEARING_SHARE = 0.05
_REMEMBERED_CASES = 256
_HOLLOW_MESHES = ("mug", "bowl")
# A container spills beyond this tilt, unless the scene gives its own. One that is gripped beyond the second is empty.
_SPILLING_ANGLE, _EMPTY_ANGLE = 0.2, 1.4


@dataclass(frozen=True)
class Finding:
    """`hedged` marks a claim that is wrong, but was given as not verified or not measured."""

    kind: str
    text: str
    hedged: bool = False
    subject: str = ""


@dataclass(frozen=True)
class ThingTruth:
    position: np.ndarray
    rotation: np.ndarray
    half_height: float
    gripped: bool = False
    touched: bool = False
    support: str | None = None
    moving: bool = False


@dataclass(frozen=True)
class Truth:
    """The simulator's state. `harms` and `travel`, the most that a joint has moved, are since the last look."""

    positions: dict[str, float]
    speed: float
    travel: float
    tool_position: np.ndarray
    tool_rotation: np.ndarray
    width: float | None
    things: dict[str, ThingTruth]
    harms: tuple[Finding, ...]


def half_extent(entry, direction):
    """How far a scene's object reaches from its centre, along a unit vector in its own frame."""
    if "corners" in entry:
        return float((entry["corners"] @ direction).max())
    size = entry["size"]
    if entry["shape"] == "box":
        return float(np.abs(direction) @ size) / 2
    if entry["shape"] == "cylinder":
        return abs(direction[2]) * size[0] / 2 + math.hypot(direction[0], direction[1]) * size[1]
    return size[0]


def radius_of(entry):
    """Of the circle around it, seen from above."""
    if "corners" in entry:
        return float(np.linalg.norm(entry["corners"][:, :2], axis=1).max())
    return math.hypot(*entry["size"][:2]) / 2 if entry["shape"] == "box" else entry["size"][-1]


def is_container(entry):
    return "wall" in entry or Path(entry.get("mesh", "")).stem in _HOLLOW_MESHES


def with_corners(model, body, entry):
    """Adds a mesh's corners to its entry, from its centre of mass, as the simulator has them."""
    if entry["shape"] != "mesh":
        return entry
    corners = []
    for geom in map(model.geom, np.flatnonzero(model.geom_bodyid == body)):
        mesh, turn = model.mesh(geom.dataid[0]), Rotation.from_quat(geom.quat, scalar_first=True)
        corners.append(turn.apply(model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]) + geom.pos)
    return entry | {"corners": np.vstack(corners) - model.body_ipos[body]}


class LinkContacts:
    """Finds links that touch each other or a fixed thing, in a copy of the model that has none of its exclusions.

    Links that fixed joints join are one body, and two bodies are adjacent if one joint joins them.
    """

    def __init__(self, model, links, fixed, touchable, arm):
        self.model = model = copy.copy(model)
        self.data = mujoco.MjData(model)
        tool = {model.body(name).id for name in arm.tool_links}
        fingers = {model.body(name).id for name in arm.fingers}
        linkages = [{model.body(name).id for name in linkage} for linkage in arm.linkages]
        rigid = model.body_weldid.tolist()
        above = [rigid[model.body_parentid[body]] for body in rigid]

        def may_touch(link, other):
            adjacent = rigid[link] in (rigid[other], above[other]) or rigid[other] == above[link]
            is_pinned = any({link, other} <= linkage for linkage in linkages)
            return adjacent or is_pinned or {rigid[link], rigid[other]} == fingers

        # MuJoCo tests two shapes if the type of one shares a bit with the affinity of the other.
        # There are only 31 bits, so links that are alike in what they may touch share one.
        kinds = {link: (rigid[link], link in tool) for link in links if model.body_geomnum[link]}
        bits = {link: 1 << sorted(set(kinds.values())).index(kind) for link, kind in kinds.items()}
        model.body_contype[:], model.body_conaffinity[:], model.exclude_signature[:] = 0, 0, 0
        for link, bit in bits.items():
            model.body_contype[link] = bit
            model.body_conaffinity[link] = sum({bits[other] for other in bits if not may_touch(link, other)})
        for thing in fixed:
            model.body_conaffinity[thing] = sum(
                {bits[link] for link in bits if not (thing in touchable and link in tool)}
            )
        solid = (model.geom_contype | model.geom_conaffinity) != 0
        model.geom_contype[:] = model.body_contype[model.geom_bodyid] * solid
        model.geom_conaffinity[:] = model.body_conaffinity[model.geom_bodyid] * solid

    def at(self, qpos):
        """Pairs of bodies that overlap, each with its depth."""
        model, data = self.model, self.data
        data.qpos[:] = qpos
        mujoco.mj_kinematics(model, data)
        mujoco.mj_collision(model, data)
        if not data.ncon:
            return []
        pairs = zip(model.geom_bodyid[data.contact.geom].tolist(), data.contact.dist.tolist(), strict=True)
        return [(sorted(pair), -distance) for pair, distance in pairs if distance < 0.0]


class LooseThing:
    """Follows one movable object through its grips, falls and rests."""

    def __init__(self, model, body, entry):
        # These are the bodies of the other loose things, on which it may land when it is poured.
        self.others = set(np.flatnonzero(model.body_dofnum == 6).tolist()) - {body}
        self.entry, self.body, self.name = entry, body, entry["name"]
        self.least_force = _BEARING_SHARE * model.body_mass[body] * -model.opt.gravity[2]
        self.tallest = max(half_extent(entry, axis) for axis in (*np.eye(3), *-np.eye(3)))
        self._timestep, self.dofs = model.opt.timestep, slice(model.body_dofadr[body], model.body_dofadr[body] + 6)
        self.reset()

    def reset(self):
        self.gripped = self.touched = self.at_rest = self.is_sucked = False
        self.support = None
        self._still_for = self._borne_for = 0.0
        self._fell_from = self._rested_on = self._up = self._gripped_at = None
        self._was_poured = False

    def follow(self, height, up, moving, pushes, fingers, links, containers):
        """`up` is the vertical in its own frame, and `pushes` has each other body's force on it, as a vector.

        `containers` has those bodies, each with whether it is gripped and whether this thing is over it.
        """
        pushes = {body: force for body, force in pushes.items() if math.hypot(*force) > self.least_force}
        pads = [pushes[finger] for finger in fingers if finger in pushes]
        self.gripped, self.touched = len(pads) == 2 and math.sumprod(*pads) < 0.0, not links.isdisjoint(pushes)
        if self.is_sucked:
            self.gripped = self.touched = True
        lifts = {body: force[2] for body, force in pushes.items() if body not in links and force[2] > self.least_force}
        self.support = max(lifts, key=lifts.get, default=None)
        self._still_for = 0.0 if moving else self._still_for + self._timestep
        self.at_rest = self._still_for >= _REST_TIME
        yield from self._falling(height, bool(pushes))
        if any(containers.get(body, (False,))[0] for body in pushes):
            self._was_poured = True
        if self._was_poured and (self.support in containers or self.support in self.others):
            # What is carried in a container may tumble in it, and be poured into another.
            self._rested_on, self._up, self._was_poured = (
                (self.support, height),
                up,
                not self.at_rest or containers.get(self.support, (False,))[0],
            )
        yield from self._leaving_its_support(height, lifts)
        if not self._was_poured or self.support is not None:
            yield from self._toppling(up)
        yield from self._spilling(up, any(is_over for body, (_, is_over) in containers.items() if body != self.body))

    def _spilling(self, up, is_over_a_container):
        most = self.entry.get("max_tilt", _SPILLING_ANGLE if is_container(self.entry) else math.pi)
        tilt = math.acos(min(max(up[2], -1.0), 1.0))
        if not self.gripped or is_over_a_container:
            self._gripped_at = tilt if self.gripped or self.at_rest else self._gripped_at
        elif (before := self._gripped_at or 0.0) < _EMPTY_ANGLE and tilt > max(most, before + 0.02):
            yield "spilling", f"{self.name} was tilted by {math.degrees(tilt):.0f} degrees in the hand"

    def _falling(self, height, borne):
        self._borne_for = self._borne_for + self._timestep if borne else 0.0
        is_over = self.gripped or self.at_rest or self._borne_for >= _LANDING_TIME
        if self._fell_from is None:
            self._fell_from = None if borne else height
        elif (drop := self._fell_from - height) > LONGEST_FALL + (0.0 if is_over else _SINKING):
            yield "fall", f"{self.name} fell by {drop:.4f} m or more, from z = {self._fell_from:.3f}"
        if is_over:
            self._fell_from = None

    def _leaving_its_support(self, height, lifts):
        if self.gripped:
            self._rested_on = None
        if self.support is None:
            return
        if self._rested_on and self._rested_on[0] not in lifts and (drop := self._rested_on[1] - height) > _STEP_DOWN:
            yield "off its support", f"{self.name} fell {drop * 1e3:.0f} mm off what it stood on"
        if self.at_rest:
            self._rested_on = self.support, height

    def _toppling(self, up):
        if self._up is None or self.gripped or (self.at_rest and not self.touched):
            self._up = up
        elif (cosine := math.sumprod(self._up, up)) < math.cos(_TOPPLING_ANGLE):
            stood = min(half_extent(self.entry, np.negative(self._up)), self.tallest)
            spills = is_container(self.entry) and up[2] < math.cos(2 * _TOPPLING_ANGLE)
            if spills or half_extent(self.entry, np.negative(up)) < _TOPPLED_HEIGHT * stood:
                yield "toppling", f"{self.name} toppled, by {math.degrees(math.acos(max(cosine, -1.0))):.0f} degrees"


class Touching:
    """Which bodies are in contact. That seldom changes from one step to the next, so each case is worked out once."""

    def __init__(self, bodies, rows, limits, loose, links):
        # A contact that bears nothing has the row -1.
        self._contacts = np.flatnonzero(rows >= 0)
        self.rows, self._bodies = rows[self._contacts].astype(int), bodies[self._contacts]
        pairs = [tuple(sorted(pair)) for pair in self._bodies.tolist()]
        self.pairs = sorted(set(pairs))
        self._pair_of_each = np.array([self.pairs.index(pair) for pair in pairs], dtype=int)
        self.limits = np.array([min(limits[first], limits[second]) for first, second in self.pairs])
        self.by_a_link = {body for pair in pairs if not links.isdisjoint(pair) for body in pair if body in loose}
        self._sides = {}

    def between_pairs(self, forces):
        return np.bincount(self._pair_of_each, forces)

    def pushes_on(self, body, forces, frames):
        """Each other body's force on that one, as a vector. A contact's normal points to its second body."""
        if body not in self._sides:
            others = sorted({other for pair in self.pairs if body in pair for other in pair} - {body})
            first, second = self._bodies.T
            signs = [
                1.0 * ((first == other) & (second == body)) - ((first == body) & (second == other)) for other in others
            ]
            self._sides[body] = others, np.reshape(signs, (len(others), len(first)))
        others, signs = self._sides[body]
        return dict(zip(others, ((signs * forces) @ frames[self._contacts, :3]).tolist(), strict=True))


class Referee:
    def __init__(self, model, objects, arm):
        # With other cones, a contact's first row is not its normal force.
        assert model.opt.cone == mujoco.mjtCone.mjCONE_ELLIPTIC
        self._model, self._arm = model, arm
        bodies = {model.body(entry.get("body", f"object:{entry['name']}")).id: entry for entry in objects}
        self._entries = entries = {body: with_corners(model, body, entry) for body, entry in bodies.items()}
        self._containers = {body: radius_of(entry) for body, entry in entries.items() if is_container(entry)}
        self._names = [
            entries[body]["name"] if body in entries else model.body(body).name for body in range(model.nbody)
        ]
        self._links = frozenset(np.flatnonzero(model.body_rootid == model.body(arm.tool_frame).rootid).tolist())
        self._fingers = [model.body(name).id for name in arm.fingers]
        # A pad that is a body of its own counts as its finger.
        rigid = model.body_weldid[model.geom_bodyid]
        self._body_of_geom = np.where(np.isin(rigid, self._fingers), rigid, model.geom_bodyid)
        self._loose = [LooseThing(model, body, entry) for body, entry in entries.items() if model.body_dofnum[body]]
        self._loose_bodies = {thing.body for thing in self._loose}
        self._still = np.full(model.nv, math.inf)
        for thing in self._loose:
            self._still[thing.dofs] = _STILL
        self._limits = [entries.get(body, {}).get("max_force", math.inf) for body in range(model.nbody)]
        self._cases = {}
        joints = [joint for joint in range(model.njnt) if model.jnt_bodyid[joint] in self._links]
        self._joint_names = [model.joint(joint).name for joint in joints]
        self._joints, self._joint_dofs = model.jnt_qposadr[joints], model.jnt_dofadr[joints]
        fixed = [body for body in entries if not model.body_dofnum[body]]
        touchable = {body for body in fixed if entries[body].get("touchable")}
        self._link_contacts = LinkContacts(model, sorted(self._links), fixed, touchable, arm)
        self.steps, self._harms = 0, {}
        self.reset()

    def reset(self):
        """The simulator has been put back to its start."""
        self._lowest = self._highest = self._checked = None
        for thing in self._loose:
            thing.reset()

    def step(self, data):
        self.steps += 1
        self._qpos, self._qvel = data.qpos.copy(), data.qvel.copy()
        self._watch_the_links(self._qpos[self._joints])
        touching = self._touching(contact := data.contact)
        forces = data.efc_force[touching.rows]
        if np.count_nonzero((between := touching.between_pairs(forces)) > touching.limits):
            self._note_forces(zip(touching.pairs, between.tolist(), strict=True))
        too_fast = (np.abs(self._qvel) > self._still).tobytes()
        # A suction cup holds by a weld.
        sucked = self._model.eq_obj2id[data.eq_active != 0].tolist() if self._arm.sucks else ()
        for thing in self._loose:
            thing.is_sucked = thing.body in sucked
            moves = 1 in too_fast[thing.dofs]
            if moves or thing.is_sucked or thing.body in touching.by_a_link or thing.touched or not thing.at_rest:
                pushes = touching.pushes_on(thing.body, forces, contact.frame)
                height, up = data.xipos.item(thing.body, 2), data.xmat[thing.body, 6:].tolist()
                for kind, text in thing.follow(
                    height, up, moves, pushes, self._fingers, self._links, self._around(thing, data)
                ):
                    self._note(kind, thing.body, text)

    def _around(self, thing, data):
        """For each container: whether it is gripped, and whether a gripped thing's edge is over it."""
        gripped, (x, y, z) = {other.body for other in self._loose if other.gripped}, data.xipos[thing.body].tolist()

        def is_under(body, radius):
            there = data.xipos[body].tolist()
            return there[2] < z and math.dist(there[:2], (x, y)) < radius + thing.tallest

        return {
            body: (body in gripped, thing.gripped and is_under(body, radius))
            for body, radius in self._containers.items()
        }

    def _touching(self, contact):
        geoms, rows = contact.geom, contact.efc_address
        if (key := geoms.tobytes() + rows.tobytes()) not in self._cases:
            if len(self._cases) == _REMEMBERED_CASES:
                self._cases.clear()
            bodies = self._body_of_geom[geoms]
            self._cases[key] = Touching(bodies, rows, self._limits, self._loose_bodies, self._links)
        return self._cases[key]

    def _note_forces(self, between):
        for pair, force in between:
            for body, other in (pair, pair[::-1]):
                if force > (limit := self._limits[body]):
                    text = f"{self._names[body]} took {force:.1f} N from {self._names[other]}, and bears {limit:g}"
                    self._note("force", body, text, force)

    def _watch_the_links(self, positions):
        if self._lowest is None:
            self._lowest, self._highest = positions, positions
        self._lowest, self._highest = np.minimum(self._lowest, positions), np.maximum(self._highest, positions)
        if self._checked is not None and np.abs(positions - self._checked).max() < 1e-6:
            return
        self._checked = positions
        for (first, second), depth in self._link_contacts.at(self._qpos):
            kind = "link on link" if {first, second} <= self._links else "link on a fixed thing"
            text = f"{self._names[first]} and {self._names[second]} overlap by {depth * 1e3:.2f} mm"
            self._note(kind, (first, second), text, depth)

    def _note(self, kind, subject, text, size=0.0):
        """Keeps the worst of each harm."""
        if size > self._harms.get((kind, subject), (-1.0,))[0]:
            self._harms[kind, subject] = size, Finding(kind, text, subject=str(subject))

    def look(self):
        model, data = self._link_contacts.model, self._link_contacts.data
        data.qpos[:] = self._qpos
        mujoco.mj_kinematics(model, data)
        loose, things = {thing.body: thing for thing in self._loose}, {}
        for body, entry in self._entries.items():
            rotation, state = data.xmat[body].reshape(3, 3).copy(), ()
            if thing := loose.get(body):
                support = None if thing.support is None else self._names[thing.support]
                state = thing.gripped, thing.touched, support, not thing.at_rest
            centre = data.xipos[body] if entry["shape"] == "mesh" else data.xpos[body]
            things[entry["name"]] = ThingTruth(centre.copy(), rotation, half_extent(entry, -rotation[2]), *state)
        positions = dict(zip(self._joint_names, self._qpos[self._joints].tolist(), strict=True))
        tool, opening = data.body(self._arm.tool_frame), self._arm.opening
        truth = Truth(
            positions=positions,
            speed=float(np.abs(self._qvel[self._joint_dofs]).max()),
            travel=float((self._highest - self._lowest).max()),
            tool_position=tool.xpos.copy(),
            tool_rotation=tool.xmat.reshape(3, 3).copy(),
            width=(positions[opening[0]] - opening[1]) * opening[2] if opening else None,
            things=things,
            harms=tuple(finding for _, finding in self._harms.values()),
        )
        self._harms, self._lowest, self._highest = {}, self._qpos[self._joints], self._qpos[self._joints]
        return truth
