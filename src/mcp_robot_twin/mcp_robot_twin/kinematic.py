"""The robot without dynamics: it jumps to each trajectory's end, and a grasp attaches the object."""

import itertools
import math
from collections import defaultdict

import mujoco
import numpy as np

from mcp_robot.contracts.world import SceneObject
from mcp_robot.model.geometry.mesh_origin import centre_pose, origin_pose
from mcp_robot.model.geometry.shapes import bottom, support_below
from mcp_robot.model.geometry.transforms import (
    UP,
    Array,
    inverse,
    shifted,
    to_matrix,
    to_pose,
)
from mcp_robot.model.objects.containers import contents_of
from mcp_robot.model.objects.pouring import carried_along
from mcp_robot_twin.arm import Joints, SimulatedArm
from mcp_robot_twin.model import wxyz
from mcp_robot_twin.simulation import Simulation
from mcp_robot_twin.vacuum import Vacuum

_SENSING_RANGE = 0.05
_TOUCHING = 1e-6
_MAX_ADVANCES = 200
# A jump is followed in steps of this many seconds, to find what the fingers push on the way.
_PUSH_STEP = 0.02
_GLIDE_NS = 20_000_000


def dropped(item: SceneObject, objects: tuple[SceneObject, ...]) -> SceneObject:
    """Returns the object as it lies after falling straight down on to whatever is under it."""
    support = support_below((other for other in objects if other.name != item.name), np.array(item.pose.position))
    if support is None:
        return item
    return item.but(pose=to_pose(shifted(to_matrix(item.pose), UP * (support[0] - bottom(item)))))


