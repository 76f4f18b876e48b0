"""The robot without dynamics: it jumps to each trajectory's end, and a grasp attaches the object."""

import itertools
from collections.abc import Iterable

import mujoco
import numpy as np

from mcp_robot.contracts.world import SceneObject
from mcp_robot.model.geometry.shapes import dropped
from mcp_robot.model.geometry.transforms import Array, inverse, shifted, to_matrix, to_pose
from mcp_robot_twin.model import wxyz
from mcp_robot_twin.simulation import Simulation

_SENSING_RANGE = 0.05
_TOUCHING = 1e-6
_MAX_ADVANCES = 200
# A jump is followed in steps of this many seconds, to find what the fingers push on the way.
_PUSH_STEP = 0.02
_GLIDE_NS = 20_000_000


class KinematicSimulation(Simulation):
    _held: tuple[str, Array] | None = None

    def _settle(self) -> None:
        self._held = None

    def wrench(self) -> Array:
        """Touchable surfaces push back on the tool as springs."""
        tool, force = self._frame(self._tool), np.zeros(3)
        parts = self.robot.group().gripper.fingers if self.robot.group().gripper else (self.robot.group().tool_frame,)
        for name in (item.object.name for item in self.items if item.object.touchable):
            gap, ends = min((self._nearest(part, name) for part in parts), key=lambda nearest: nearest[0])
            self.robot_forces[self._objects[name]] = self.robot.group().arm.stiffness * max(-gap, 0.0)
            if gap < 0.0:
                force += self.robot.group().arm.stiffness * (ends[3:] - ends[:3])
        return np.concatenate([force @ tool[:3, :3], np.zeros(3)])

    def advance(self, duration_ns: int) -> None:
        self._glide(duration_ns)
        self.data.qvel[self._velocity_index] = 0.0
        if self.stream_controller.active:
            step = self.stream_controller.command - self.arm_state()[0]
            self.data.qvel[self._velocity_index[self._arm]] = step / (duration_ns / 1e9)
            self._move(self._arm, self.stream_controller.command)
        remaining = self.arm_controller.remaining
        while self.arm_controller.moving:
            tool = self._frame(self._tool)
            pushable = [item.object.name for item in self.items if item.object.pushable and self._held is None]
            wanted = self.arm_controller.update(_PUSH_STEP if pushable else remaining, *self.arm_state(), exact=True)
            self._move(self._arm, wanted[0])
            for name in pushable:
                self._push(name, (self._frame(self._tool) - tool)[:3, 3] * (1.0, 1.0, 0.0))
        if self.gripper_controller.moving:
            self._grip(self.gripper_controller.target)
            self.gripper_controller.finish(self.finger_state()[0])

    def _glide(self, duration_ns: int) -> None:
        steps = -(-duration_ns // _GLIDE_NS) if self.vehicle else 1
        for step in range(steps):
            if self.vehicle:
                self.vehicle.glide(duration_ns / steps / 1e9)
                self._move(self._arm, self.arm_state()[0])
            self._pass((duration_ns + step) // steps)

    def _move(self, joints: Iterable[int], positions: Array) -> None:
        self.data.qpos[self._position_index[np.asarray(joints)]] = positions
        mujoco.mj_kinematics(self.model, self.data)
        if self._held:
            self._put(self._held[0], self._frame(self._tool) @ self._held[1])

    def _put(self, name: str, frame: Array) -> None:
        address = self.model.jnt_qposadr[self.model.body_jntadr[self._objects[name]]]
        self.data.qpos[address : address + 7] = *frame[:3, 3], *wxyz(to_pose(frame))
        mujoco.mj_kinematics(self.model, self.data)

    def _nearest(self, link: str, name: str) -> tuple[float, Array]:
        """Returns the signed distance, and the nearest points of the link and the object as six world coordinates."""
        model, found = self.model, [(_SENSING_RANGE, np.zeros(6))]
        links = next((links for links in self.robot.group().hand.finger_links if link in links), (link,))
        ours = np.flatnonzero(np.isin(model.geom_bodyid, [model.body(one).id for one in links]))
        theirs = np.flatnonzero(model.geom_bodyid == self._objects[name])
        for first, second in itertools.product(ours, theirs):
            ends = np.zeros(6)
            found.append((float(mujoco.mj_geomDistance(model, self.data, first, second, _SENSING_RANGE, ends)), ends))
        return min(found, key=lambda nearest: nearest[0])

    def _gap(self, finger: str, name: str) -> float:
        return self._nearest(finger, name)[0]

    def _push(self, name: str, travel: Array) -> None:
        length = float(np.linalg.norm(travel))
        if length > _TOUCHING and self.robot.group().gripper:
            depth = -min(self._gap(finger, name) for finger in self.robot.group().gripper.fingers)
            if depth > _TOUCHING:
                self._put(name, shifted(self._frame(self._objects[name]), travel * min(depth / length, 1.0)))

    def _open_to(self, width: float) -> None:
        self._move(self._fingers, self._finger_positions(self.robot.group().hand.stroke.position_for(width)))

    def _contact_width(self, finger: str, name: str, width: float) -> float | None:
        """Returns the opening, in metres, at which one closing finger meets an object, or None if it misses."""
        # A swinging finger's tip is further out than its pad, so it takes shorter steps.
        per_metre = (
            0.5 if self.robot.group().hand.fixed_finger else 1.0 if self.robot.group().hand.stroke.is_linkage else 2.0
        )
        for _ in range(_MAX_ADVANCES):
            self._open_to(width)
            if (gap := self._gap(finger, name)) < _TOUCHING:
                return width
            if (width := width - gap * per_metre) < 0.0:
                break
        return None

    def _pinch(self, name: str, start: float) -> tuple[float, Array] | None:
        """Returns the opening at which the fingers would stop on an object, and its 4x4 pose after they slid it.

        It is None if a finger misses the object.
        """
        gripper, fixed, frame = (
            self.robot.group().hand.gripper,
            self.robot.group().hand.fixed_finger,
            self._frame(self._objects[name]),
        )
        contacts = [self._contact_width(finger, name, start) for finger in gripper.fingers if finger != fixed]
        if len(met := [contact for contact in contacts if contact is not None]) < len(contacts):
            return None
        if not fixed:
            self._open_to(self.robot.group().hand.max_width)
            first, second = (self.data.body(finger).xpos for finger in gripper.fingers)
            across = self._frame(self._tool)[:3, :3] @ gripper.opens_along
            return sum(met) / 2, shifted(frame, across * np.sign(across @ (second - first)) * (met[0] - met[1]) / 4)
        slid = shifted(frame, self._frame(self._tool)[:3, :3] @ gripper.opens_along * -self._gap(fixed, name))
        self._put(name, slid)
        against = self._contact_width(next(finger for finger in gripper.fingers if finger != fixed), name, start)
        self._put(name, frame)
        return None if against is None else (against, slid)

    def _grip(self, position: float) -> None:
        start, target = map(self.robot.group().hand.stroke.width_at, (self.finger_state()[0], position))
        if self._held and target > start:
            name, self._held = self._held[0], None
            self._put(name, to_matrix(dropped(self._as_now(name), tuple(map(self._as_now, self._objects))).pose))
        for item in (item.object for item in self.items if item.object.graspable and self._held is None):
            if (pinch := self._pinch(item.name, start)) and pinch[0] > target:
                self._held, start = (item.name, inverse(self._frame(self._tool)) @ pinch[1]), pinch[0]
        self._open_to(start if self._held else target)
        self.efforts[self._fingers] = effort = self.gripper_controller.force if self._held else 0.0
        if self._held:
            body = self._objects[self._held[0]]
            self.peak_forces[body] = max(self.peak_forces[body], effort / self.robot.group().hand.effort_per_newton)

    def _as_now(self, name: str) -> SceneObject:
        return next(item.object for item in self.items if item.object.name == name).but(pose=self.object_pose(name))
