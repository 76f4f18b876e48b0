"""Franka's stop signal is its whole state, a thousand times a second, which Python cannot decode so often."""

from collections import deque
from types import SimpleNamespace

from rclpy.serialization import serialize_message
from std_msgs.msg import Bool

from franka_msgs.msg import FrankaRobotState
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.model.parts.drivers import StopSignal
from mcp_robot_nodes.drivers.ros2_control.stop_signals import StopSignals
from mcp_robot_ros import waitset_executor
from tests.support.core import CONFIG
from tests.support.stack import eventually

MOVE, REFLEX = 2, 4


def test_only_the_newest_of_frankas_states_is_decoded(monkeypatch):
    queue = deque(serialize_message(FrankaRobotState(robot_mode=mode)) for mode in [MOVE] * 99 + [REFLEX])
    handle = SimpleNamespace(take_message=lambda *_: queue and (queue.popleft(), None))
    decoded, reasons, closers, decode = [], [], [], waitset_executor.deserialize_message
    monkeypatch.setattr(waitset_executor, "deserialize_message", lambda *message: decoded.append(1) or decode(*message))
    node = SimpleNamespace(
        create_subscription=lambda kind, *_, **__: SimpleNamespace(msg_type=kind, handle=handle),
        destroy_subscription=lambda _: None,
        of_driver=str,
        until_cleanup=closers.append,
    )
    StopSignals(
        node, LoadedRobot(CONFIG / "robots" / "panda.yaml", driver=CONFIG / "drivers" / "franka.yaml"), reasons.append
    )
    eventually(lambda: reasons, "the stop")
    for close in reversed(closers):
        close()
    assert "robot_mode" in reasons[0] and len(decoded) == 1


def test_a_plain_signal_that_stops_for_one_message_is_heard():
    hearers, reasons = [], []
    node = SimpleNamespace(listen=lambda _, __, hear, *___, **____: hearers.append(hear), of_driver=str)
    signal = StopSignal(topic="running", running=(True,))
    # The last two arms share the signal, and the first has none.
    arms = [SimpleNamespace(arm=SimpleNamespace(stop_signals=signals)) for signals in ([], [signal], [signal])]
    StopSignals(node, SimpleNamespace(arms=arms), reasons.append)
    assert len(hearers) == 1
    for is_running in (True, False, True):
        hearers[0](Bool(data=is_running))
    assert reasons == ["the driver reports data = False on running"]
