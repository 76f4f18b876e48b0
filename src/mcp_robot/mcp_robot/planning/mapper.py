"""Tier 4: turns poses into timed joint trajectories. The verifier checks the result, and trusts none of it."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from mcp_robot.contracts.calls import MapMotion
from mcp_robot.contracts.planning import ActionChunk, Trajectory, TrajectoryChunk, TrajectoryChunks
from mcp_robot.contracts.violations import Refusal, Violation, refusal
from mcp_robot.contracts.world import Pose, Snapshot
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.collision_scene import CollisionScene
from mcp_robot.model.duration import chunk_duration
from mcp_robot.model.geometry.deterministic_math import dot
from mcp_robot.model.geometry.transforms import Array, angle_between, inverse, to_matrix
from mcp_robot.model.group_view import seen_by
from mcp_robot.model.objects.grasp import Fingers
from mcp_robot.model.prediction import after, with_tool_at
from mcp_robot.model.standing_command import from_the_command
from mcp_robot.model.vehicles.obstacle_map import ObstacleMap
from mcp_robot.planning.motion_planning.clearance import Clearance
from mcp_robot.planning.motion_planning.detour import with_a_way
from mcp_robot.planning.motion_planning.given import as_commanded, led_in
from mcp_robot.planning.motion_planning.ik import InverseKinematics, out_of_reach
from mcp_robot.planning.motion_planning.line import straight_line
from mcp_robot.planning.motion_planning.search import Search, find_path
from mcp_robot.planning.motion_planning.shortening import smooth_path
from mcp_robot.planning.motion_planning.timing import TimeParameterization
from mcp_robot.planning.motion_planning.upright import Upright
from mcp_robot.runtime import ids
from mcp_robot.runtime.determinism import DeterministicRNG
from mcp_robot.safety.verifier.handling.tilt import LoadTilt

# Each search is the index of an IK solution and a share of the padding. A tight passage needs the smaller share.
_SEARCHES = ((0, 1.0), (0, 0.3), (1, 0.3))
_ALONG_A_WAY_OUT = np.arange(101) / 100


def map_motion(
    bodies: CollisionModel, rng: DeterministicRNG, call: MapMotion, search: Search = find_path
) -> TrajectoryChunks:
    """Maps the actions in turn, and stops at the first that cannot be mapped."""
    snapshot = call.snapshot
    chunks: list[TrajectoryChunk] = []
    for ordinal, action in enumerate(call.chunks, call.first_ordinal):
        if chunks:
            snapshot = after(bodies, snapshot, chunks[-1])
        trajectory, tool_goal = None, []
        try:
            bodies, snapshot = seen_by(bodies, snapshot, action.group)
            if action.travel:
                action = action.but(travel=with_a_way(ObstacleMap(bodies, snapshot), action.travel))
            elif action.kind == "move":
                generator = rng.generator(call.plan_id, f"mapper/{ordinal}")
                trajectory = _Move(bodies, snapshot, action, generator, search).trajectory()
        except Refusal as refused:
            return TrajectoryChunks(chunks=tuple(chunks), violations=refused.violations)
        if trajectory:
            end = trajectory.positions[-len(trajectory.joint_names) :]
            tool_goal = np.round(bodies.kinematics.tool_at(end)[:3, 3], 6).tolist()
        chunk_id = ids.chunk_id(call.plan_id, ordinal, action, trajectory)
        chunks.append(
            TrajectoryChunk(
                chunk_id=chunk_id,
                action=action.but(trajectory=None),
                trajectory=trajectory,
                duration=chunk_duration(bodies, snapshot, action, trajectory),
                tool_goal=tuple(tool_goal),
            )
        )
    return TrajectoryChunks(chunks=tuple(chunks))


class _Move:
    def __init__(
        self, bodies: CollisionModel, snapshot: Snapshot, action: ActionChunk, rng: np.random.Generator, search: Search
    ) -> None:
        self._bodies, self._kinematics, self._group = bodies, bodies.kinematics, bodies.group
        self._measured, snapshot = np.array(snapshot.robot.positions), from_the_command(bodies, snapshot)
        self._snapshot, self._action, self._rng, self._search = snapshot, action, rng, search
        self._start = np.array(snapshot.robot.positions)
        # A straight move in joint space is a recovery move (see way_out.py). Any other starts within the limits, or
        # only just beyond them, so its start is clipped.
        self._is_a_way_out = action.linear and action.pose is None
        if not self._is_a_way_out:
            self._start = np.clip(self._start, self._group.lower, self._group.upper)

    def trajectory(self) -> Trajectory:
        action = self._action
        if action.trajectory is not None:
            start = np.array(self._snapshot.robot.positions)
            return led_in(self._group, as_commanded(self._group, action.trajectory, start), self._measured, start)
        tool = self._tool_goal()
        clearance = self._clearance(tool)
        if obstruction := clearance.obstruction(self._start, "At the start already"):
            held, staying = self._snapshot.robot.held, self._clearance(to_matrix(self._snapshot.robot.tool_pose))
            if held and not staying.obstruction(self._start, ""):
                message = f"{held} rests on {obstruction.bodies[1]}. Lift it clear before a move to somewhere lower."
                obstruction = obstruction.but(message=message)
            elif obstruction.code == "self_collision":
                obstruction = obstruction.but(message=f"{obstruction.message} Have the operator move the arm clear.")
            raise Refusal([obstruction])
        if self._is_a_way_out:
            path = self._start + _ALONG_A_WAY_OUT[:, None] * (action.joint_positions - self._start)
        elif action.pose is None:
            path = self._free_path(clearance, [self._group.nearest(np.array(action.joint_positions), self._start)])
        elif action.linear:
            path = self._line(clearance, tool)
        else:
            path = self._free_path(clearance, self._postures(tool))
        return TimeParameterization(self._kinematics, clearance, action).trajectory(path)

    def _tool_goal(self) -> Array:
        action = self._action
        if action.pose is None:
            self._require_within_limits(action.joint_positions)
            return self._kinematics.tool_at(action.joint_positions)
        return self._tool_for(action.pose)

    def _tool_for(self, pose: Pose) -> Array:
        action, state = self._action, self._snapshot.robot
        if not action.pose_of_held:
            return to_matrix(pose)
        if (held := self._snapshot.held_object) is None:
            raise refusal("grasp_failed", f"The gripper holds nothing, so it cannot {action.summary}.")
        return dot(to_matrix(pose), inverse(to_matrix(held.pose)), to_matrix(state.tool_pose))

    def _require_within_limits(self, positions: tuple[float, ...]) -> None:
        group = self._group
        if len(positions) != len(group.joint_names):
            raise refusal("malformed", f"A move needs a pose or {len(group.joint_names)} joint positions.")
        limits = np.clip(positions, group.lower, group.upper).tolist()
        violations = [
            Violation(
                code="position_limit",
                message=f"{name} cannot go to {position:g} {unit}; its limit is {limit:g}.",
                joint=name,
                value=position,
                limit=limit,
                unit=unit,
            )
            for name, unit, position, limit in zip(group.joint_names, group.units, positions, limits, strict=True)
            if position != limit
        ]
        if violations:
            raise Refusal(violations)

    def _clearance(self, tool: Array) -> Clearance:
        snapshot, push, lowest = self._snapshot, None, np.inf
        now = to_matrix(snapshot.robot.tool_pose)
        if self._action.linear and angle_between(now, tool) < 0.005:
            push = Fingers(self._bodies, snapshot).push(tool[:3, 3] - now[:3, 3])
        if held := snapshot.held_object:
            ends = (with_tool_at(snapshot, at).find(held.name) for at in (tool, *map(self._tool_for, self._action.via)))
            lowest = min(item.pose.position[2] for item in (held, *ends))
        load = None if self._action.effect == "pour" else LoadTilt.of(self._kinematics, snapshot)
        return Clearance(
            CollisionScene(self._bodies, snapshot, push), lowest, Upright(self._kinematics, load) if load else None
        )

    def _postures(self, tool: Array) -> Iterator[Array]:
        solver, solved = InverseKinematics(self._kinematics, tool, self._action.orientation_tolerance), False
        seed = self._action.joint_positions
        if seed and (posture := solver.near(np.array(seed))) is not None:
            solved = True
            yield self._group.nearest(posture, self._start)
        for posture in solver.solutions(self._start, self._rng):
            solved = True
            yield posture
        if not solved:
            raise out_of_reach(self._group, tool, solver.miss)

    def _line(self, clearance: Clearance, tool: Array) -> Array:
        # IK comes first, so that an unreachable goal is refused as such, and no line is drawn to it.
        next(self._postures(tool))
        goals, tolerance = [*map(self._tool_for, self._action.via), tool], self._action.orientation_tolerance
        return straight_line(self._kinematics, clearance, self._start, goals, tolerance)

    def _free_path(self, clearance: Clearance, postures: Iterable[Array]) -> Array:
        obstructions: list[Violation] = []

        def clear_postures() -> Iterator[Array]:
            for posture in postures:
                if obstruction := clearance.obstruction(posture, "At the goal"):
                    obstructions.append(obstruction)
                else:
                    yield posture

        goals: list[Array] = []
        remaining = clear_postures()
        for index, padding_share in _SEARCHES:
            goals += itertools.islice(remaining, index + 1 - len(goals))
            if index >= len(goals):
                break
            clearance.between(self._start, goals[index], padding_share)
            # No other back end can keep a load upright.
            if corners := (find_path if clearance.upright else self._search)(
                clearance, self._start, goals[index], self._rng
            ):
                return smooth_path(corners, clearance.is_free)
        if not goals:
            raise Refusal(obstructions[:1])
        raise refusal(
            "no_path",
            f"No collision-free path{' that keeps the load upright' * bool(clearance.upright)} was found to "
            f"{self._action.summary}. Try by way of another pose.",
        )
