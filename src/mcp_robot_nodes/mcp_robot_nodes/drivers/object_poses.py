"""Where the tracked objects are, from TF frames and PoseStamped topics."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from geometry_msgs.msg import PoseStamped

from mcp_robot.contracts.violations import refusal
from mcp_robot.contracts.world import Pose
from mcp_robot.description.scene_file import SceneItem
from mcp_robot.model.geometry.deterministic_math import dot
from mcp_robot.model.geometry.mesh_origin import centre_pose
from mcp_robot.model.geometry.transforms import Array, inverse, to_pose
from mcp_robot.model.parts.profile import Profile
from mcp_robot_ros.latest import SENSOR_QOS, Fresh, Latest
from mcp_robot_ros.lifecycle import ManagedNode
from mcp_robot_ros.messages import matrix_from, nanoseconds
from mcp_robot_ros.qos import latched
from tf2_msgs.msg import TFMessage

type _Link = tuple[str, Any, Any]

_STATIC_QOS = latched(100)
_LONGEST_CHAIN = 64


class ObjectPoses:
    """Looks up objects' poses by the newest transform of each frame. tf2_ros is not among the ROS wheels."""

    def __init__(self, node: ManagedNode, latest: Latest, profile: Profile, items: Sequence[SceneItem]) -> None:
        self._latest, self._scene_frame = latest, profile.scene_frame
        self._items = [item for item in items if item.tracked]
        self._static: dict[str, _Link] = {}
        if self._items:
            tf = node.of_driver(profile.tf_topic)
            node.listen(TFMessage, tf, self._on_transforms, SENSOR_QOS, fast=True)
            node.listen(TFMessage, f"{tf}_static", lambda links: self._static.update(self._links(links)), _STATIC_QOS)
        for topic in sorted({item.pose_topic for item in self._items if item.pose_topic}):
            node.listen(PoseStamped, node.of_driver(topic), partial(self._on_pose, topic), SENSOR_QOS, fast=True)

    @staticmethod
    def _links(message: Any) -> dict[str, _Link]:
        return {
            f"frame {link.child_frame_id}": (link.header.frame_id, link.transform.translation, link.transform.rotation)
            for link in message.transforms
        }

    def _on_transforms(self, message: Any) -> None:
        if message.transforms:
            self._latest.put(min(nanoseconds(link.header.stamp) for link in message.transforms), self._links(message))

    def _on_pose(self, topic: str, message: Any) -> None:
        link = message.header.frame_id, message.pose.position, message.pose.orientation
        self._latest.put(nanoseconds(message.header.stamp), {f"topic {topic}": link})

    def _climb(self, source: str, fresh: Fresh) -> tuple[str, Array]:
        """Follows parents up to the scene's frame or a root, and returns that with the source's pose in it."""
        pose = np.eye(4)
        for _ in range(_LONGEST_CHAIN):
            parent, position, rotation = self._static.get(source) or fresh(source).value
            source, pose = f"frame {parent}", dot(matrix_from(source, position, rotation), pose)
            if parent == self._scene_frame or not (source in self._static or self._latest.get(source)):
                return parent, pose
        raise refusal("stale_state", f"The TF tree has a loop at {source}.")

    def read(self, fresh: Fresh) -> dict[str, Pose]:
        poses = {}
        for item in self._items:
            root, pose = self._climb(f"frame {item.tf_frame}" if item.tf_frame else f"topic {item.pose_topic}", fresh)
            if root != self._scene_frame:
                base_root, base = self._climb(f"frame {self._scene_frame}", fresh)
                if base_root != root:
                    raise KeyError(f"a transform from {root} to {self._scene_frame}")
                pose = dot(inverse(base), pose)
            poses[item.object.name] = centre_pose(item.object, to_pose(pose))
        return poses
