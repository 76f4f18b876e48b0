"""Emulates the hardware of a LeRobot user: a serial port with an arm on it, its calibration file, and webcams."""

import json
import os
import select
import threading
import time
import tty
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.description.scene_file import load_scene
from mcp_robot.description.yaml_parser import as_yaml
from mcp_robot.model.parts.lerobot_arm import Mounting
from mcp_robot.runtime.ending import or_exit
from mcp_robot.stack.scheduling import LOOP, set_priority
from mcp_robot_twin.render_process import RenderProcess, back_ends
from mcp_robot_twin.servos.motors import ServoSimulation
from mcp_robot_twin.servos.protocol import Wire
from mcp_robot_twin.servos.webcam import Webcam

_LOSS = 0.001
_STEP_NS = 4_000_000
_LONGEST_CATCH_UP_NS = 100_000_000


class Emulator:
    """Writes `profile`, a copy of the robot's that uses this port.

    `mountings` say how the servos really sit, where that is to differ from the profile.
    """

    def __init__(
        self, robot: LoadedRobot, scene: Path, folder: Path, mountings: Mapping[str, Mounting] | None = None
    ) -> None:
        arm, items = robot.require_lerobot(), load_scene(scene, robot, with_unknown=True)
        self.simulation = ServoSimulation(robot, items, arm.joints if mountings is None else mountings)
        self.wire, self._posture = Wire(self.simulation.servos, _LOSS), self.simulation.data.qpos.copy()
        folder.mkdir(parents=True, exist_ok=True)
        self.port, self.calibration, self.profile = (
            folder / name for name in ("port", "calibration.json", "robot.yaml")
        )
        self.calibration.write_text(json.dumps(self.simulation.calibration(), indent=4), encoding="utf-8")
        pipes = {name: folder / f"camera{index}.mjpeg" for index, name in enumerate(arm.cameras)}
        arm = arm.but(
            port=self.port.name,
            calibration=self.calibration.name,
            cameras={name: str(pipe) for name, pipe in pipes.items()},
        )
        files = {
            "urdf": str(robot.urdf.path),
            "srdf": robot.srdf_path and str(robot.srdf_path),
            "packages": {name: str(folder) for name, folder in robot.urdf.packages.items()},
        }
        profile = robot.profile.but(lerobot=arm, default_scene=str(scene), **files).model_dump(
            mode="json", exclude_defaults=True
        )
        self.profile.write_text(as_yaml(profile), encoding="utf-8")
        make_drawer = partial(RenderProcess, str(robot.path), str(scene), "camera", back_ends()[0])
        self._webcams = [Webcam(pipe, name, make_drawer, lambda: self._posture) for name, pipe in pipes.items()]
        self._terminal: tuple[int, ...] = ()
        self._ended = False
        self.plug_in()
        self._thread = threading.Thread(target=or_exit(self._run), name="servos", daemon=True)
        self._thread.start()

    def plug_in(self) -> None:
        with self.simulation.lock:
            self.unplug()
            self._terminal = os.openpty()
            tty.setraw(self._terminal[1])
            os.set_blocking(self._terminal[0], False)
            self.port.symlink_to(os.ttyname(self._terminal[1]))

    def unplug(self) -> None:
        """Pulls out the USB cable. The servos keep their power."""
        with self.simulation.lock:
            self.port.unlink(missing_ok=True)
            ends, self._terminal = self._terminal, ()
            for end in ends:
                os.close(end)

    def close(self) -> None:
        self._ended = True
        self._thread.join()
        self.unplug()
        for webcam in self._webcams:
            webcam.close()

    def _run(self) -> None:
        set_priority(LOOP)
        simulation, due_ns = self.simulation, time.monotonic_ns()
        while not self._ended:
            # The terminal may be closed meanwhile.
            with suppress(OSError):
                select.select(self._terminal[:1], [], [], max(due_ns - time.monotonic_ns(), 0) / 1e9)
            with simulation.lock:
                for end in self._terminal[:1]:
                    with suppress(BlockingIOError):
                        os.write(end, self.wire.hear(os.read(end, 4096)))
                if (now_ns := time.monotonic_ns()) >= due_ns:
                    simulation.advance(_STEP_NS)
                    simulation.sense()
                    self._posture, due_ns = (
                        simulation.data.qpos.copy(),
                        max(due_ns + _STEP_NS, now_ns - _LONGEST_CATCH_UP_NS),
                    )
