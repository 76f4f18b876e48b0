"""Checks that a released object comes to rest, and that neither it nor anything under it is harmed.

This rests on the model of a fall in verifier/handling/release.py, and is no proof. The margin is the further height, in
metres, that the object could fall without harm.
"""

from mcp_robot.contracts.execution import Margin
from mcp_robot.contracts.violations import Violation
from mcp_robot.model.collision_scene import separation
from mcp_robot.model.geometry.transforms import UP
from mcp_robot.model.objects.supports import Landing
from mcp_robot.safety.verifier.checks.base import Check, Report
from mcp_robot.safety.verifier.handling.hold import unknown_load
from mcp_robot.safety.verifier.handling.release import ReleaseSite
from mcp_robot.safety.verifier.motion import Motion

# Fingers squeeze only while they are told to close further than they can. A commanded width within this many metres of
# the present one may let go.
_SQUEEZE_TRAVEL = 0.005
# A falling object slides past a part of the robot that is only this many metres in its way.
_BRUSHING = 0.002


def _caught_by_the_robot(motion: Motion, landing: Landing) -> list[Violation]:
    """Refuses a fall on to the robot. An object that lands on a finger is carried off with nothing to hold it."""
    collision_scene, held = motion.collision_scene, motion.snapshot.held_object
    assert held is not None
    way = collision_scene.robot_bodies.of_swept_object(held, -UP * max(landing.drop, 0.0))
    frames = collision_scene.place(motion.group.coordinates_of(motion.after_grip.robot))
    for body, frame in zip(collision_scene.robot_bodies.links, frames, strict=False):
        if (gap := separation(way, way.placement, body, frame)[0]) >= -_BRUSHING:
            continue
        # The box around a round or loosely gripped object may reach into the hand from the start.
        here = collision_scene.robot_bodies.of_swept_object(held, 0.0 * UP)
        if gap < separation(here, here.placement, body, frame)[0] - _BRUSHING:
            message = f"{held.name} would fall on to {body.name}. Point the hand down, or put {held.name} down."
            return [Violation(code="unsupported", message=message, bodies=(held.name, body.name))]
    return []


class Release(Check):
    name = "release"
    kinds = ("grip",)

    def run(self, motion: Motion) -> Report:
        snapshot, width = motion.snapshot, motion.chunk.action.width
        held = snapshot.held_object
        if hanging := unknown_load(snapshot):
            return Report(tuple(hanging))
        if held is None or not width or width <= snapshot.robot.gripper_width - _SQUEEZE_TRAVEL:
            return Report()
        site = ReleaseSite(motion.robot.safety, snapshot, held.name)
        if hazards := site.hazards(held, snapshot.robot.supported):
            cause = f"A width of {width:g} m may let go; ask for 0 to keep hold. " if motion.gripped else ""
            return Report(tuple(hazard.but(message=cause + hazard.message) for hazard in hazards))
        landing = site.landing(held)
        assert landing is not None
        if caught := _caught_by_the_robot(motion, landing):
            return Report(tuple(caught))
        spare = max(site.harmless_drop(landing) - landing.drop, 0.0)
        return Report((), Margin(check=self.name, value=spare, unit="m", where=held.name))
