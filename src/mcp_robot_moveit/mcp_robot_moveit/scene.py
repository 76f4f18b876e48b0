"""Converts a problem's scene to MoveIt's PlanningScene message."""

import itertools
from typing import Any

from geometry_msgs.msg import Point, Pose, Quaternion
from moveit_msgs import msg
from sensor_msgs.msg import JointState
from shape_msgs.msg import Mesh, MeshTriangle, SolidPrimitive

from mcp_robot_moveit.problem import Obstacle, Primitive, Problem
from mcp_robot_ros.messages import header, xyz


def _pose(part: Primitive) -> Any:
    return Pose(position=xyz(Point, part.pose.position), orientation=xyz(Quaternion, part.pose.orientation))


def _mesh(part: Primitive) -> Any:
    triangles = [MeshTriangle(vertex_indices=list(corners)) for corners in itertools.batched(part.triangles, 3)]
    return Mesh(triangles=triangles, vertices=[xyz(Point, corner) for corner in itertools.batched(part.corners, 3)])


def _collision_object(obstacle: Obstacle) -> Any:
    # A SolidPrimitive's dimensions come in the same order as our sizes.
    parts, pieces = ([p for p in obstacle.primitives if (p.shape == "mesh") == is_mesh] for is_mesh in (False, True))
    return msg.CollisionObject(
        header=header(0, obstacle.frame),
        id=obstacle.name,
        primitives=[SolidPrimitive(type=getattr(SolidPrimitive, p.shape.upper()), dimensions=p.size) for p in parts],
        primitive_poses=list(map(_pose, parts)),
        meshes=list(map(_mesh, pieces)),
        mesh_poses=list(map(_pose, pieces)),
        operation=msg.CollisionObject.ADD,
    )


def planning_scene(problem: Problem) -> Any:
    held = [problem.held] if problem.held else []
    names = [*problem.links, *(obstacle.name for obstacle in (*problem.obstacles, *held))]
    checked = set(map(frozenset, problem.checked_pairs))
    allowed = [msg.AllowedCollisionEntry(enabled=[frozenset((a, b)) not in checked for b in names]) for a in names]
    return msg.PlanningScene(
        robot_state=msg.RobotState(
            joint_state=JointState(name=list(problem.start), position=list(problem.start.values())),
            attached_collision_objects=[
                msg.AttachedCollisionObject(link_name=item.frame, object=_collision_object(item)) for item in held
            ],
        ),
        allowed_collision_matrix=msg.AllowedCollisionMatrix(entry_names=names, entry_values=allowed),
        world=msg.PlanningSceneWorld(collision_objects=list(map(_collision_object, problem.obstacles))),
    )
