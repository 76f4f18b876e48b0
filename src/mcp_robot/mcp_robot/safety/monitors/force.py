"""Watches the wrench for a force that neither the payload nor a permitted touch explains."""

import numpy as np

from mcp_robot.contracts.violations import Violation
from mcp_robot.contracts.world import Snapshot
from mcp_robot.model.geometry.transforms import GRAVITY
from mcp_robot.model.group import Group
from mcp_robot.model.objects.containers import contents_of
from mcp_robot.model.objects.supports import mass_is_known
from mcp_robot.model.reading import Reading
from mcp_robot.safety.verifier.motion import Motion

# A force of up to this many newtons counts as the sensor's noise.
FORCE_NOISE = 1.0
_ACCELERATION_STEP = 0.01


def known_mass(snapshot: Snapshot) -> float:
    """Returns the payload in kg that a monitor may expect. A mass that was only declared could hide a collision."""
    load = snapshot.held_object, *contents_of(snapshot.held_object, snapshot.objects)
    return sum(item.mass for item in load if item and mass_is_known(item))


def excess_force(group: Group, time: float, force: float, limit: float, at_start: float) -> list[Violation]:
    """Returns a violation if `force` is over `limit`, in newtons.

    An arm that began beyond the limit may ease off, so it is held to `at_start` plus the noise. One that began within
    the limit gets no allowance.
    """
    if force <= (at_start + FORCE_NOISE if at_start > limit else limit):
        return []
    tool = group.tool_frame
    message = f"An unexpected force of {force:.1f} N acted on {tool} at t = {time:.3f} s; the limit is {limit:.1f}."
    return [
        Violation(code="force_limit", message=message, bodies=(tool,), time=time, value=force, limit=limit, unit="N")
    ]


def _payload_force(motion: Motion, time: float) -> float:
    """Returns a bound in newtons on the force of the payload's weight and inertia at that time."""
    if not (mass := known_mass(motion.snapshot if motion.snapshot.robot.held else motion.after_grip)):
        return 0.0
    before, now, then = (
        motion.kinematics.tool_pose(motion.curve.at(time + step * _ACCELERATION_STEP))[:3, 3] for step in (-1, 0, 1)
    )
    return mass * (GRAVITY + float(np.linalg.norm(before - 2 * now + then)) / _ACCELERATION_STEP**2)


def unexpected_force(motion: Motion, time: float, reading: Reading, first: Reading) -> list[Violation]:
    """Checks the measured force on the tool against its limit, allowing for a payload of known mass.

    Near bodies that the tool may touch, the limit is the weakest one's, as the wrench cannot tell which it touches.
    """
    if reading.force <= FORCE_NOISE:
        return []
    collision_scene, contacts = motion.collision_scene, motion.contacts
    pairs = np.flatnonzero(contacts.may_touch)
    frames = collision_scene.place(motion.group.coordinates(reading.positions, reading.gripper_width))
    touching = pairs[
        collision_scene.distances(frames, pairs, contacts.full_margin[pairs]) < contacts.full_margin[pairs]
    ]
    limit = float(contacts.max_force[touching].min()) if len(touching) else motion.robot.safety.unexpected_force
    if reading.force > limit:
        limit += _payload_force(motion, time)
    return excess_force(motion.group, time, reading.force, limit, first.force)
