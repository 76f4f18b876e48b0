"""The SO-101 behind an emulated bus, with LeRobot's real classes between it and the stack."""

import os
import sys
from contextlib import closing, contextmanager

import numpy as np
import yaml

from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot_twin.servos import protocol
from mcp_robot_twin.servos.emulator import Emulator
from tests.support.cameras import profile_with, write
from tests.support.core import CONFIG
from tests.support.hardware import LOOPBACK, PATIENT
from tests.support.stack import eventually, running

SO101, BARE_DESK = CONFIG / "robots" / "so101.yaml", CONFIG / "scenes" / "bare_desk.yaml"
# Apart from those of simulated stacks.
_DOMAIN = 57


@contextmanager
def emulated(folder, profile=SO101, scene=BARE_DESK, mountings=None):
    before = sys.getswitchinterval()
    # A servo answers within milliseconds, whatever the test's own threads are doing.
    sys.setswitchinterval(0.0005)
    try:
        with closing(Emulator(LoadedRobot(profile), scene, folder, mountings)) as emulator:
            yield emulator
    finally:
        sys.setswitchinterval(before)


@contextmanager
def on_the_bus(home, emulator, *options):
    place = ("--domain", _DOMAIN, "--namespace", f"bus{os.getpid()}")
    with running(
        home, "--robot", emulator.profile, "--driver", "lerobot", *place, *PATIENT, *options, **LOOPBACK
    ) as stack:
        yield stack


def changed_profile(emulator, **lerobot):
    profile = yaml.safe_load(emulator.profile.read_text())
    profile["lerobot"].update(lerobot)
    return write(emulator.profile.with_name("changed.yaml"), profile)


def joints_of(emulator):
    with emulator.simulation.lock:
        return np.append(emulator.simulation.arm().state()[0], emulator.simulation.arm().finger_state()[0])


def place_of(emulator, name):
    with emulator.simulation.lock:
        return emulator.simulation.object_pose(name).position


def powered(emulator):
    return [servo[protocol.TORQUE_ENABLE] for servo in emulator.simulation.servos]


def torque_cuts(emulator):
    return sum(servo.torque_cuts for servo in emulator.simulation.servos)


@contextmanager
def furthest_travel(emulator):
    """Yields a list whose one number follows how far any joint has been from where it is now, at every step."""
    simulation, start, furthest = emulator.simulation, joints_of(emulator), [0.0]
    sense = simulation.sense

    def watching():
        furthest[0] = max(furthest[0], np.abs(joints_of(emulator) - start).max())
        sense()

    simulation.sense = watching
    try:
        yield furthest
    finally:
        simulation.sense = sense


def let_time_pass(emulator, seconds):
    """For showing that nothing happens."""
    until_ns = emulator.simulation.time_ns + seconds * 1e9
    eventually(lambda: emulator.simulation.time_ns > until_ns, "the simulator to run")


def small_webcam(folder):
    """A profile whose pictures a CPU can learn from."""
    near = {"position": [0.42, -0.05, 0.22], "look_at": [0.2, -0.05, 0.02], "resolution": [96, 72]}
    return profile_with(folder / "small.yaml", "so101", **near)


def put_down(emulator, name, place, height=None):
    with (simulation := emulator.simulation).lock:
        joint = simulation.model.body(f"object:{name}").jntadr[0]
        simulation.data.joint(joint).qpos[:2] = place
        if height is not None:
            simulation.data.joint(joint).qpos[2:] = height, 1.0, 0.0, 0.0, 0.0
