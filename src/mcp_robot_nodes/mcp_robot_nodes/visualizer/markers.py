"""Draws the scene and the tool's paths as rviz2 markers, in the base frame."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion, Vector3
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker, MarkerArray

from mcp_robot.contracts.planning import TrajectoryChunk
from mcp_robot.contracts.violations import Violation
from mcp_robot.contracts.world import SceneObject, Snapshot
from mcp_robot.model.geometry.curve import Curve
from mcp_robot.model.geometry.shapes import Solid, placed_solids
from mcp_robot.model.geometry.transforms import Array, to_pose, transform
from mcp_robot.model.objects.clutter import boxes_of
from mcp_robot.model.robot import RobotModel
from mcp_robot.world.robot_coordinates import columns_of, kinematics_at, positions_in, robot_coordinates
from mcp_robot_ros.messages import xyz

type _Color = tuple[float, float, float, float]

RED, GREEN = (0.9, 0.1, 0.1, 1.0), (0.1, 0.8, 0.2, 1.0)
_SEEN = (0.7, 0.2, 0.8, 0.3)
_SHAPES = {"box": Marker.CUBE, "cylinder": Marker.CYLINDER, "sphere": Marker.SPHERE}
_POINTS_PER_CHUNK = 100
_LINE_WIDTH, _SPOT_SIZE, _TEXT_LIFT, _TEXT_COLUMNS = 0.006, 0.03, 0.16, 48
# rviz2 takes the scale's x as the width of a space. Without it, words are a metre apart.
_TEXT_SCALE, _TEXT_COLOR = (0.012, 0.0, 0.03), (1.0, 0.85, 0.3, 1.0)


def _color_of(item: SceneObject) -> _Color:
    if item.keep_out:
        return 0.9, 0.1, 0.1, 0.2
    if item.added_by_agent:
        return 0.9, 0.6, 0.1, 0.6
    if item.is_container and not item.movable:
        return 0.6, 1.0, 1.0, 0.9
    return (0.2, 0.5, 0.9, 1.0) if item.movable else (0.6, 0.6, 0.6, 0.8)


class Markers:
    def __init__(self, robot: RobotModel) -> None:
        self._robot = robot

    def _marker(self, group: str, kind: int, frame: Array, scale: Iterable[float], color: _Color, **more: Any) -> Any:
        pose = to_pose(frame)
        return Marker(
            # A stamp of zero means "now", whatever the simulated time is.
            header=Header(frame_id=self._robot.profile.base_frame),
            ns=group,
            type=kind,
            pose=Pose(position=xyz(Point, pose.position), orientation=xyz(Quaternion, pose.orientation)),
            scale=xyz(Vector3, scale),
            color=ColorRGBA(**dict(zip("rgba", color, strict=True))),
            **more,
        )

    @staticmethod
    def _replacing_all(markers: list[Any]) -> Any:
        for number, marker in enumerate(markers, 1):
            marker.id = number
        return MarkerArray(markers=[Marker(action=Marker.DELETEALL), *markers])

    def scene(self, snapshot: Snapshot) -> Any:
        shown = [(item.name, item, _color_of(item)) for item in snapshot.objects]
        for clutter in (group for group in snapshot.clutter if not group.may_be_entered):
            shown += [("unseen" if clutter.unseen else "seen", box, _SEEN) for box in boxes_of(clutter)]
        return self._replacing_all(
            [self._solid(group, *placed, color) for group, item, color in shown for placed in placed_solids(item)]
        )

    def _solid(self, group: str, solid: Solid, frame: Array, color: _Color) -> Any:
        if solid.polytope is None:
            return self._marker(group, _SHAPES[solid.shape], frame, 2 * solid.half_extents, color)
        points = [xyz(Point, corner) for corner in solid.polytope.corners[solid.polytope.triangles.ravel()].tolist()]
        return self._marker(group, Marker.TRIANGLE_LIST, frame, (1.0, 1.0, 1.0), color, points=points)

    def _tool_at(self, chunk: TrajectoryChunk, times: Iterable[float], x: Array) -> list[Array]:
        """Returns the position of the chunk's tool at each time, in seconds into the chunk.

        Each position has shape (3,), in metres in the base frame. The other groups are at the robot's coordinates `x`.
        """
        assert chunk.trajectory is not None
        first = np.array(chunk.trajectory.positions[: len(chunk.trajectory.joint_names)])
        curve = Curve.followed(chunk.trajectory, first, 0.0 * first)
        kinematics = kinematics_at(self._robot.group(chunk.action.group), x)
        return [kinematics.tool_at(curve.at(time))[:3, 3] for time in times]

    def _lines(self, group: str, chunks: Iterable[TrajectoryChunk], color: _Color, x: Array) -> list[Any]:
        paths, x = [], x.copy()
        for chunk in chunks:
            if trajectory := chunk.trajectory:
                paths.append(self._tool_at(chunk, np.linspace(0.0, chunk.duration, _POINTS_PER_CHUNK), x))
                # One group can carry another, whose later paths then begin elsewhere.
                end = trajectory.positions[-len(trajectory.joint_names) :]
                positions_in(self._robot.group(chunk.action.group), x)[:] = end
        return [
            self._marker(
                group, Marker.LINE_STRIP, np.eye(4), [_LINE_WIDTH], color, points=[xyz(Point, p) for p in path]
            )
            for path in paths
        ]

    def planned(self, chunks: Sequence[TrajectoryChunk], snapshot: Snapshot) -> Any:
        return self._replacing_all(self._lines("planned", chunks, GREEN, robot_coordinates(self._robot, snapshot)))

    def refused(self, chunk: TrajectoryChunk | None, violations: Sequence[Violation], snapshot: Snapshot) -> Any:
        """Returns the markers of a refusal: the path, a spot and the reason.

        The spot is where the tool would be at the first violation. Without a path, it is where the tool is now.
        """
        if not violations:
            return self._replacing_all([])
        first = min(violations, key=lambda violation: np.inf if violation.time is None else violation.time)
        group, x = self._robot.group(chunk.action.group if chunk else None), robot_coordinates(self._robot, snapshot)
        tool = np.array(snapshot.seen_by(group.key).robot.tool_pose.position)
        place = self._tool_at(chunk, [first.time or 0.0], x)[0] if chunk and chunk.trajectory else tool
        # The label goes above the whole robot, which would otherwise hide it.
        top = max(place[2], *(frame[2, 3] for frame in kinematics_at(group, x).joint_frames(x[columns_of(group)])))
        label = transform(np.array([*place[:2], top + _TEXT_LIFT]))
        text = textwrap.fill(f"{first.code}: {first.message}", _TEXT_COLUMNS)
        return self._replacing_all(
            [
                *self._lines("refused", [chunk] if chunk else [], RED, x),
                self._marker("place", Marker.SPHERE, transform(place), [_SPOT_SIZE] * 3, RED),
                self._marker("reason", Marker.TEXT_VIEW_FACING, label, _TEXT_SCALE, _TEXT_COLOR, text=text),
            ]
        )
