"""Serves snapshots of the robot and the scene, and the agent's changes to that scene."""

import threading
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np

from mcp_robot.contracts.calls import AddObject, DeclareDetected, Detect, GetSnapshot, RemoveObject
from mcp_robot.contracts.perception import Detections
from mcp_robot.contracts.violations import Refusal, refusal
from mcp_robot.contracts.world import RobotState, Snapshot
from mcp_robot.description.collision_loader import load_collision_model
from mcp_robot.description.scene_file import SceneItem, is_complete, load_scene
from mcp_robot.model.objects.resting import can_roll
from mcp_robot.model.reading import Reading
from mcp_robot.model.robot import RobotModel
from mcp_robot.model.vehicles.map_frame import in_map
from mcp_robot.safety.monitors.rest import is_at_rest
from mcp_robot.stack import endpoints
from mcp_robot.stack.component import Component, Host
from mcp_robot.stack.sensing import JointNote
from mcp_robot.stack.world.history import JointHistory
from mcp_robot.stack.world.memory import Memory
from mcp_robot.stack.world.senses import Senses
from mcp_robot.stack.world.sight import Sight
from mcp_robot.world.declaring import declare_contents, declare_named
from mcp_robot.world.perception.scan import Scan
from mcp_robot.world.perception.survey import is_at_the_fingers, survey
from mcp_robot.world.robot_coordinates import positions_in, robot_coordinates
from mcp_robot.world.vantage import Vantage
from mcp_robot.world.world_model import WorldModel


