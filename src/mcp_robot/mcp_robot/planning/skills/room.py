"""Finds out quickly whether the hand fits at a pose, and whether the arm can bring it there. It proves nothing."""

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.kernels.continuous_collision import measure
from mcp_robot.kernels.forward_kinematics import AXIS, SLIDES
from mcp_robot.kernels.planning.ik import rotation_vector
from mcp_robot.model.collision_scene import CollisionScene
from mcp_robot.model.geometry.deterministic_math import atan2, dot, norm
from mcp_robot.model.geometry.transforms import UP, Array, about_the_vertical
from mcp_robot.model.kinematics import FULL_FREEDOM
from mcp_robot.planning.motion_planning.clearance import too_close
from mcp_robot.planning.motion_planning.ik import InverseKinematics, nearest_turn, out_of_reach, sampling_range
from mcp_robot.planning.motion_planning.line import line_ends_early, poses_along
from mcp_robot.planning.skills.base import PlanningContext
from mcp_robot.safety.verifier.allowed_collisions import AllowedCollisions

# The hand, the fingers and a held object keep this much room (m) beyond what the verifier demands in any posture.
_SPARE = {"hand": 0.002, "finger": 0.003, "held": 0.0005}
# Where it is tight, they keep this much beyond the clearance.
_TIGHT_SPARE = {"hand": 0.0025, "finger": 0.0016, "held": 0.0005}
# They and the arm also keep this much beyond what the verifier demands in the posture that they have.
_LEAST_SPARE = 0.0008
# What is close at the start of a move may get this much closer.
_NO_CLOSER = 1e-4
# A straight line is looked at in steps of these metres and radians, in which no joint may move by more than the third.
_METRES_APART, _RADIANS_APART, _LARGEST_JOINT_STEP = 0.02, 0.15, 0.5
_RANDOM_SEEDS, _MOST_POSTURES = 16, 4
# Two postures are the same if no joint differs by this much.
_SAME_POSTURE = 0.3
# A swivel is searched for in so many steps, to within the second (rad), from a guess that is off by the third at most.
_SWIVELS, _SWIVELLED, _GUESS_ERROR = 6, 0.002, 0.3


