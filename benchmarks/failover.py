"""Every node, killed and frozen, during a trajectory and during a controller, with the hardware's time-outs."""

import itertools
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks.report import row, spread
from mcp_robot.description.robot_loader import LoadedRobot
from tests.support.core import CONFIG
from tests.support.failover import MOTIONS, NODES, OnRos2Control, OnTheTwin, lose
from tests.support.hardware import LOOPBACK, on_a_twin
from tests.support.needs import is_installed
from tests.support.ros2_control import Real
from tests.support.stack import running

CASES = list(itertools.product(("freeze", "kill"), MOTIONS, NODES))
COUNT = len(CASES)
_AIM, _DOMAIN = 0.3, 56
_DRIVER = """format: 1
arm: {controller: arm/follow_joint_trajectory, streaming: {controller: stream}}
gripper: {controller: hand/gripper_cmd, action: ParallelGripperCommand}
"""


@contextmanager
def _on_ros2_control(folder):
    (file := folder / "driver.yaml").write_text(_DRIVER)
    (scene := folder / "scene.yaml").write_text("format: 1\ncomplete: true\nobjects: []\n")
    options, robot = (
        ("--robot", "panda", "--driver", file, "--scene", scene),
        LoadedRobot(CONFIG / "robots" / "panda.yaml", driver=file),
    )
    with closing(Real(folder, robot, options, _DOMAIN)) as driver:
        driver.start()
        with running(folder / "stack", "--mode", "hardware", "--domain", _DOMAIN, *options, **LOOPBACK) as stack:
            yield stack, OnRos2Control(stack, robot)


@contextmanager
def _on_the_twin(folder):
    with on_a_twin(folder) as stack:
        yield stack, OnTheTwin(stack)


def run(count):
    delays, is_real = [], is_installed("controller_manager")
    row("the driver", "ros2_control, on its mock hardware" if is_real else "the twin")
    rig = _on_ros2_control if is_real else _on_the_twin
    with tempfile.TemporaryDirectory() as folder, rig(Path(folder)) as (stack, robot):
        for how, during, node in itertools.islice(itertools.cycle(CASES), count):
            delays.append(lose(stack, node, how, during, robot))
            row(f"{how} {node} during a {during}", f"slows after {delays[-1] * 1e3:.0f} ms")
    row(f"from the loss to braking, {count} cases", spread(delays), f"at most {_AIM * 1e3:.0f} ms")
    return max(delays) <= _AIM
