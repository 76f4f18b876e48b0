"""One command as the checks see it: its curve, its collision scene and its sampled dynamics."""

import copy
from collections.abc import Callable
from functools import cached_property

import numpy as np

from mcp_robot.contracts.planning import TrajectoryChunk, Travel
from mcp_robot.contracts.world import SceneObject, Snapshot, VehicleState
from mcp_robot.kernels.rnea import ACCELERATION, POSITION, VELOCITY
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.collision_scene import CollisionScene
from mcp_robot.model.geometry.curve import Curve, bernstein
from mcp_robot.model.geometry.deterministic_math import dot, norms
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.group_view import seen_by
from mcp_robot.model.objects.grasp import Fingers, Pinch, push_along
from mcp_robot.model.objects.payload import in_tool, with_payload
from mcp_robot.model.parts.drivers import DEFAULT_CONTROL_PERIOD
from mcp_robot.model.prediction import (
    after_grip,
    followed_curve,
    in_the_chunks_turn,
    with_derived_tool_pose,
    with_joints_at,
)
from mcp_robot.model.standing_command import from_the_command
from mcp_robot.model.vehicles.obstacle_map import ObstacleMap
from mcp_robot.safety.verifier.allowed_collisions import AllowedCollisions

# A cell is a piece of one polynomial, short enough for the arm's geometry to change little in it.
_CELL_SECONDS = 0.1
# All coordinates together travel about this far in a cell at most, in radians or metres.
_CELL_TRAVEL = 0.25
_SAMPLES = np.linspace(0.0, 1.0, 5)
_SAMPLES_AT_ONCE = 2000
_BETWEEN = np.linspace(0.0, 1.0, 17)
# This matrix takes a cell's 5 samples to 17 points of the quartic through them.
_INTERPOLATE = bernstein(4, _BETWEEN) @ np.linalg.inv(bernstein(4, _SAMPLES))

# A checkpoint is called often during a verification. It may raise to abandon it, which certifies nothing.
type Checkpoint = Callable[[], None]


def no_checkpoint() -> None:
    pass


