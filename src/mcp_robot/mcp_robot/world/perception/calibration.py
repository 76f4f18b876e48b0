"""Finds a fixed camera's pose, and optionally its intrinsics, from images of a marker that the robot carries.

Forward kinematics gives the pose of the marker's link. The marker's pose on that link is estimated too.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from mcp_robot.contracts.perception import Lens
from mcp_robot.model.geometry.transforms import Array, inverse, transform
from mcp_robot.world.perception.lens import project, rays

_SIGMAS = 3.0


@dataclass(frozen=True)
class Observation:
    """The marker's corners in one image.

    `link` is the 4x4 pose of the marker's link in the base frame. `points` are (N, 3) in the marker's frame, and
    `pixels` are (N, 2).
    """

    link: Array
    points: Array
    pixels: Array


@dataclass(frozen=True)
class Calibration:
    """The result of a calibration. `pose` is the 4x4 pose of the camera's optical frame in the base frame.

    `pixel_error` is the RMS reprojection error. `position_error` (m) and `angle_error` (rad) are three standard
    deviations. `accuracy` (m) is the error to expect in a point near the robot.
    """

    pose: Array
    lens: Lens
    pixel_error: float
    position_error: float
    angle_error: float
    accuracy: float


def _nudged(pose: Array, by: Array) -> Array:
    return np.asarray(pose @ transform(by[:3], Rotation.from_rotvec(by[3:6]).as_matrix()))


def _lens(given: Lens, values: Array) -> Lens:
    if not len(values):
        return given
    focal, cx, cy, k1, k2 = values.tolist()
    return Lens(fx=focal, fy=focal, cx=cx, cy=cy, distortion=(k1, k2, 0.0, 0.0, 0.0))


def _in_base(observations: Sequence[Observation], marker: Array) -> Array:
    return np.vstack([seen.points @ (pose := seen.link @ marker)[:3, :3].T + pose[:3, 3] for seen in observations])


def calibrate(observations: Sequence[Observation], marker: Array, lens: Lens, lens_is_known: bool) -> Calibration:
    """Fits the camera's pose by least squares, and its lens too unless `lens_is_known`.

    `marker` is a rough 4x4 pose of the marker on its link. No guess at the camera's pose is needed.
    """
    pixels = np.vstack([seen.pixels for seen in observations])
    flat = np.ascontiguousarray(rays(lens, pixels)[:, :2])
    _, turn, shift = cv2.solvePnP(
        _in_base(observations, marker), flat, np.eye(3), np.zeros(4), flags=cv2.SOLVEPNP_SQPNP
    )
    first = inverse(transform(np.ravel(shift), Rotation.from_rotvec(np.ravel(turn)).as_matrix()))

    def in_camera(values: Array) -> Array:
        camera = _nudged(first, values)
        return np.asarray((_in_base(observations, _nudged(marker, values[6:])) - camera[:3, 3]) @ camera[:3, :3])

    def misses(values: Array) -> Array:
        return (project(_lens(lens, values[12:]), in_camera(values)) - pixels).ravel()

    start = np.append(np.zeros(12), [] if lens_is_known else [lens.fy, lens.cx, lens.cy, 0.0, 0.0])
    least = np.where(np.arange(len(start)) == 12, 1.0, -np.inf)
    fit = least_squares(misses, start, bounds=(least, np.inf), x_scale="jac", loss="soft_l1")
    pixel_error = float(np.sqrt(2 * np.square(fit.fun).mean()))
    # The corners of one picture err together, as when a joint has play, so each picture counts once.
    variance = np.square(fit.fun).mean() * len(pixels) / len(observations)
    spread = np.diag(np.linalg.pinv(fit.jac.T @ fit.jac, rcond=1e-14, hermitian=True)) * variance
    found = _lens(lens, fit.x[12:])
    return Calibration(
        pose=_nudged(first, fit.x),
        lens=found,
        pixel_error=pixel_error,
        position_error=_SIGMAS * float(np.sqrt(spread[:3].sum())),
        angle_error=_SIGMAS * float(np.sqrt(spread[3:6].sum())),
        accuracy=_SIGMAS * pixel_error * float(in_camera(fit.x)[:, 2].max()) / found.fy,
    )