class Room:
    """The room around the hand and the arm in a context's snapshot, with whatever the hand holds there.

    A tool's pose is 4x4 in the base frame, and a `width` is that between the fingers.
    """

    def __init__(self, context: PlanningContext, lowest_held: float = np.inf) -> None:
        self._context, self._group, self._kinematics = context, context.bodies.group, context.bodies.kinematics
        self._scene = scene = CollisionScene(context.bodies, context.snapshot)
        self._contacts = contacts = AllowedCollisions(scene, lowest_held, from_rest=False)
        roles = scene.roles[scene.first]
        self._pairs = pairs = np.flatnonzero(scene.with_object & (roles != "link") & np.isfinite(contacts.depth))
        self._kept_clear, self._of_a_finger = ~contacts.may_touch[pairs], roles[pairs] == "finger"
        spare = np.array([_SPARE[role] for role in roles[pairs]])
        self._roomy = contacts.full_margin[pairs] * self._kept_clear + spare
        least = np.array([_TIGHT_SPARE[role] for role in roles[pairs]])
        self._tight = self._group.safety.clearance * self._kept_clear + least
        self._arm_pairs = np.flatnonzero(~contacts.may_touch & scene.joint_reach.any(axis=1))
        self._table = contacts.table(self._arm_pairs, contacts.margin)
        self._arm_needs = contacts.full_margin[self._arm_pairs] + _LEAST_SPARE
        self._first_blocked: tuple[tuple[str, str], float, float] | None = None
        self._first_failure: Refusal | None = None

    def _hand_distances(self, tool: Array, width: float, exact_below: Array) -> Array:
        frames = self._scene.place(self._group.coordinates(self._scene.snapshot.robot.positions, width), tool)
        return self._scene.distances(frames, self._pairs, exact_below)

    def leaving(self, tool: Array, posture: Array, width: float) -> "Room":
        """Lets whatever is too close at that pose and posture stay as close, unless it overlaps an obstacle."""
        now = self._hand_distances(tool, width, self._roomy) - _NO_CLOSER
        now[self._kept_clear & (now < -_NO_CLOSER)] = np.inf
        self._roomy, self._tight = np.minimum(self._roomy, now), np.minimum(self._tight, now)
        self._arm_needs = np.minimum(self._arm_needs, self._arm_distances(posture, width).sum(axis=0) - _NO_CLOSER)
        return self

    def fits(
        self,
        tool: Array,
        width: float,
        room: float = 0.0,
        is_tight: bool = False,
        but_for_the_fingers: bool = False,
        gripped: str = "",
    ) -> bool:
        """True if the hand is clear, with an extra `room` (m) from all that it may not touch.

        The fingers may meet the object `gripped`, and are not checked at all with `but_for_the_fingers`.
        """
        self._context.effort.checkpoint()
        needed = (self._tight if is_tight else self._roomy) + room * self._kept_clear
        distances = self._hand_distances(tool, width, needed)
        distances[self._of_a_finger & but_for_the_fingers] = np.inf
        if gripped:
            names = np.array([body.name for body in self._scene.bodies])[self._scene.second[self._pairs]]
            distances[self._of_a_finger & (names == gripped)] = np.inf
        if (distances >= needed).all():
            return True
        worst = int((distances - needed).argmin())
        blocked = self._scene.names(self._pairs[worst]), float(distances[worst]), float(needed[worst])
        self._first_blocked = self._first_blocked or blocked
        return False

    def fits_along(self, start: Array, end: Array, width: float, is_tight: bool = False) -> bool:
        """True if the hand is clear on the straight line, once it has left `start`."""
        poses = poses_along(start, end, _METRES_APART, _RADIANS_APART)
        return all(self.fits(pose, width, is_tight=is_tight) for pose in reversed(poses))

    def _arm_distances(self, posture: Array, width: float) -> Array:
        x, out = self._group.coordinates(posture, width), np.tile(self._arm_needs, (3, 1))
        measure(*self._scene.tables, self._table, x, 0.0 * x, self._scene.placements.copy(), out)
        return out[:2]

    def _fail(self, failure: Refusal) -> None:
        self._first_failure = self._first_failure or failure

    def is_clear(self, posture: Array, width: float) -> bool:
        """True if no part of the robot is too close to anything that it may not touch."""
        self._context.effort.checkpoint()
        distances, reliefs = self._arm_distances(posture, width)
        if (lacking := self._arm_needs - reliefs - distances).max(initial=0.0) <= 0.0:
            return True
        worst = int(lacking.argmax())
        found = self._arm_pairs[worst], float(distances[worst]), float(distances[worst] + lacking[worst])
        self._fail(Refusal([too_close(self._scene, *found, "In the preferred way")]))
        return False

    @cached_property
    def _random_seeds(self) -> Array:
        now = np.array(self._scene.snapshot.robot.positions)
        samples = np.random.default_rng(0).uniform(*sampling_range(self._group, now), (_RANDOM_SEEDS, len(now)))
        return np.asarray(now + (samples - now) * np.linspace(0.3, 1.0, _RANDOM_SEEDS)[:, None])

    def _seeds(self, tool: Array) -> Iterator[Array]:
        """Yields the present posture, that and the first one turned towards the tool, and then random ones."""
        yield (now := np.array(self._scene.snapshot.robot.positions))
        row = self._kinematics.chain[1]
        for posture in (now, self._group.start_positions):
            frames = self._kinematics.joint_frames(self._group.coordinates(posture))
            if abs(sense := float(dot(frames[1, 2, :3], row[AXIS : AXIS + 3]))) > 0.9 and not row[SLIDES]:
                was, wanted = (
                    atan2(y, x) for x, y in (frames[-1, :2, 3] - frames[1, :2, 3], tool[:2, 3] - frames[1, :2, 3])
                )
                posture = posture + np.eye(len(now))[0] * sense * math.remainder(wanted - was, math.tau)
            yield np.clip(posture, self._group.lower, self._group.upper)
        yield from self._random_seeds

    def postures(self, tool: Array, width: float, tolerance: float = 0.0) -> Iterator[Array]:
        """Yields a few different postures in which the tool is there and the robot is clear, the nearest first."""
        self._context.effort.left -= 1
        solver, found = InverseKinematics(self._kinematics, tool, tolerance), list[Array]()
        now = np.array(self._scene.snapshot.robot.positions)
        # With a tolerance, the orientations that are nearest to the wanted one come first, and then any.
        loose = map(solver.position_from, self._seeds(tool)) if tolerance else ()
        for solution in itertools.chain(map(solver.near, self._seeds(tool)), loose):
            if solution is None:
                continue
            posture = nearest_turn(self._group, solution, now)
            if all(np.abs(posture - other).max() > _SAME_POSTURE for other in found):
                found.append(posture)
                if self.is_clear(posture, width):
                    yield posture
            if len(found) == _MOST_POSTURES * (1 + 2 * bool(tolerance)):
                return
        if not found:
            self._fail(out_of_reach(self._group, tool, solver.miss))

    def postures_near(self, tool: Array, width: float, seeds: Iterable[Sequence[float] | Array]) -> Iterator[Array]:
        """Yields the posture that each seed leads to, if the tool is there and the robot is clear."""
        solver = InverseKinematics(self._kinematics, tool)
        found = (solver.near(np.array(seed)) for seed in seeds)
        return (posture for posture in found if posture is not None and self.is_clear(posture, width))

    def is_within_reach(self, tool: Array) -> bool:
        """True if the tool can be at that position in some orientation, whatever is in the way."""
        solver = InverseKinematics(self._kinematics, tool, math.pi)
        return any(solver.position_from(seed) is not None for seed in self._seeds(tool))

    def followed(self, posture: Array, goals: Sequence[Array], width: float) -> Array | None:
        """Returns the posture after straight lines to each goal in turn, or None if the arm cannot follow them."""
        for goal in goals:
            poses = poses_along(start := self._kinematics.tool_at(posture), goal, _METRES_APART, _RADIANS_APART)
            for step, pose in enumerate(poses):
                there = InverseKinematics(self._kinematics, pose).near(posture)
                if there is None or np.abs(there - posture).max() > _LARGEST_JOINT_STEP:
                    self._fail(line_ends_early(step / len(poses), norm((goal - start)[:3, 3])))
                    return None
                if not self.is_clear(posture := there, width):
                    return None
        return posture

    def swivel(self, tool: Array, pivot: Array, most: float = math.inf) -> float | None:
        """Returns the turn about the vertical through `pivot` after which the arm can give its tool that pose.

        An arm of fewer than six joints can tilt its tool only towards one side, which depends on where the tool is.
        Returns None if there is no such turn within `most` radians.
        """
        if len(self._group.joint_names) >= FULL_FREEDOM:
            return 0.0
        turn = 0.0
        if norm(tool[:2, 2]) > 0.1:
            outwards = pivot[:2] - self._kinematics.joint_frames(self._scene.start)[1, :2, 3]
            turn = math.remainder(atan2(outwards[1], outwards[0]) - atan2(tool[1, 2], tool[0, 2]), math.pi)
        if abs(turn) > most + _GUESS_ERROR:
            return None
        self._context.effort.left -= 1
        seeds = list(itertools.islice(self._seeds(tool), 3))
        for _ in range(_SWIVELS):
            pose = about_the_vertical(tool, pivot, turn)
            solver = InverseKinematics(self._kinematics, pose, math.pi)
            errors = [
                (np.array(rotation_vector(pose[None], self._kinematics.tool_at(found)[None])), found)
                for seed in seeds
                if (found := solver.near(seed)) is not None
            ]
            if not errors:
                return None
            error, seed = min(errors, key=lambda entry: norm(entry[0]))
            if norm(error) < _SWIVELLED:
                return turn if abs(turn) <= most else None
            if abs(error[2]) < 0.2 * norm(error):
                return None
            turn, seeds = turn + norm(error) * norm(error) / float(dot(error, UP)), [seed]
        return None

    def refusal_to(self, task: str) -> Refusal:
        """Returns a refusal that says why the arm first failed, or else why the hand first did not fit."""
        if self._first_failure:
            return Refusal(v.but(message=f"To {task}: {v.message}") for v in self._first_failure.violations)
        if self._first_blocked is None:
            return refusal("unreachable", f"The arm cannot turn its hand as it would have to, to {task}.")
        names, distance, needed = self._first_blocked
        message = f"There is no room to {task}. In the preferred way, {names[0]} would be too close to {names[1]}."
        return refusal("scene_collision", message, bodies=names, value=distance, limit=needed, unit="m")