class Motion:
    """A well-formed chunk from a known state. Each property is computed on first use, and shared between checks.

    `bodies` and `snapshot` are as the chunk's `group` sees them, and the *coordinates* are that group's.
    """

    def __init__(
        self,
        bodies: CollisionModel,
        snapshot: Snapshot,
        chunk: TrajectoryChunk,
        curve: Curve | None = None,
        checkpoint: Checkpoint = no_checkpoint,
    ) -> None:
        self._given = snapshot, curve
        bodies, snapshot = seen_by(bodies, snapshot, chunk.action.group)
        self.bodies, self.kinematics, self.group, self.robot = bodies, bodies.kinematics, bodies.group, bodies.robot
        snapshot = with_derived_tool_pose(bodies, snapshot)
        if chunk.joins and chunk.trajectory and curve is None:
            snapshot = with_joints_at(
                bodies, snapshot, np.array(chunk.trajectory.positions[: len(self.group.joint_names)])
            )
        elif chunk.trajectory:
            snapshot = from_the_command(bodies, snapshot)
        self.snapshot, self.chunk, self.checkpoint = in_the_chunks_turn(self.group, snapshot, chunk), chunk, checkpoint
        self.start = self.group.coordinates_of(self.snapshot.robot)
        if curve is not None:
            self.curve = curve

    def afresh(self) -> "Motion":
        """Returns the same motion with arrays of its own, which may be overwritten with no effect on this one."""
        snapshot, curve = self._given
        return Motion(self.bodies, snapshot, self.chunk, copy.deepcopy(curve), self.checkpoint)

    @cached_property
    def after_grip(self) -> Snapshot:
        """The world once the fingers have moved, if this chunk moves them."""
        action = self.chunk.action
        return (
            self.snapshot
            if action.width is None
            else after_grip(self.bodies, self.snapshot, action.width, action.force)
        )

    @property
    def gripped(self) -> SceneObject | None:
        """What the fingers hold once this chunk is done."""
        return self.after_grip.held_object

    @cached_property
    def pinch(self) -> Pinch | None:
        """How the fingers take hold of an object, if this chunk has them do so."""
        is_a_grasp = self.gripped is not None and self.snapshot.robot.held is None
        return Fingers(self.bodies, self.snapshot).pinch() if is_a_grasp else None

    @cached_property
    def curve(self) -> Curve:
        """The curve that the controllers will follow, over the group's coordinates."""
        if self.chunk.trajectory is not None:
            return followed_curve(self.group, self.snapshot, self.chunk)
        travel = self.group.coordinates_of(self.after_grip.robot) - self.start
        seconds = abs(self.group.width_in(travel)) / self.group.gripper.speed if self.group.gripper else 0.0
        shortest = self.group.arm.control_period if self.group.has_arm else DEFAULT_CONTROL_PERIOD
        points = self.start + np.linspace(0.0, 1.0, 4)[:, None] * travel
        return Curve(np.array([0.0, max(seconds, shortest)]), points[None])

    @cached_property
    def travel(self) -> Array:
        """For each segment, a bound on the distance that all joints cover together."""
        return np.asarray(np.abs(np.diff(self.curve.points, axis=1)).sum(axis=(1, 2)))

    @cached_property
    def cells(self) -> Curve:
        """The same curve cut into short pieces, by `_CELL_SECONDS` and `_CELL_TRAVEL`."""
        counts = np.ceil(np.maximum(self.curve.lengths / _CELL_SECONDS, self.travel / _CELL_TRAVEL))
        return self.curve.subdivided(np.maximum(counts, 1).astype(np.intp))

    @cached_property
    def collision_scene(self) -> CollisionScene:
        push = push_along(self.bodies, self.snapshot, self.cells) if self.chunk.trajectory else None
        return CollisionScene(self.bodies, self.snapshot, push)

    @cached_property
    def held_track(self) -> Array:
        """The centre of the held object at the ends of the cells, (cells + 1, 3) in metres in the base frame."""
        assert self.snapshot.held_object is not None
        centre = in_tool(self.snapshot, self.snapshot.held_object)[:, 3]
        corners = [*self.cells.points[:, 0], self.cells.end]
        return dot(np.array([self.kinematics.tool_pose(x)[:3] for x in corners]), centre)

    @cached_property
    def contacts(self) -> AllowedCollisions:
        lowest = float(self.held_track[:, 2].min()) if self.snapshot.robot.held else np.inf
        return AllowedCollisions(
            self.collision_scene, lowest, self.gripped.name if self.gripped else None, not self.chunk.joins
        )

    @cached_property
    def inertias(self) -> Array:
        """The inertias of the robot's links, with the held object as a payload."""
        return with_payload(self.kinematics, self.snapshot, self.snapshot.held_object or self.gripped)

    @cached_property
    def sample_times(self) -> Array:
        """The times in seconds at which `dynamics` is given, 17 in each cell."""
        return np.asarray((self.cells.times[:-1, None] + self.cells.lengths[:, None] * _BETWEEN).ravel())

    @cached_property
    def obstacle_map(self) -> ObstacleMap:
        return ObstacleMap(self.bodies, self.snapshot)

    @property
    def journey(self) -> tuple[Travel, VehicleState]:
        """The travel and the vehicle's state at its start. Only a chunk of the kind `travel` has them."""
        assert self.chunk.action.travel and self.snapshot.robot.vehicle
        return self.chunk.action.travel, self.snapshot.robot.vehicle

    def samples(self) -> tuple[Array, Array, Array]:
        """Returns the coordinates, rates and accelerations, each (samples, coordinates), five times in each cell."""
        curves = (self.cells, self.cells.derivative, self.cells.derivative.derivative)
        x, rates, accelerations = (curve.sampled(_SAMPLES).reshape(-1, len(self.start)) for curve in curves)
        return x, rates, accelerations

    def _sampled(self, pace: float) -> Array:
        x, rates, accelerations = self.samples()
        parts = []
        for first in range(0, len(x), _SAMPLES_AT_ONCE):
            self.checkpoint()
            rows = slice(first, first + _SAMPLES_AT_ONCE)
            parts.append(
                self.kinematics.dynamics(self.inertias, x[rows], pace * rates[rows], pace * accelerations[rows])
            )
        values = np.concatenate(parts)
        return np.asarray(
            (_INTERPOLATE @ values.reshape(-1, len(_SAMPLES), values.shape[1])).reshape(-1, values.shape[1])
        )

    @cached_property
    def dynamics(self) -> Array:
        """The inverse dynamics (RNEA), with one row for each of `sample_times`, as kernels/rnea.py lays it out.

        It is computed five times in each cell and interpolated by a quartic. That is exact for whatever is
        linear in the joints' rates, so only the change of geometry within a cell can cause an error.
        """
        return self._sampled(1.0)

    @cached_property
    def statics(self) -> Array:
        """The same rows as `dynamics`, for a robot that stands still at each sample."""
        return self._sampled(0.0)

    @cached_property
    def tool_poses(self) -> Array:
        """The tool's poses (samples, 4, 4) in the base frame, at most 25 ms and 0.07 rad of the joints apart."""
        return np.array([self.kinematics.tool_pose(x) for x in self.samples()[0]])

    @cached_property
    def tool_track(self) -> tuple[Array, Array]:
        """The tool's position (times, 3) in metres in the base frame, and its speed in m/s, at `sample_times`."""
        return self.dynamics[:, POSITION:VELOCITY], norms(self.dynamics[:, VELOCITY:ACCELERATION])