class KinematicSimulation(Simulation):
    def _settle(self) -> None:
        # For each arm that holds an object, this has its name and its pose in the tool's frame.
        self._held: dict[SimulatedArm, tuple[str, Array]] = {}
        self._pressing: defaultdict[str, dict[SimulatedArm, float]] = defaultdict(dict)
        self._peak_forces: dict[str, float] = {}

    def wrench(self, arm: SimulatedArm) -> Array:
        """Touchable surfaces push back on the tool as springs."""
        group, tool, force = arm.group, self._frame(arm.tool), np.zeros(3)
        parts = group.tool_links or (group.tool_frame,)
        for name in (item.object.name for item in self.items if item.object.touchable):
            gap, ends = min((self._nearest(part, name) for part in parts), key=lambda nearest: nearest[0])
            self._pressing[name][arm] = group.arm.stiffness * max(-gap, 0.0)
            if gap < 0.0:
                force += group.arm.stiffness * (ends[3:] - ends[:3])
        return np.concatenate([force @ tool[:3, :3], np.zeros(3)])

    def robot_force(self, name: str) -> float:
        return sum(self._pressing[name].values(), 0.0)

    def peak_force(self, name: str) -> float:
        return self._peak_forces.get(name, 0.0)

    def advance(self, duration_ns: int) -> None:
        self._glide(duration_ns)
        self.data.qvel[self.joints.dofs] = 0.0
        for arm in self.arms:
            if arm.stream_controller.active:
                step = arm.stream_controller.command - arm.state()[0]
                self.data.qvel[arm.joints.dofs] = step / (duration_ns / 1e9)
                self._move(arm.joints, arm.stream_controller.command)
            self._jump(arm)
            if arm.group.gripper and arm.gripper_controller.moving:
                self._grip(arm, arm.gripper_controller.target)
                arm.gripper_controller.finish(arm.finger_state()[0])
            if arm.vacuum:
                self._suck(arm, arm.vacuum)

    def _suck(self, arm: SimulatedArm, vacuum: Vacuum) -> None:
        vacuum.update(math.inf)
        loose = {self._objects[item.object.name]: item.object.name for item in self.items if item.object.movable}
        if arm in self._held and vacuum.sealed_on is None:
            self._let_go(arm)
        elif arm not in self._held and (body := vacuum.sealed_on or 0) in loose:
            self._held[arm] = loose[body], inverse(self._frame(arm.tool)) @ self._frame(body)

    def _jump(self, arm: SimulatedArm) -> None:
        controller = arm.trajectory_controller
        remaining = controller.remaining
        while controller.moving:
            tool = self._frame(arm.tool)
            pushable = [item.object.name for item in self.items if item.object.pushable and arm not in self._held]
            wanted = controller.update(_PUSH_STEP if pushable else remaining, *arm.state(), exact=True)
            self._move(arm.joints, wanted[0])
            for name in pushable:
                self._push(arm, name, (self._frame(arm.tool) - tool)[:3, 3] * (1.0, 1.0, 0.0))

    def _glide(self, duration_ns: int) -> None:
        steps = -(-duration_ns // _GLIDE_NS) if self.vehicle else 1
        for step in range(steps):
            if self.vehicle:
                self.vehicle.glide(duration_ns / steps / 1e9)
                self._move(self.joints, self.positions)
            self._pass((duration_ns + step) // steps)

    def _move(self, joints: Joints, positions: Array) -> None:
        self.data.qpos[joints.qpos] = positions
        mujoco.mj_kinematics(self.model, self.data)
        # One arm can carry another, as a torso does.
        for arm, (name, in_the_tool) in self._held.items():
            self._carry(name, self._frame(arm.tool) @ in_the_tool)

    def _carry(self, name: str, frame: Array) -> None:
        """Puts an object at a pose, with what lies in it."""
        before = self._as_now(name)
        objects = tuple(map(self._as_now, self._objects)) if before.is_container else ()
        self._put(name, frame)
        for item in carried_along(before, self._as_now(name), objects):
            self._put(item.name, to_matrix(origin_pose(item)))

    def _put(self, name: str, frame: Array) -> None:
        address = self.model.jnt_qposadr[self.model.body_jntadr[self._objects[name]]]
        self.data.qpos[address : address + 7] = *frame[:3, 3], *wxyz(to_pose(frame))
        mujoco.mj_kinematics(self.model, self.data)

    def _nearest(self, link: str, name: str) -> tuple[float, Array]:
        """Returns the signed distance, and the nearest points of the link and the object as six world coordinates."""
        model, found = self.model, [(_SENSING_RANGE, np.zeros(6))]
        fingers = (links for hand in self.robot.end_effectors.values() for links in hand.finger_links)
        links = next((links for links in fingers if link in links), (link,))
        ours = np.flatnonzero(np.isin(model.geom_bodyid, [model.body(one).id for one in links]))
        theirs = np.flatnonzero(model.geom_bodyid == self._objects[name])
        for first, second in itertools.product(ours, theirs):
            ends = np.zeros(6)
            found.append((float(mujoco.mj_geomDistance(model, self.data, first, second, _SENSING_RANGE, ends)), ends))
        return min(found, key=lambda nearest: nearest[0])

    def _gap(self, finger: str, name: str) -> float:
        return self._nearest(finger, name)[0]

    def _push(self, arm: SimulatedArm, name: str, travel: Array) -> None:
        length = float(np.linalg.norm(travel))
        if length > _TOUCHING and arm.group.gripper:
            depth = -min(self._gap(finger, name) for finger in arm.group.gripper.fingers)
            if depth > _TOUCHING:
                self._put(name, shifted(self._frame(self._objects[name]), travel * min(depth / length, 1.0)))

    def _open_to(self, arm: SimulatedArm, width: float) -> None:
        self._move(arm.fingers, arm.finger_positions(arm.group.hand.stroke.position_for(width)))

    def _contact_width(self, arm: SimulatedArm, finger: str, name: str, width: float) -> float | None:
        """Returns the opening, in metres, at which one closing finger meets an object, or None if it misses."""
        # A swinging finger's tip is further out than its pad, so it takes shorter steps.
        per_metre = 0.5 if arm.group.hand.fixed_finger else 1.0 if arm.group.hand.stroke.is_linkage else 2.0
        for _ in range(_MAX_ADVANCES):
            self._open_to(arm, width)
            if (gap := self._gap(finger, name)) < _TOUCHING:
                return width
            if (width := width - gap * per_metre) < 0.0:
                break
        return None

    def _pinch(self, arm: SimulatedArm, name: str, start: float) -> tuple[float, Array] | None:
        """Returns the opening at which the fingers would stop on an object, and its 4x4 pose after they slid it.

        It is None if a finger misses the object.
        """
        gripper, fixed, frame = arm.group.hand.gripper, arm.group.hand.fixed_finger, self._frame(self._objects[name])
        contacts = [self._contact_width(arm, finger, name, start) for finger in gripper.fingers if finger != fixed]
        if len(met := [contact for contact in contacts if contact is not None]) < len(contacts):
            return None
        if not fixed:
            self._open_to(arm, arm.group.hand.max_width)
            first, second = (self.data.body(finger).xpos for finger in gripper.fingers)
            across = self._frame(arm.tool)[:3, :3] @ gripper.opens_along
            return sum(met) / 2, shifted(frame, across * np.sign(across @ (second - first)) * (met[0] - met[1]) / 4)
        slid = shifted(frame, self._frame(arm.tool)[:3, :3] @ gripper.opens_along * -self._gap(fixed, name))
        self._put(name, slid)
        against = self._contact_width(arm, next(finger for finger in gripper.fingers if finger != fixed), name, start)
        self._put(name, frame)
        return None if against is None else (against, slid)

    def _let_go(self, arm: SimulatedArm) -> None:
        name, _ = self._held.pop(arm)
        if all(name != other for other, _ in self._held.values()):
            item, objects = self._as_now(name), list(map(self._as_now, self._objects))
            others = tuple(other for other in objects if other not in contents_of(item, objects))
            self._carry(name, to_matrix(origin_pose(dropped(item, others))))

    def _grip(self, arm: SimulatedArm, position: float) -> None:
        hand, held = arm.group.hand, self._held
        start, target = map(hand.stroke.width_at, (arm.finger_state()[0], position))
        if arm in held and target > start:
            self._let_go(arm)
        for item in (item.object for item in self.items if item.object.graspable and arm not in held):
            if (pinch := self._pinch(arm, item.name, start)) and pinch[0] > target:
                held[arm], start = (item.name, inverse(self._frame(arm.tool)) @ pinch[1]), pinch[0]
        self._open_to(arm, start if arm in held else target)
        self.efforts[arm.fingers.servos] = effort = arm.gripper_controller.force if arm in held else 0.0
        if arm in held:
            name = held[arm][0]
            self._peak_forces[name] = max(self.peak_force(name), effort / hand.effort_per_newton)

    def _as_now(self, name: str) -> SceneObject:
        item = next(item.object for item in self.items if item.object.name == name)
        return item.but(pose=centre_pose(item, self.object_pose(name)))
