"""Uses the cameras to take pictures, locate pixels, detect objects and scan for undeclared obstacles."""

import itertools
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mcp_robot.contracts.calls import Detect, Locate
from mcp_robot.contracts.perception import Detection, Detections, Location, Sighting
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.contracts.world import CameraImage, Snapshot, VehicleState
from mcp_robot.model.collision_model import CollisionModel
from mcp_robot.model.geometry.transforms import Array
from mcp_robot.model.parts.cameras import Camera
from mcp_robot.stack.sensing import AllSensors
from mcp_robot.stack.world.frames import FrameSource, Stream, stamp_of, unavailable
from mcp_robot.stack.world.history import JointHistory
from mcp_robot.stack.world.views import published_lens, view_of
from mcp_robot.world.perception import locating
from mcp_robot.world.perception.detecting import detect
from mcp_robot.world.perception.images import file_of
from mcp_robot.world.perception.naming import Names
from mcp_robot.world.perception.pointing import index_at, region_of
from mcp_robot.world.perception.scan import Scan, fixed_objects
from mcp_robot.world.perception.shown_size import rescaled, shown_size
from mcp_robot.world.perception.view import View
from mcp_robot.world.vantage import Vantage

_FRAMES_KEPT = 8
# A frame in which a smaller share of the pixels has depth is refused, so that it is not taken for empty space.
_LEAST_DEPTH_SHARE = 0.05


@dataclass(frozen=True)
class _Kept:
    number: int
    camera: Camera
    frames: dict[Stream, Any]
    x: Array
    taken: float
    # A vehicle's state just before the picture.
    vehicle: VehicleState | None


