"""Predicts the world after a motion, for planning ahead. Before anything is sent, the world is measured instead."""

import numpy as np

from mcp_robot.contracts.planning import TrajectoryChunk, Travel
from mcp_robot.contracts.world import Pose, Snapshot
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.geometry.curve import Curve
from mcp_robot.model.geometry.deterministic_math import dot
from mcp_robot.model.geometry.transforms import Array, inverse, shifted, to_matrix, to_pose
from mcp_robot.model.group import Group
from mcp_robot.model.group_view import seen_by
from mcp_robot.model.objects.containers import carried_names
from mcp_robot.model.objects.grasp import Fingers, push_along
from mcp_robot.model.objects.pouring import carried_along
from mcp_robot.model.objects.seal import Cup
from mcp_robot.model.objects.supports import standing_objects
from mcp_robot.model.parts.suction import VACUUM_ON
from mcp_robot.model.vehicles.map_frame import with_vehicle_at
from mcp_robot.model.vehicles.route import duration_of

# Opening by less than this many metres only eases the grip, and releases nothing.
_RELEASE_TRAVEL = 0.0005


def with_object_at(snapshot: Snapshot, name: str, pose: Pose) -> Snapshot:
    """What lies in it goes along."""
    there = (before := snapshot.find(name)).but(pose=pose)
    contents = carried_along(before, there, snapshot.objects) if before.is_container else ()
    changed = {item.name: item for item in (there, *contents)}
    return snapshot.but(id="", objects=tuple(changed.get(item.name, item) for item in snapshot.objects))


def with_object_shifted(snapshot: Snapshot, name: str, offset: Array) -> Snapshot:
    return with_object_at(snapshot, name, to_pose(shifted(to_matrix(snapshot.find(name).pose), offset)))


def with_robot(snapshot: Snapshot, **changes: object) -> Snapshot:
    """Returns the snapshot with the robot's state changed. The clutter of a held object is dropped from it."""
    robot = snapshot.robot.but(**changes)
    carried = carried_names(snapshot.but(robot=robot)) if snapshot.clutter else set()
    clutter = tuple(group for group in snapshot.clutter if group.under not in carried)
    return snapshot.but(id="", robot=robot, clutter=clutter)


def with_tool_at(snapshot: Snapshot, tool: Array) -> Snapshot:
    """Moves the tool and what it holds, but not the joints."""
    if held := snapshot.held_object:
        carried = dot(tool, inverse(to_matrix(snapshot.robot.tool_pose)), to_matrix(held.pose))
        snapshot = with_object_at(snapshot, held.name, to_pose(carried))
    return with_robot(snapshot, tool_pose=to_pose(tool), supported=False)


def with_joints_at(bodies: CollisionModel, snapshot: Snapshot, positions: Array) -> Snapshot:
    moved = with_tool_at(snapshot, bodies.kinematics.tool_at(positions))
    return with_robot(moved, positions=tuple(positions.tolist()), velocities=(0.0,) * len(positions), commanded=())


def with_arm_at(snapshot: Snapshot, tool: Array, positions: Array) -> Snapshot:
    """Moves the tool, with what it holds, to a pose that those joint positions give it."""
    return with_robot(with_tool_at(snapshot, tool), positions=tuple(positions.tolist()), commanded=())


def with_derived_tool_pose(bodies: CollisionModel, snapshot: Snapshot) -> Snapshot:
    """Recomputes the tool's pose by forward kinematics, whatever the snapshot says of it. No object moves."""
    tool_pose = to_pose(bodies.kinematics.tool_pose(bodies.group.coordinates_of(snapshot.robot)))
    return snapshot.but(robot=snapshot.robot.but(tool_pose=tool_pose))


def with_held_weighed(snapshot: Snapshot) -> Snapshot:
    """Marks the held object as weighed. A plan assumes the declared mass, and each chunk is judged anew later."""
    objects = tuple(item.but(weighed=True) if item.name == snapshot.robot.held else item for item in snapshot.objects)
    return snapshot.but(id="", objects=objects)


