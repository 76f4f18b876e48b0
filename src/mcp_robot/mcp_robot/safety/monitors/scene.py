"""Watches the rest of a running chunk's path for objects that are added to it, or that move into it."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from mcp_robot.contracts.violations import Violation
from mcp_robot.contracts.world import Pose, SceneObject, Snapshot
from mcp_robot.model.collision_scene import separation
from mcp_robot.model.geometry.deterministic_math import norm
from mcp_robot.model.geometry.shapes import bottom
from mcp_robot.model.objects.containers import carried_names
from mcp_robot.model.prediction import with_joints_at, with_object_shifted
from mcp_robot.model.reading import Reading
from mcp_robot.model.robot import RobotModel
from mcp_robot.model.vehicles.map_frame import in_base, in_map
from mcp_robot.safety.authority.state_staleness import displacement
from mcp_robot.safety.monitors.base import Monitor
from mcp_robot.safety.verifier.allowed_collisions import top_of
from mcp_robot.safety.verifier.continuous_collision import Sweep
from mcp_robot.safety.verifier.explain import collision
from mcp_robot.safety.verifier.motion import Motion

# One call sweeps this many cells of the far path, so that a very long path cannot delay a stop.
_CELLS_PER_LOOK = 60
# This much of the path is swept at once, however fine its cells. It is several times as long as a stop.
_NEAR_SECONDS = 1.5


def with_moved_objects(robot: RobotModel, known: Snapshot, poses: Mapping[str, Pose]) -> Snapshot | None:
    """Returns `known` with the new pose of each object that has moved and is not held, or None if none has.

    `poses` are in the map frame.
    """
    carried = carried_names(known)
    before = [item for item in known.every_object if item.name in poses and item.name not in carried]
    now = in_base(known.robot.vehicle, tuple(item.but(pose=poses[item.name]) for item in before))
    tolerance = robot.safety.pose_tolerance
    moved = {new.name: new for old, new in zip(before, now, strict=True) if displacement(old, new) > tolerance}
    objects = tuple(moved.get(item.name, item) for item in known.every_object)
    return known.but(id="", objects=objects, attachments=()) if moved else None


class _RemainingPath:
    """Sweeps a chunk from `time` on for collisions with the given objects alone.

    Those that are `wavering` may not have moved at all, so they are allowed to use up the clearance.
    """

    def __init__(self, motion: Motion, time: float, objects: Sequence[SceneObject], wavering: set[str]) -> None:
        group, rest = motion.group, motion.cells.after(time)
        there = with_joints_at(motion.bodies, motion.snapshot, rest.points[0, 0, motion.group.joint_columns])
        # They may still be touched. But no check has allowed them to be gripped or pushed where they now are.
        obstacles = (
            item.but(
                graspable=False,
                pushable=False,
                touchable=item.touchable or item.pushable or (item.graspable and group.holder is not None),
            )
            for item in objects
        )
        objects = (*([there.held_object] if there.held_object else []), *obstacles)
        there = there.but(objects=objects, clutter=(), attachments=())
        self._motion = remaining = Motion(motion.bodies, there, motion.chunk, rest)
        collision_scene, contacts = remaining.collision_scene, remaining.contacts
        is_wavering = np.array([body.name in wavering for body in collision_scene.bodies])[collision_scene.second]
        spare = group.safety.clearance * is_wavering
        floor = contacts.floor(contacts.deepest) - spare
        contacts.margin = contacts.margin - spare
        self.sweep = Sweep(remaining, np.flatnonzero(collision_scene.with_object), floor)
        self.sweep.advance(int(rest.times.searchsorted(time + _NEAR_SECONDS)))

    def violations(self) -> list[Violation]:
        contacts = self._motion.contacts
        return [
            collision("scene_collision", self._motion, hit, contacts.floor(contacts.depth))
            for hit in self.sweep.hits[:1]
        ]


class SceneMonitor(Monitor):
    """Proves the rest of the path again against each object that is added or moves. `scene` is the newest seen."""

    def __init__(self, motion: Motion) -> None:
        self._motion, self._safety, self.scene = motion, motion.robot.safety, motion.snapshot
        self._certified = {item.name: item for item in motion.snapshot.every_object}
        self._seen = dict(self._certified)
        # The far part of the path is still to be swept for these objects. The flag says that one has only just changed.
        self._unswept: dict[str, SceneObject] = {}
        self._has_news = False
        self._far: _RemainingPath | None = None

    def continued_by(self, motion: Motion) -> "SceneMonitor":
        """Returns the monitor for a chunk that joins this one.

        A change of scene since its certificate is swept anew.
        """
        following = SceneMonitor(motion)
        if self.scene.stamp_ns >= motion.snapshot.stamp_ns:
            following.see(self.scene)
        return following

    @cached_property
    def _meant_to_move(self) -> set[str | None]:
        motion = self._motion
        push = motion.collision_scene.push
        carried = carried_names(motion.snapshot) | carried_names(motion.after_grip)
        return {*carried, push.name if push else None}

    def _moved_by(self, item: SceneObject) -> float:
        return displacement(self._certified[item.name], item) if item.name in self._certified else np.inf

    def see(self, scene: Snapshot) -> None:
        self.scene, safety = scene, self._safety
        if self._motion.chunk.action.kind == "wait":
            return
        objects = {item.name: item for item in in_base(self._motion.snapshot.robot.vehicle, in_map(scene))}
        self._seen = {name: item for name, item in self._seen.items() if name in objects}
        self._unswept = {name: item for name, item in self._unswept.items() if name in objects}
        for name, item in objects.items():
            if name in self._seen and displacement(self._seen[name], item) <= safety.pose_tolerance:
                continue
            self._seen[name] = item
            # The certificate's clearance covers that much.
            if self._moved_by(item) > safety.clearance and name not in self._meant_to_move:
                self._unswept[name], self._has_news = item, True

    def check(self, time: float, reading: Reading | None = None) -> list[Violation]:
        """The near part of the path is swept as soon as something changes, and the far part a little at each call."""
        if self._has_news or (self._unswept and self._far is None):
            objects, self._has_news = list(self._unswept.values()), False
            # Each of two readings of an object that stands still may be off by the clearance.
            wavering = {item.name for item in objects if self._moved_by(item) <= 2 * self._safety.clearance}
            path = _RemainingPath(self._motion, time, objects, wavering)
            if violations := path.violations() or self._before_the_pushed(time, objects, wavering):
                return violations
            if self._far is None or path.sweep.done:
                self._far, self._unswept = self._far or path, {}
        if (far := self._far) is None:
            return []
        self._far = None if far.sweep.advance(_CELLS_PER_LOOK).done else far
        return far.violations()

    def _before_the_pushed(self, time: float, objects: Sequence[SceneObject], wavering: set[str]) -> list[Violation]:
        """A pushed object goes ahead of the fingers, so it can meet what they never reach."""
        motion, clearance = self._motion, self._safety.clearance
        if (push := motion.collision_scene.push) is None or not norm(push.travel):
            return []
        now, end = (motion.kinematics.tool_pose(x)[:3, 3] for x in (motion.curve.at(time), motion.curve.end))
        left = push.travel * min(norm(end - now) / norm(push.travel), 1.0)
        pushed = with_object_shifted(motion.snapshot, push.name, push.travel - left).find(push.name)
        swept = motion.bodies.of_swept_object(pushed, left)
        for body in (body for item in objects for body in motion.bodies.of_object(item)):
            is_support = top_of(body) <= bottom(pushed) + 2 * clearance
            distance, _ = separation(swept, swept.placement, body, body.placement)
            if not is_support and distance < (limit := 0.0 if body.name in wavering else clearance):
                message = f"{pushed.name} would be pushed into {body.name}, which has come into its way."
                bodies = pushed.name, body.name
                return [
                    Violation(
                        code="scene_collision", message=message, bodies=bodies, value=distance, limit=limit, unit="m"
                    )
                ]
        return []
