"""Keeps what is believed about the scene: the operator's and the agent's objects, what was seen and what is held."""

import itertools
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from mcp_robot.contracts.calls import GetSnapshot
from mcp_robot.contracts.limits import MAX_OBJECTS, require_at_most
from mcp_robot.contracts.violations import refusal, unknown_name
from mcp_robot.contracts.world import Clutter, Pose, RobotState, SceneObject, Snapshot, VehicleState
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.collision_scene import separation
from mcp_robot.model.geometry.deterministic_math import dot, norm, norms
from mcp_robot.model.geometry.transforms import Array, inverse, to_matrix, to_pose
from mcp_robot.model.objects.containers import contents_of
from mcp_robot.model.objects.grasp import Fingers
from mcp_robot.model.objects.pouring import carried_along
from mcp_robot.model.objects.seal import Cup
from mcp_robot.model.objects.supports import RESTING_GAP, Supports
from mcp_robot.model.posture import measured_posture
from mcp_robot.model.reading import Reading
from mcp_robot.model.vehicles.map_frame import frame_at, in_base, moved_by, place_of
from mcp_robot.runtime.determinism import FrozenClock, StableHasher
from mcp_robot.runtime.ids import take_snapshot
from mcp_robot.world.grasp_estimation import STALLED, as_centred, as_felt, least_grip
from mcp_robot.world.hand_estimate import HandEstimate
from mcp_robot.world.occupancy import Occupancy
from mcp_robot.world.unseen import Unseen
from mcp_robot.world.vantage import Vantage
from mcp_robot.world.world_store import Belief, Beliefs, HandBeliefs

# A base looks for the loose objects within the first of these metres, and forgets the points beyond the second.
_NEAR, _REMEMBERED_WITHIN = 1.5, 3.0