def _after_switching(bodies: CollisionModel, snapshot: Snapshot, width: float) -> Snapshot:
    """A cup holds an object where it is, on its bellows."""
    held, force = snapshot.held_object, bodies.group.require_holder().max_force
    if width == VACUUM_ON:
        item = None if held or snapshot.robot.squeezing else Cup(bodies, snapshot).sealed()
        return with_robot(snapshot, grip_force=force, held=item.name, supported=True) if item else snapshot
    if held and (landing := standing_objects(snapshot).landing(held)):
        snapshot = with_object_at(snapshot, held.name, landing.item.pose)
    return with_robot(snapshot, grip_force=0.0, held=None, squeezing=False)


def after_grip(bodies: CollisionModel, snapshot: Snapshot, width: float, force: float | None) -> Snapshot:
    if bodies.group.suction:
        return _after_switching(bodies, snapshot, width)
    gripper = bodies.group.hand.gripper
    force = force if force is None and gripper.enforces_force else gripper.force_if_told(force or 0.0)
    if held := snapshot.held_object:
        if width < snapshot.robot.gripper_width + _RELEASE_TRAVEL:
            return with_robot(snapshot, grip_force=force)
        if landing := standing_objects(snapshot).landing(held):
            snapshot = with_object_at(snapshot, held.name, landing.item.pose)
    elif (pinch := Fingers(bodies, snapshot).pinch()) and width < pinch.width:
        snapshot = with_object_shifted(snapshot, pinch.object.name, pinch.shift)
        return with_robot(snapshot, gripper_width=pinch.width, grip_force=force, held=pinch.object.name, supported=True)
    elif snapshot.robot.squeezing and width < snapshot.robot.gripper_width + _RELEASE_TRAVEL:
        return with_robot(snapshot, grip_force=force)
    return with_robot(snapshot, gripper_width=width, grip_force=0.0, held=None, squeezing=False)


def in_the_chunks_turn(group: Group, snapshot: Snapshot, chunk: TrajectoryChunk) -> Snapshot:
    """Wraps continuous joints to within half a turn of the chunk's first point, as the trajectory controller does."""
    if chunk.trajectory is None or not group.continuous.any():
        return snapshot
    positions = np.array(snapshot.robot.positions)
    first = np.array(chunk.trajectory.positions[: len(positions)])
    return snapshot.but(robot=snapshot.robot.but(positions=tuple(group.nearest(positions, first).tolist())))


def followed_curve(group: Group, snapshot: Snapshot, chunk: TrajectoryChunk) -> Curve:
    """Returns the curve that the controller follows for a well-formed move, over all coordinates."""
    assert chunk.trajectory is not None
    state = snapshot.robot
    curve = Curve.followed(chunk.trajectory, np.array(state.positions), np.array(state.velocities))
    return curve.with_constant(state.gripper_width) if group.end_effector else curve


def after_travel(snapshot: Snapshot, travel: Travel) -> Snapshot:
    return with_vehicle_at(snapshot, np.array([*travel.goal, travel.yaw]), travel.skill in ("takeoff", "fly_to"))


def after(bodies: CollisionModel, snapshot: Snapshot, chunk: TrajectoryChunk) -> Snapshot:
    """Returns the world after a chunk, as the chunk's group sees it."""
    bodies, snapshot = seen_by(bodies, snapshot, chunk.action.group)
    if chunk.action.travel is not None:
        there, rotors = after_travel(snapshot, chunk.action.travel), bodies.robot.rotors
        if rotors and (state := there.robot.vehicle) and state.battery is not None:
            left = state.battery - duration_of(rotors, chunk.action) / rotors.endurance
            return with_robot(there, vehicle=state.but(battery=left))
        return there
    if chunk.trajectory is not None:
        curve = followed_curve(bodies.group, in_the_chunks_turn(bodies.group, snapshot, chunk), chunk)
        if push := push_along(bodies, snapshot, curve):
            snapshot = with_object_shifted(snapshot, push.name, push.travel)
        if (held := snapshot.held_object) and held.added_by_agent and bodies.group.can_weigh:
            snapshot = with_held_weighed(snapshot)
        there = with_joints_at(bodies, snapshot, curve.end[bodies.group.joint_columns])
        return with_robot(there, supported=True) if chunk.action.effect == "touch_down" else there
    if chunk.action.width is not None:
        return after_grip(bodies, snapshot, chunk.action.width, chunk.action.force)
    return snapshot