class World(Component):
    name = "world"

    def __init__(self, host: Host) -> None:
        super().__init__(host)
        self._lock = threading.RLock()
        self._resumes = self.settings.on_hardware or self.settings.restarted
        self._announce = self.host.publisher_of(endpoints.SCENE_CHANGES)
        self.host.serve(endpoints.GET_SNAPSHOT, self._get_snapshot)
        self.host.serve(endpoints.RESET_WORLD, self._reset)
        self.host.serve(endpoints.ADD_OBJECT, self._add)
        self.host.serve(endpoints.REMOVE_OBJECT, self._remove)
        self.host.serve(endpoints.GET_IMAGE, lambda call: self._sight.image(call.camera))
        self.host.serve(endpoints.LOOK, lambda call: self._sight.look(call.camera))
        self.host.serve(endpoints.LOCATE, lambda call: self._sight.locate(call))
        self.host.serve(endpoints.DETECT, self._detect)
        self.host.serve(endpoints.DECLARE_DETECTED, self._declare)

    def configure(self) -> None:
        self._robot = robot = self.settings.load_robot()
        items, bodies = load_scene(scene := Path(self.settings.scene), robot), load_collision_model(robot)
        self._is_complete, self._look_failed = is_complete(scene, robot), False
        self._depth_cameras = [camera for camera in robot.cameras if camera.depth_topic]
        self._model = WorldModel(bodies, [item.object for item in items])
        history = JointHistory(robot, self.settings.response_timeout)
        self._memory, self._resumes = Memory(self.host, robot, self._model, self._resumes), True
        self._senses = senses = self.connect(robot, items, history.note if robot.cameras else None)
        self._sight: Sight = Sight(senses.cameras, bodies, senses.joints, history, self._snapshot)

    @abstractmethod
    def connect(self, robot: RobotModel, items: Sequence[SceneItem], note: JointNote | None) -> Senses:
        """Starts to listen to the robot, and to the trackers of the scene's `items`."""

    def _snapshot(self, not_before_ns: int = 0) -> Snapshot:
        readings, poses = self._senses.read(not_before_ns)
        first, *others = readings.values()
        with self._lock:
            snapshot = self._model.snapshot(first, poses, others)
            # It saves only at rest: a carried object moves all the time, and a motion's snapshots must not wait for the
            # disk.
            if self._is_at_rest(snapshot):
                self._memory.save()
        if not (self._robot.on_hardware and self._robot.arms):
            return snapshot
        own, *rest = (self._with_its_command(state, readings) for state in snapshot.states)
        return snapshot.but(robot=own, others=tuple(rest))

    def _with_its_command(self, state: RobotState, readings: dict[str, Reading]) -> RobotState:
        group = self._robot.group(state.group)
        return state.but(commanded=self._senses.standing_command(group, readings[group.name].stamp_ns))

    def _is_at_rest(self, snapshot: Snapshot) -> bool:
        travels = snapshot.robot.vehicle and self._robot.require_vehicle().is_moving(snapshot.robot.vehicle)
        return not travels and all(is_at_rest(self._robot, state) for state in snapshot.states)

    def _has_moved(self, scan: Scan, now: Snapshot) -> bool:
        """Returns whether any arm, or the base, has left where it was for the scan."""
        then, x = scan.view.x, robot_coordinates(self._robot, now)
        if (base := self._robot.base) and Vantage(scan.snapshot.robot.vehicle).is_left(now.robot.vehicle, base.drift):
            return True
        for group in self._robot.arms:
            before = positions_in(group, then)
            if np.abs(group.nearest(positions_in(group, x), before) - before).max() > group.safety.step_tolerance:
                return True
        return False

    def _remember(self, scan: Scan) -> bool:
        """Adds a depth scan to the world model, and returns True if it did.

        A scan of a moving arm is dropped, because the arm's edges would be left behind as obstacles.
        """
        with self._lock:
            now = self._snapshot()
            if is_still := self._is_at_rest(now) and not self._has_moved(scan, now):
                # Objects may have been added or removed while the frame was being processed.
                scan.snapshot = now
                survey(scan, self._model, self._is_complete)
                self._memory.save()
            return is_still

    def _get_snapshot(self, call: GetSnapshot) -> Snapshot:
        """Returns a snapshot, after a scan by the depth cameras if one is asked for and needed.

        No plan is certified from a snapshot in which an arm moves, so only a robot at rest needs a scan.
        """
        with self._lock:
            self._model.note(call)
        snapshot = self._snapshot(call.not_before_ns)
        if call.scan and self.settings.on_hardware:
            self._memory.require_saved()
        if not (call.scan and self._depth_cameras and self._is_at_rest(snapshot)):
            return snapshot
        if not self._is_complete:
            self._look()
        elif self._has_doubts(snapshot, call.confirm):
            # A complete scene needs no camera. Without one, what it would have confirmed stays unconfirmed.
            self._look_failed = True
            with suppress(Refusal):
                self._look()
                self._look_failed = False
        else:
            return snapshot
        return self._snapshot()

    def _look(self) -> None:
        if not all(self._remember(self._sight.scan(camera)) for camera in self._depth_cameras):
            raise refusal("stale_state", "The arm moved while the cameras looked for obstacles.")

    def _has_doubts(self, snapshot: Snapshot, about_supports: bool) -> bool:
        """Returns True if a scan could confirm where the robot put something, or a support that the agent declared."""
        with self._lock:
            names = {item.name for item in self._model.in_doubt()}
            doubted = [i for i in snapshot.objects if i.name in names and not is_at_the_fingers(snapshot, i)]
            moved = [item for item in doubted if self._model.seen_before_moving(item.name) is not None]
        is_unplaced = any(not item.measured or can_roll(item) for item in moved) and (
            about_supports or not self._look_failed
        )
        return is_unplaced or (about_supports and any(not item.counts_as_support for item in doubted))

    def _detect(self, call: Detect) -> Detections:
        if call.recall:
            return Detections(camera="", frame=0, objects=self._sight.detected)
        scan, detections = self._sight.detect(call)
        # An earlier frame would clear the place of whatever has come since.
        if call.frame is None:
            self._remember(scan)
        return detections

    def _declare(self, call: DeclareDetected) -> Snapshot:
        seen = self._detect(Detect()).objects if call.contents_of else ()
        with self._lock:
            declare_named(self._model, self._snapshot(), (each.object for each in self._sight.detected), call.names)
            now = self._snapshot()
            now = now.but(objects=in_map(now), attachments=())
            if call.contents_of and (container := now.find(call.contents_of)).is_container:
                declare_contents(self._model, now, [each.object for each in seen], container, self.settings.scene)
            return self._changed()

    def _changed(self) -> Snapshot:
        snapshot = self._snapshot()
        self._announce(snapshot)
        self._memory.save()
        return snapshot

    def _reset(self, call: GetSnapshot) -> Snapshot:
        with self._lock:
            self._snapshot(call.not_before_ns)
            self._model.reset()
            self._sight.forget()
            return self._changed()

    def _add(self, call: AddObject) -> Snapshot:
        with self._lock:
            # With stale sensors this refuses before anything has changed.
            self._snapshot()
            self._model.add(call.object)
            return self._changed()

    def _remove(self, call: RemoveObject) -> Snapshot:
        with self._lock:
            # This brings up to date what the hands hold.
            self._snapshot()
            self._model.remove(call.name, self.settings.scene)
            return self._changed()