class WorldModel:
    """Combines sensor readings with the declared objects into snapshots.

    An object without a pose source stays where it was declared, until the robot moves it or a camera corrects it. A
    vehicle's objects are kept in the map frame. Its snapshots have them in the base frame, as its arm needs them.
    """

    def __init__(self, bodies: CollisionModel, objects: Sequence[SceneObject]) -> None:
        self._bodies, self._declared = bodies, objects
        self._tracked: set[str] = set()
        self.reset()

    def reset(self) -> None:
        self._objects = {item.name: item for item in self._declared}
        self._hands = {name: HandEstimate(bodies) for name, bodies in self._bodies.by_group.items()}
        # The objects that the robot has moved, each with what had been seen that cannot be that object.
        self._displaced: dict[str, tuple[Clutter, ...]] = {}
        self._was_restored, self.occupancy, self.unseen = False, Occupancy(self._bodies), Unseen()
        self._vantage = Vantage()

    @property
    def claims(self) -> list[SceneObject]:
        """The agent's objects that the hand may approach, to grasp them or to put something on them.

        Like all that has been seen, they are in the base frame.
        """
        doubted = self.in_doubt()
        return list(self._vantage.seen(i for i in doubted if i.added_by_agent and (i.graspable or i.top_seen)))

    def overlap_of(self, item: SceneObject) -> tuple[str, Array] | None:
        """Returns the name of an operator's object that it overlaps, and the offset (m) that would take it out."""
        bodies, allowed = self._bodies, self._bodies.robot.safety.pose_tolerance
        theirs = (
            body for other in self._objects.values() if not other.added_by_agent for body in bodies.of_object(other)
        )
        for body, own in itertools.product(theirs, bodies.of_object(item)):
            gap, towards = separation(body, body.placement, own, own.placement)
            if -gap > allowed:
                return body.name, -gap * towards
        return None

    def _require_apart_from_the_operators(self, item: SceneObject) -> None:
        """The fingers could otherwise grip the operator's object with this one's permission and force limit."""
        if overlap := self.overlap_of(item):
            (name, offset), limit = overlap, self._bodies.robot.safety.pose_tolerance
            message = (
                f"{item.name} would overlap the operator's {name} by {norm(offset):.4f} m. "
                f"Make it smaller, or move it by {(np.round(offset, 4) + 0.0).tolist()}."
            )
            raise refusal("not_permitted", message, bodies=(item.name, name), value=norm(offset), limit=limit, unit="m")

    def add(self, item: SceneObject) -> None:
        known = self._objects.get(item.name)
        if (known and not known.added_by_agent) or item.name in self._bodies.robot.urdf.links:
            raise refusal("not_permitted", f"The name {item.name!r} belongs to the operator's scene or the robot.")
        if known:
            raise refusal(
                "not_permitted", f"There is an object {item.name!r} already. Remove it first, or use another name."
            )
        require_at_most("The scene", len(self._objects) + 1, MAX_OBJECTS, "objects")
        if item.graspable:
            self._require_apart_from_the_operators(item)
        # Only the operator may allow an object to be touched or pushed.
        self._objects[item.name] = item.as_declared().but(added_by_agent=True, touchable=False, pushable=False)

    def remove(self, name: str, scene_file: str) -> None:
        if name not in self._objects:
            raise unknown_name("object", name, self._objects)
        if not self._objects[name].added_by_agent:
            message = f"Only the operator can remove {name}: delete it from {scene_file} and start the stack again."
            raise refusal("not_permitted", message, bodies=(name,))
        if any(name == hand.held for hand in self._hands.values()):
            raise refusal("not_permitted", f"The gripper holds {name}; put it down first.", bodies=(name,))
        del self._objects[name]
        self._displaced.pop(name, None)

    def note(self, call: GetSnapshot) -> None:
        """Records what the adapter reports: the commanded gripper width, and where an object was pushed to."""
        if call.pushed is not None and len(call.pushed_to) != 3:
            raise refusal("malformed", "pushed_to is [x, y, z].")
        if call.commanded_width is not None:
            self._hands[self._bodies.robot.group(call.group).name].squeeze.commanded_width = call.commanded_width
        if (item := self._objects.get(call.pushed or "")) and item.name not in self._tracked:
            self._predict(item.but(pose=item.pose.but(position=call.pushed_to)))

    def _predict(self, item: SceneObject) -> None:
        self._objects[item.name] = item.but(measured=False, top_seen=False, missing=False)
        seen = self.occupancy.clutter(self.claims)
        if item.name not in self._tracked:
            self._displaced[item.name] = tuple(group for group in seen if group.under != item.name)

    def in_doubt(self) -> list[SceneObject]:
        """Returns the objects that a camera may confirm or correct.

        These are the agent's objects and the untracked ones that the robot has moved, except those being carried.
        """
        carried = [hand.carried[0] for hand in self._hands.values() if hand.carried]
        held = (self._objects[hand.held] for hand in self._hands.values() if hand.held)
        carried += [item.name for container in held for item in contents_of(container, self._objects.values())]
        return [
            item
            for item in self._objects.values()
            if item.name not in carried and (item.added_by_agent or item.name in self._displaced)
        ]

    def seen_before_moving(self, name: str) -> tuple[Clutter, ...] | None:
        """Returns what else had been seen when the robot moved an object, or None if it has not moved it."""
        return self._displaced.get(name)

    def correct(self, item: SceneObject, has_moved: bool) -> None:
        """Stores an object as a camera has found it, with a new pose in the base frame if it `has_moved`.

        If it is the operator's, the points inside it are forgotten.
        """
        before = self._objects[item.name]
        item = self._vantage.mapped(item) if has_moved else item.but(pose=before.pose)
        if not item.added_by_agent and item.measured and item != before:
            self._forget_points_of(item)
        self._objects[item.name] = item

    def _forget_points_of(self, item: SceneObject) -> None:
        self.occupancy.forget(*self._vantage.seen([item]))

    def _follow(self, state: VehicleState | None) -> bool:
        """Takes what has been seen along to where a base has stopped. Returns False while the base is under way.

        No base knows its place exactly, so the cameras may then correct the untracked loose objects that it is near.
        """
        robot = self._bodies.robot
        if not (state and robot.base and any(camera.depth_topic for camera in robot.cameras)):
            return True
        if not self._vantage.is_left(state, robot.base.drift):
            return True
        if robot.base.is_moving(state):
            return False
        cloud = self._vantage.carried_over(self.occupancy.cloud, state)
        self.occupancy.restore(cloud[norms(cloud[:, :2]) < _REMEMBERED_WITHIN])
        self._vantage, self.unseen, held = Vantage(state), Unseen(), {hand.held for hand in self._hands.values()}
        loose = (i for i in self._objects.values() if i.movable and i.name not in self._tracked | held)
        self._displaced = {i.name: () for i in self._vantage.seen(loose) if norm(i.pose.position[:2]) < _NEAR}
        self._objects |= {name: self._objects[name].but(measured=False) for name in self._displaced}
        return True

    @property
    def has_lost_an_object(self) -> bool:
        """True if an operator's object is missing. Even a complete scene then has something undeclared in it."""
        return any(item.missing and not item.added_by_agent for item in self._objects.values())

    def snapshot(self, reading: Reading, sensed: Mapping[str, Pose], others: Sequence[Reading] = ()) -> Snapshot:
        """Updates the model from the sensors, and returns a snapshot. `sensed` has tracked poses in the map frame.

        `reading` is the first group's, and `others` are those of the remaining groups, in order.
        """
        self._tracked.update(sensed)
        earlier = dict(self._objects)
        for name, pose in sensed.items():
            self._objects[name] = self._objects[name].but(pose=pose, measured=True)
        readings = list(zip(self._hands.values(), (reading, *others), strict=True))
        joints = {
            name: position
            for hand, own in readings
            for name, position in hand.group.joints_at(own.positions, own.gripper_width).items()
        }
        first, *rest = (self._state_of(hand, own, joints, sensed, earlier) for hand, own in readings)
        self._was_restored = False
        clutter = self._clutter() if self._follow(first.vehicle) else ()
        return take_snapshot(first, self._in_base(first), FrozenClock(reading.stamp_ns), clutter, rest)

    def _state_of(
        self,
        hand: HandEstimate,
        reading: Reading,
        joints: Mapping[str, float],
        sensed: Mapping[str, Pose],
        earlier: Mapping[str, SceneObject],
    ) -> RobotState:
        """Returns a group's state, and moves what its hand carries. `joints` has the positions of every group."""
        posture = measured_posture(hand.group, {**reading.posture, **joints})
        bodies = hand.bodies.in_posture(posture)
        tool = bodies.kinematics.tool_at(reading.positions)
        # The state is rounded first, so that the pose in the snapshot transforms its objects back to the map frame.
        vehicle = reading.vehicle and VehicleState.model_validate(StableHasher().rounded(reading.vehicle))
        base = frame_at(place_of(vehicle)) if vehicle else None
        last_seen = hand.carried and self._objects[hand.carried[0]]
        if hand.carried and last_seen:
            pose = to_pose(dot(tool if base is None else dot(base, tool), hand.carried[1]))
            self._objects[last_seen.name] = last_seen.but(pose=pose)
        if moving := hand.held or (last_seen and last_seen.name):
            self._take_along(earlier[moving], earlier.values())
        state = hand.measured_state(reading, tool, posture)
        state = state.but(vehicle=vehicle, squeezing=hand.squeeze.feel(reading))
        taken = {other.held for other in self._hands.values() if other is not hand}
        free = tuple(item for item in self._in_base(state) if item.name not in taken)
        held = self._held(hand, bodies, reading, Snapshot(robot=state, objects=free))
        if last_seen and (held is None or held.name != last_seen.name):
            # An arm may have been moved by hand while nothing watched it.
            self._let_go(hand, last_seen if self._was_restored else self._objects[last_seen.name], earlier)
        if held and held.name not in sensed and hand.carried is None:
            self._take_up(held if base is None else moved_by(base, (held,))[0])
            hand.carried = held.name, dot(inverse(tool), to_matrix(held.pose))
        hand.held = held.name if held else None
        return self._feel_the_load(hand, reading, state.but(held=held.name, squeezing=True) if held else state)

    def _in_base(self, state: RobotState) -> tuple[SceneObject, ...]:
        return in_base(state.vehicle, tuple(self._objects.values()))

    def _clutter(self) -> tuple[Clutter, ...]:
        return *self.occupancy.clutter(self.claims), *self.unseen.clutter

    def _take_up(self, item: SceneObject) -> None:
        if item.added_by_agent:
            self._forget_points_of(self._objects[item.name])
        self._objects[item.name] = item.but(measured=False, missing=False)
        self._displaced.pop(item.name, None)

    def _take_along(self, before: SceneObject, objects: Iterable[SceneObject]) -> None:
        """Moves the untracked contents of a container that was `before` among `objects`, to where that is now."""
        if not before.is_container or (now := self._objects[before.name]).pose == before.pose:
            return
        for item in carried_along(before, now, tuple(objects)):
            if item.name not in self._tracked:
                self._forget_points_of(self._objects[item.name])
                self._predict(item)

    def _let_go(self, hand: HandEstimate, item: SceneObject, earlier: Mapping[str, SceneObject]) -> None:
        before, objects = self._objects[item.name], tuple(self._objects.values())
        # By now, a tracker may show that some of its contents have fallen with it.
        contents = {other.name for other in contents_of(earlier[item.name], earlier.values())}
        standing = (other for other in objects if not (other.missing or other.keep_out or other.name in contents))
        landing = Supports(standing).landing(item)
        # An undeclared object may be supporting it, in which case it does not drop.
        stays = landing is None or (hand.load.is_supported and landing.drop > RESTING_GAP)
        self._predict(landing.item if landing and not stays else item)
        self._take_along(before, objects)
        hand.carried = None

    def _held(
        self, hand: HandEstimate, bodies: CollisionModel, reading: Reading, world: Snapshot
    ) -> SceneObject | None:
        force = reading.grip_force
        if bodies.group.suction:
            return Cup(bodies, world).holding() if force else None
        if bodies.group.gripper is None or (force is not None and force <= least_grip(bodies.group.gripper)):
            return None
        if hand.held is None and hand.squeeze.is_jammed(reading):
            return None
        held, is_closing = Fingers(bodies, world).holding(), abs(reading.gripper_speed) > STALLED
        if hand.carried is None and world.robot.squeezing and not (held and held.name in self._tracked):
            untracked = world.but(objects=tuple(item for item in world.objects if item.name not in self._tracked))
            felt = as_felt(bodies, world) if self.claims else None
            return felt or as_centred(bodies, untracked, hand.squeeze.free_width) or held
        # Fingers that only pass through what the agent declared have not grasped it.
        return None if held and held.added_by_agent and hand.carried is None and is_closing else held

    def _feel_the_load(self, hand: HandEstimate, reading: Reading, state: RobotState) -> RobotState:
        """Weighs what is held, and finds whether something bears it."""
        group = hand.group
        hand.load.follow(state)
        is_still = np.abs(reading.velocities).max(initial=0.0) <= group.safety.rest_speed
        is_still &= abs(reading.gripper_speed) <= STALLED
        is_still &= not (group.robot.vehicle and state.vehicle and group.robot.vehicle.is_moving(state.vehicle))
        # Kinematic mode has no weights.
        if is_still and state.wrench and group.holder and not group.robot.exact:
            world = Snapshot(robot=state, objects=self._in_base(state), clutter=self._clutter())
            if held := world.held_object:
                held = hand.load.feel_load(world, held)
                self._objects[held.name] = self._objects[held.name].but(mass=held.mass, weighed=held.weighed)
            elif not state.squeezing:
                hand.load.feel_empty(world)
        return state.but(supported=hand.load.is_supported)

    def beliefs(self) -> Beliefs:
        """Returns what is worth storing.

        Tracked objects are left out, as their tracker will report them again. Cameras must confirm the rest anew.
        """
        declared, objects = {item.name: item for item in self._declared}, dict(self._objects)
        first, *rest = (hand.beliefs(objects) for hand in self._hands.values())
        for load in (hand.stored_load for hand in self._hands.values() if hand.carried and hand.stored_load):
            contents = carried_along(objects[load.name], load, tuple(objects.values())) if load.is_container else ()
            objects |= {item.name: item for item in (load, *contents)}
        return Beliefs(
            objects=tuple(
                Belief(
                    object=item.but(measured=False, top_seen=False),
                    declared=declared.get(item.name),
                    was_moved=item.name in self._displaced,
                )
                for item in objects.values()
                if item.name not in self._tracked and item is not declared.get(item.name)
            ),
            other_hands=tuple(rest),
            seen_from=self._vantage.state,
            **dict(first),
        )

    def restore(self, beliefs: Beliefs, cloud: Array) -> None:
        """Restores stored beliefs, except about objects that the operator has since changed in the scene file."""
        declared = {item.name: item for item in self._declared}
        kept = [belief.object for belief in beliefs.objects if belief.declared == declared.get(belief.object.name)]
        self._objects.update((item.name, item) for item in kept)
        stored = {hand.group: hand for hand in (beliefs, *beliefs.other_hands)}
        for hand in self._hands.values():
            hand.restore(stored.get(hand.group.key, HandBeliefs()), [item.name for item in kept])
        self._was_restored, self._vantage = True, Vantage(beliefs.seen_from)
        self.occupancy.restore(cloud)
        moved = {belief.object.name for belief in beliefs.objects if belief.was_moved}
        seen = self.occupancy.clutter(self.claims)
        self._displaced = {i.name: tuple(g for g in seen if g.under != i.name) for i in kept if i.name in moved}