class Sight:
    def __init__(
        self,
        cameras: FrameSource,
        bodies: CollisionModel,
        sensors: AllSensors,
        history: JointHistory,
        now: Callable[[int], Snapshot],
    ) -> None:
        self._bodies, self._robot, self._cameras = bodies, bodies.robot, cameras
        self._sensors, self._history, self._now = sensors, history, now
        # The count starts from the clock, so that a number from before a restart is not taken for a new frame.
        self._numbers = itertools.count(time.time_ns() // 1_000_000 % 1_000_000_000)
        self._kept: deque[_Kept] = deque(maxlen=_FRAMES_KEPT)
        self._lock, self._names = threading.Lock(), Names()

    def forget(self) -> None:
        with self._lock:
            self._kept.clear()
            self._names = Names()

    def _take(self, camera: Camera, *streams: Stream) -> _Kept:
        vehicle = self._now(0).robot.vehicle if self._robot.vehicle else None
        frames = self._cameras.frames(camera, streams, self._sensors.stamp_ns)
        stamp_ns = stamp_of(frames.get("depth") or frames["color"])
        self._sensors.read(stamp_ns)
        kept = _Kept(next(self._numbers), camera, frames, self._history.at(stamp_ns), time.monotonic(), vehicle)
        with self._lock:
            self._kept.extend([kept] * ("color" in streams))
        return kept

    def _view(self, kept: _Kept) -> View:
        return view_of(self._robot, kept.camera, kept.frames, kept.x)[0]

    @staticmethod
    def _image(camera: Camera, message: Any) -> CameraImage:
        try:
            mime_type, data = file_of(message)
        except ValueError as error:
            raise unavailable(camera, f"a frame cannot be read, as {error}.") from None
        return CameraImage(camera=camera.name, mime_type=mime_type, data=data)

    def image(self, name: str | None) -> CameraImage:
        camera = self._robot.camera(name)
        return self._image(camera, self._cameras.frames(camera, ("color",), self._sensors.stamp_ns)["color"])

    def look(self, name: str | None) -> Sighting:
        """Takes a picture and keeps it for `locate`. This works even while nothing publishes the depth."""
        camera = self._robot.camera(name)
        has_depth = camera.depth_topic and self._cameras.is_published(camera.depth_topic)
        kept = self._take(camera, "color", "info", "depth") if has_depth else self._take(camera, "color", "info")
        view = self._view(kept)
        return Sighting(
            frame=kept.number,
            image=self._image(camera, kept.frames["color"]),
            width=view.width,
            height=view.height,
            lens=camera.intrinsics or published_lens(camera, kept.frames.get("info")),
            coordinates=tuple(kept.x.tolist()),
        )

    def _recall(self, number: int, name: str | None) -> _Kept:
        with self._lock:
            kept = next((kept for kept in self._kept if kept.number == number), None)
        if kept is None:
            raise refusal("stale_state", f"Frame {number} is no longer kept. Call get_camera_image again.")
        if name not in (None, kept.camera.name):
            raise refusal("malformed", f"Frame {number} is of camera {kept.camera.name}, not of {name}.")
        if (age := time.monotonic() - kept.taken) > (limit := kept.camera.max_age):
            message = f"The picture is {age:.3g} s old, and counts for {limit:g} s. Call get_camera_image again."
            raise refusal("stale_state", message, value=age, limit=limit, unit="s")
        return kept

    def locate(self, call: Locate) -> Location:
        kept = self._recall(self.look(call.camera).frame if call.frame is None else call.frame, call.camera)
        view = self._view(kept)
        u, v = locating.camera_pixel(view, call.u, call.v)
        if call.height is not None or not kept.camera.depth_topic:
            supports = fixed_objects(self._now(0))
            return locating.on_support(view, kept.number, u, v, call.height or 0.0, supports)
        if view.raw_depth is None:
            raise unavailable(kept.camera, f"nothing publishes on {kept.camera.depth_topic}. `height` needs no depth.")
        return locating.by_depth(view, kept.number, u, v)

    def _scan_of(self, kept: _Kept, view: View) -> Scan:
        if np.isfinite(view.depth).mean() < _LEAST_DEPTH_SHARE:
            raise unavailable(kept.camera, "its depth is nearly all holes. Is it covered?")
        now = self._now(stamp_of(kept.frames["depth"]))
        if (base := self._robot.base) and Vantage(kept.vehicle).is_left(now.robot.vehicle, base.drift):
            raise refusal("stale_state", "The base has moved since that picture was taken. Look again once it rests.")
        return Scan(self._bodies, now, view)

    def scan(self, camera: Camera) -> Scan:
        try:
            return self._scan_of(kept := self._take(camera, "depth", "info"), self._view(kept))
        except Refusal as refused:
            why = " Nothing moves without its look for obstacles, unless the scene says `complete: true`."
            raise Refusal(violation.but(message=violation.message + why) for violation in refused.violations) from None

    def detect(self, call: Detect) -> tuple[Scan, Detections]:
        with_depth = [camera.name for camera in self._robot.cameras if camera.depth_topic]
        kept = None if call.frame is None else self._recall(call.frame, call.camera)
        camera = kept.camera if kept else self._robot.camera(call.camera or next(iter(with_depth), None))
        if not camera.depth_topic:
            raise unavailable(camera, f"it has no depth. Those that have: {', '.join(with_depth) or 'none'}.")
        kept = kept or self._take(camera, "color", "info", "depth")
        view, picture = view_of(self._robot, camera, kept.frames, kept.x)
        if picture is None or view.raw_depth is None:
            raise unavailable(camera, f"nothing published on {camera.depth_topic} when that picture was taken.")
        scan = self._scan_of(kept, view)
        found = detect(scan, picture, region_of(view, call.box) if call.box else None)
        with self._lock:
            named = self._names.given(scan, [seen for seen, _ in found])
        if call.pixel:
            named = [named[index_at(view, call.pixel, [pixels for _, pixels in found])]]
        size = view.width, view.height
        objects = tuple(
            seen.but(pixel=tuple(map(round, rescaled(seen.pixel[0], seen.pixel[1], size, shown_size(size)))))
            for seen in named
        )
        return scan, Detections(camera=camera.name, frame=kept.number, objects=objects)

    @property
    def detected(self) -> tuple[Detection, ...]:
        """What has been detected, as it was last seen."""
        with self._lock:
            return tuple(self._names.remembered.values())
