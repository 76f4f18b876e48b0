"""calibrate-camera: has the robot show its marker to a fixed camera, and prints that camera's pose."""

import argparse
import asyncio
import math
import sys
from pathlib import Path

import numpy as np
from PIL import Image

from mcp_robot.contracts.calls import Look
from mcp_robot.contracts.perception import Sighting
from mcp_robot.contracts.violations import refusal
from mcp_robot.description.robot_loader import LoadedRobot
from mcp_robot.description.scene_file import is_complete
from mcp_robot.description.yaml_parser import as_yaml
from mcp_robot.errors import ConfigError
from mcp_robot.model.geometry.transforms import Array, angle_between, to_pose
from mcp_robot.model.group import Group
from mcp_robot.model.mounts import mount_of
from mcp_robot.model.parts.cameras import Camera, Marker
from mcp_robot.stack import endpoints
from mcp_robot.world.perception.calibration import Calibration, Observation, calibrate
from mcp_robot.world.perception.images import decoded
from mcp_robot.world.perception.marker import card_picture, find_corners
from mcp_robot.world.perception.view import View
from mcp_robot.world.perception.viewpoints import viewpoints
from mcp_robot.world.robot_coordinates import link_pose, positions_in
from mcp_robot_bridge.bridge import Bridge
from mcp_robot_bringup.home import Home
from mcp_robot_bringup.membership import Membership, running_stack
from mcp_robot_bringup.operator_moves import OperatorMoves
from mcp_robot_bringup.serving import bridge

_TRIES_PER_VIEW, _FEWEST_VIEWS = 4, 8
# Errors above these (in pixels and metres) mean that the pictures, the card or the joints' zeros are wrong.
_WORST_PIXELS, _WORST_POSITION = 3.0, 0.05
_LEAST_ACCURACY = 0.002
_INCH = 0.0254


def _say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def _write_card(marker: Marker, file: Path) -> None:
    picture = card_picture(marker)
    try:
        with file.open("xb") as pdf:
            Image.fromarray(picture).convert("1").save(pdf, "PDF", resolution=len(picture) / marker.card[0] * _INCH)
    except OSError as error:
        raise ConfigError(f"{file}: {error.strerror}") from error
    _say(f"Print {file} at its actual size. The black pattern must be {marker.size * 1000:g} mm across.")


def _fixed_camera(robot: LoadedRobot, name: str | None) -> Camera:
    fixed = {camera.name: camera for camera in robot.cameras if camera.link in (None, robot.profile.base_frame)}
    if (camera := fixed.get(name or next(iter(fixed), ""))) is None:
        raise ConfigError(f"--camera must name a fixed camera. The profile has: {', '.join(fixed) or 'none'}.")
    return camera


class _Session:
    def __init__(self, node: Bridge, group: Group, camera: Camera, speed: float) -> None:
        self._node, self._group, self._camera, self._speed = node, group, camera, speed
        self._moves = OperatorMoves(node, "calibrate-camera")

    def look(self) -> Sighting:
        return asyncio.run(self._node.call(endpoints.LOOK, Look(camera=self._camera.name), endpoints.CAMERA_TIMEOUT))

    def move_to(self, posture: Array) -> str | None:
        return self._moves.move_to(self._group, posture, self._speed)


def _observe(session: _Session, group: Group, guess: View, views: int) -> list[Observation]:
    marker, observations = group.robot.marker, list[Observation]()
    assert marker is not None
    for tried, posture in enumerate(viewpoints(group, marker, guess)):
        if len(observations) == views or tried == views * _TRIES_PER_VIEW:
            break
        if refused := session.move_to(posture):
            _say(f"A posture is left out. {refused}")
            continue
        seen = session.look()
        if corners := find_corners(marker, decoded(seen.image.data)):
            link = link_pose(group.robot, mount_of(group.robot, marker)[0], np.array(seen.coordinates))
            observations.append(Observation(link, *corners))
        _say(f"{len(observations)} of {views} views{'' if corners else '; the marker was not seen from here'}")
    return observations


def _report(found: Calibration, guess: View, views: int, with_lens: bool) -> None:
    moved, turned = np.linalg.norm(found.pose[:3, 3] - guess.pose[:3, 3]), angle_between(found.pose, guess.pose)
    error = (
        f"From {views} views, the corners are met within {found.pixel_error:.2f} px (RMS). The pose is good to "
        f"{found.position_error * 1000:.1f} mm and {math.degrees(found.angle_error):.2f} degrees (3 sigma)."
    )
    if not (found.pixel_error <= _WORST_PIXELS and found.position_error <= _WORST_POSITION):
        advice = "Check that the card is flat, firm and of its `size`, and the arm's zeros. Then try --intrinsics."
        raise refusal("unavailable", f"{error} That is too poor to use. {advice}")
    pose, lens = to_pose(found.pose), found.lens
    keys: dict[str, object] = {
        "position": np.round(pose.position, 5).tolist(),
        "orientation": np.round(pose.orientation, 6).tolist(),
        "accuracy": round(max(found.accuracy, _LEAST_ACCURACY), 4),
    }
    if with_lens:
        keys["intrinsics"] = {
            key: np.round(getattr(lens, key), 4).tolist() for key in ("fx", "fy", "cx", "cy", "distortion")
        }
    print(f"# {error}")
    print(f"# It is {moved * 1000:.1f} mm and {math.degrees(turned):.2f} degrees from where the profile has it.")
    print(f"# Give camera {guess.camera.name} these keys, and remove any look_at.")
    print(as_yaml(keys), end="")


def run(arguments: argparse.Namespace) -> int:
    home = Home()
    if (stack := running_stack(home)) is None:
        raise ConfigError(f"no stack is running in {home.path}. Start one with `up`, with a marker in its profile.")
    robot = stack.settings.load_robot()
    if robot.marker is None:
        raise ConfigError(f"{robot.path} has no part of the kind `marker`. docs/perception.md shows one.")
    if arguments.card:
        _write_card(robot.marker, Path(arguments.card))
        return 0
    camera = _fixed_camera(robot, arguments.camera)
    group = robot.group_that_carries(mount_of(robot, robot.marker)[0])
    if camera.depth_topic and not is_complete(Path(stack.settings.scene), robot):
        message = "an uncalibrated camera would take the table for an obstacle. Clear the table, and give the scene"
        raise ConfigError(f"{message} `complete: true` while you calibrate.")
    with Membership(home, None) as membership, bridge(membership) as node:
        node.wait_until_ready()
        first = (session := _Session(node, group, camera, arguments.speed)).look()
        lens, x = first.lens or camera.lens, np.array(first.coordinates)
        guess = View(camera, lens, first.width, first.height, mount_of(robot, camera)[1], x)
        observations = _observe(session, group, guess, arguments.views)
        session.move_to(positions_in(group, x))
    if len(observations) < _FEWEST_VIEWS:
        advice = "Check that the profile has the camera and the marker roughly right, and that the card faces it."
        raise refusal(
            "unavailable", f"The marker was seen {len(observations)} times, and needs {_FEWEST_VIEWS}. {advice}"
        )
    with_lens = arguments.intrinsics or first.lens is None
    found = calibrate(observations, mount_of(robot, robot.marker)[1], lens, not with_lens)
    _report(found, guess, len(observations), with_lens)
    return 0
