"""The twin alone, in place of a real robot. It runs by the wall clock, and waits for nobody."""

import socket
import sys
import threading
import time
from hashlib import sha256

from std_msgs.msg import String

from mcp_robot.errors import ConfigError
from mcp_robot.runtime.deadlines import allow_for_load, wait_until
from mcp_robot.runtime.ending import or_exit
from mcp_robot.stack.scheduling import LOOP, set_priority, set_priority_of_the_other_threads
from mcp_robot_control.controller_parameters import Parameters
from mcp_robot_control.link import Link
from mcp_robot_nodes.drivers.ros2_control.stop_signals import LATCHED
from mcp_robot_twin.twin import Twin

_STATE_PERIOD = 0.01
_LOOK_AROUND_SECONDS = 1.0
# Threads switch this often, in seconds, so that a command does not wait for the physics to release Python's lock.
_SWITCH_INTERVAL = 0.0005


class FreeTwin(Twin):
    def __init__(self, lag: float, jitter: float, parameters: Parameters) -> None:
        super().__init__()
        self._controller_parameters = parameters
        self._lag, self._jitter, self._began = lag, jitter, time.monotonic()

    def configure(self) -> None:
        # Like a real robot's, its time does not wait.
        allow_for_load(False)
        robot = self.settings.load_robot()
        if robot.vehicle:
            self._served = {robot.vehicle.odometry_topic: robot.vehicle.odometry_topic}
        else:
            self._served = {group.arm.controller: f"{group.arm.controller}/_action/status" for group in robot.arms}
        # A stack would command both, and hear the joints of both.
        self.crowded = f"another robot serves {' or '.join(self._served)} in this domain. Choose another --domain."
        left = self._began + _LOOK_AROUND_SECONDS - time.monotonic()
        if not all(map(self._claim, self._served.values())) or wait_until(lambda: self._most_publishers() > 0, left):
            raise ConfigError(self.crowded)
        self.build(Link(self, self._lag, self._jitter), True, self._controller_parameters)
        self._description = self.broadcast(String, "robot_description", LATCHED)

    def _most_publishers(self) -> int:
        return max(int(self.count_publishers(topic)) for topic in self._served.values())

    def _claim(self, topic: str) -> bool:
        """Claims a controller's topic by binding an abstract socket. Returns False if another twin has claimed it.

        The claim is seen by every process that shares our loopback, and it ends with this process.
        """
        place = f"{self.context.get_domain_id()} {self.resolve_topic_name(topic)}"
        claim = socket.socket(socket.AF_UNIX)
        self.until_cleanup(claim.close)
        try:
            claim.bind(f"\0mcp-robot twin {sha256(place.encode()).hexdigest()}")
        except OSError:
            return False
        return True

    def has_company(self) -> bool:
        """True if another robot serves one of our controllers.

        Discovery has no deadline, so this may show only after the start.
        """
        return self.active and self._most_publishers() > 1

    def activate(self) -> None:
        self._description.publish(String(data=self.simulation.robot.urdf.published()))
        self.simulation.run_free()
        self._resting = threading.Event()
        self._loop = threading.Thread(target=or_exit(self._run), name="physics", daemon=True)
        self._loop.start()
        # The loop runs in real time where that is permitted, as a real robot's does.
        sys.setswitchinterval(_SWITCH_INTERVAL)
        set_priority_of_the_other_threads(LOOP)
        set_priority(LOOP)

    def deactivate(self) -> None:
        self._resting.set()
        self._loop.join()

    def _run(self) -> None:
        due = time.monotonic()
        while not self._resting.wait(due - time.monotonic()):
            with self.simulation.present():
                self.publish()
                self.manager.publish_state()
            self.actions.report()
            due = max(due + _STATE_PERIOD, time.monotonic())
