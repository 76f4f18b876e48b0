"""Episodes made without a stack, through the recorder, and ways to read any episode."""

import io
import uuid
from pathlib import Path

import numpy as np
from PIL import Image
from rclpy.serialization import serialize_message
from sensor_msgs.msg import CompressedImage, JointState

from mcp_robot.contracts.execution import RunResult
from mcp_robot.contracts.recording import Intent, RunEvent
from mcp_robot.learning.episodes import summary as topics
from mcp_robot.learning.episodes.episode_store import EpisodeStore
from mcp_robot.learning.episodes.files import read_messages, read_summary
from mcp_robot.learning.episodes.recorder import Recorder
from mcp_robot.learning.layout import Layout
from mcp_robot_nodes.learner.definitions import message_type_of
from mcp_robot_ros.convert import message_type, to_message
from mcp_robot_ros.messages import header, nanoseconds
from tests.support.checkpoints import START
from tests.support.core import bodies_of, snapshot_of

LAYOUT = Layout.of(bodies_of().group)
TICK_NS, CAMERA = 20_000_000, topics.camera_topic("front")
_TYPES = {topics.JOINT_STATES: JointState, topics.SETPOINTS: JointState, topics.EVENTS: message_type(RunEvent)}


def posture(tick):
    return START + np.eye(8)[0] * 0.004 * tick


class Studio:
    """The Panda turns its first joint at a steady speed, while its camera sees an ever lighter grey."""

    def __init__(self, home, limit=10**9, cameras=()):
        self.shelf, self.warnings, self._cameras, self._now = EpisodeStore(home), [], cameras, 10**9
        types = {topic: message_type_of(kind) for topic, kind in (_TYPES | {CAMERA: CompressedImage}).items()}
        self.recorder = Recorder(self.shelf, bodies_of().robot, "physics", cameras, types, limit, self.warnings.append)

    def _tell(self, **news):
        snapshot = snapshot_of(bodies_of(), positions=posture(self._tick)[:7])
        event = RunEvent(run_id=self.id, stamp_ns=self._now, snapshot=snapshot, **news)
        self.recorder.on_event(event, serialize_message(to_message(event)), 1.0)

    def begin(self):
        self.id, self._tick = uuid.uuid4().hex, 0
        self._tell(intent=Intent(source="plan", task="turn", goal=(0.1, 0.2, 0.3)))
        return self

    def move(self, ticks, unheard=()):
        for _ in range(ticks):
            self._tick, self._now = self._tick + 1, self._now + TICK_NS
            # The arm is a milliradian behind its command.
            for topic, lead in ((topics.JOINT_STATES, 0.0), (topics.SETPOINTS, 0.25)):
                state = JointState(
                    header=header(self._now), name=LAYOUT.names, position=posture(self._tick + lead).tolist()
                )
                if self._tick not in unheard:
                    self.recorder.add(topic, self._now, serialize_message(state))
            if self._cameras:
                Image.new("RGB", (64, 48), (4 * self._tick,) * 3).save(png := io.BytesIO(), "PNG")
                picture = CompressedImage(header=header(self._now), format="png", data=png.getvalue())
                self.recorder.add(CAMERA, self._now, serialize_message(picture))
            self.recorder.tidy(0.0, 0.0)
        return self

    def end(self, status="succeeded"):
        self._tell(result=RunResult(id=self.id, status=status))
        self.recorder.tidy(2.0, 2.0)
        return self.id

    def summaries(self):
        return [read_summary(path) for path in self.shelf.files()]


def episode_of(agent, run):
    return next(episode for episode in agent("list_episodes", limit=20)["episodes"] if episode["id"] == run["id"])


def messages_of(episode, topic):
    return [message for name, _, message in read_messages(Path(episode["path"])) if name == topic]


def states_of(episode):
    """Times from its first, and the arm's positions and velocities, as they were recorded."""
    states = messages_of(episode, topics.JOINT_STATES)
    stamps = np.array([nanoseconds(state.header.stamp) for state in states])
    positions, velocities = (
        np.array([getattr(state, name)[:7] for state in states]) for name in ("position", "velocity")
    )
    return (stamps - stamps[0]) / 1e9, positions, velocities
