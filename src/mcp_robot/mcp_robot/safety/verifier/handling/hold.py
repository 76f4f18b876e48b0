"""Models whether friction between two pads holds an object, against both sliding out and pivoting.

Grip force is the normal force on each pad. Two pads with friction mu carry a force of 2 * mu * grip, or that force
times a short lever as a moment. What they carry of both at once lies within an ellipse.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from mcp_robot.contracts.violations import Violation
from mcp_robot.contracts.world import SceneObject, Snapshot
from mcp_robot.kernels.rnea import CENTRE, FORCE, MOMENT, POSITION, TENSOR, VELOCITY
from mcp_robot.model.geometry.deterministic_math import dot, norm, norms, sin
from mcp_robot.model.geometry.shapes import radius_of
from mcp_robot.model.geometry.transforms import GRAVITY, Array
from mcp_robot.model.group import Group
from mcp_robot.model.kinematics import Kinematics
from mcp_robot.model.objects.containers import DEFAULT_MAX_TILT, contents_of
from mcp_robot.model.objects.payload import with_payload
from mcp_robot.model.objects.supports import loose_riders, mass_is_known
from mcp_robot.model.parts.profile import Gripper
from mcp_robot.model.parts.suction import Suction
from mcp_robot.model.parts.tolerances import Safety

# Friction is known poorly, so a grip must be twice what would just hold.
HOLD_SAFETY = 2.0
# A grip may use this share of an object's max_force. The rest is for the pads' impact and the gripper's error.
FRAGILE_SHARE = 0.8
# Friction resists pivoting with this lever in metres, the mean distance from the middle of a pad of about 16 mm.
PAD_LEVER = 0.006
# A cup's four loads add up, to about this times the root of the sum of their squares.
CUP_COMBINED = 1.5
# An object is lifted by this many metres to be weighed. Until then, no move may take it further than twice that.
WEIGHING_LIFT = 0.005
# An object that the agent declared is credited with this coefficient of friction at most.
_MOST_DECLARED_FRICTION = 0.5

_CORNERS = np.array([(1.0, 1.0, 0.0), (1.0, -1.0, 0.0), (-1.0, 1.0, 0.0), (-1.0, -1.0, 0.0)])


def grip_friction(gripper: Gripper | Suction, item: SceneObject) -> float:
    return min(gripper.friction, item.friction, _MOST_DECLARED_FRICTION if item.added_by_agent else math.inf)


def lasting_grip(group: Group, snapshot: Snapshot) -> float | None:
    """Returns the grip force in newtons that a hold may count on, or None if that is not known."""
    gripper, force = group.gripper, snapshot.robot.grip_force
    if group.suction:
        return min(force or 0.0, group.suction.max_force)
    if gripper is None or (force is None and gripper.enforces_force):
        return None
    return gripper.lasting_force if force is None else min(force, gripper.lasting_force)


def must_be_weighed(group: Group, item: SceneObject) -> bool:
    """Returns whether only the agent has given the object's mass, and the robot has a force sensor to weigh it."""
    return not mass_is_known(item) and group.can_weigh


def not_weighed(item: SceneObject) -> Violation:
    message = (
        f"{item.name} has not been weighed, so the grip may be too weak. "
        f"Lift it by {WEIGHING_LIFT:g} m first, as move_to_pose and the other skills do."
    )
    return Violation(code="force_limit", message=message, bodies=(item.name,))


def unknown_load(snapshot: Snapshot) -> list[Violation]:
    """Refuses if the fingers squeeze something unknown that may hang from them.

    They were not seen to close on it here, so it may be that nothing else bears it.
    """
    if snapshot.robot.held or snapshot.robot.supported or not snapshot.robot.squeezing:
        return []
    message = (
        "The fingers are squeezing something that is not known to be held, and that may fall if they move. "
        "Ask the operator to take it and run `release`."
    )
    return [Violation(code="unsupported", message=message)]


def rattling(safety: Safety, container: SceneObject, objects: Sequence[SceneObject]) -> Iterator[Violation]:
    """Refuses to carry contents that could break, or break each other, by sliding across their container."""
    contents, slope = contents_of(container, objects), sin(min(container.max_tilt or DEFAULT_MAX_TILT, math.pi / 2))
    speed = math.sqrt(2 * GRAVITY * slope * 2 * radius_of(container))
    force = max((item.mass for item in contents), default=0.0) * (GRAVITY + speed / safety.impact_time)
    for item in (item for item in (container, *contents) if item.max_force and force > item.max_force):
        message = (
            f"What lies in {container.name} could slide, and strike {item.name} with {force:.3g} N. Empty it first."
        )
        bodies = container.name, item.name
        yield Violation(code="force_limit", message=message, bodies=bodies, value=force, limit=item.max_force, unit="N")


def reasons_to_stay(safety: Safety, snapshot: Snapshot) -> list[Violation]:
    """Refuses to move a hand that would take along something that the scene does not show as held."""
    held = snapshot.held_object
    if hanging := unknown_load(snapshot):
        return hanging
    if held is None:
        message = "The fingers are squeezing something that is not known to be held. Open the gripper before moving."
        return [Violation(code="grasp_failed", message=message)] if snapshot.robot.squeezing else []
    if not (riders := [item.name for item in loose_riders(snapshot.objects, held)]):
        return list(rattling(safety, held, snapshot.objects))
    message = f"{held.name} carries {', '.join(riders)}, which would fall. Open the gripper, and take that off first."
    return [Violation(code="unsupported", message=message, bodies=(held.name, *riders))]


class GripLoad:
    """Computes the grip force that an object needs as the arm moves, when it is gripped as in a snapshot."""

    def __init__(self, kinematics: Kinematics, snapshot: Snapshot, item: SceneObject) -> None:
        self._kinematics, self._friction = kinematics, grip_friction(kinematics.group.require_holder(), item)
        self._inertias = np.zeros(kinematics.inertias.shape)
        self._inertias[-1] = with_payload(kinematics, snapshot, item)[-1]
        centre = self._inertias[-1, CENTRE:TENSOR]
        if hand := kinematics.group.end_effector:
            # The pads hold it at both ends of the line between them, so an offset along that line is no lever.
            across = np.array(hand.gripper.opens_along)
            centre -= across * dot(centre, across) + hand.stroke.pad_point(snapshot.robot.gripper_width)
        self.offset: Array = centre.copy()

    @property
    def carries(self) -> float:
        """The most force that it carries for each newton of grip."""
        return 2 * self._friction

    def failure(self, demand: Array) -> tuple[str, str]:
        """Says how the object would be lost under that row of `demands`, and what would help."""
        if norm(demand[3:]) > norm(demand[:3]) and norm(self.offset) > PAD_LEVER:
            text = f"pivot in the fingers, which hold it {norm(self.offset):.3f} m from its centre"
            return text, "grip it nearer to its centre"
        return "slip out of the fingers", ""

    def _scaled(self, x: Array, force: Array, moment: Array) -> Array:
        return np.asarray(np.hstack([force, moment / PAD_LEVER]) / (2 * self._friction))

    def demands(self, x: Array, rates: Array, accelerations: Array) -> Array:
        """Returns a scaled wrench (rows, 6), whose norm is the grip force in newtons that would just hold."""
        rows = self._kinematics.dynamics(self._inertias, x, rates, accelerations)
        force = rows[:, FORCE:MOMENT]
        moment = rows[:, MOMENT:POSITION] - np.cross(rows[:, POSITION:VELOCITY], force)
        return self._scaled(x, force, moment)

    def shaken(self, x: Array, acceleration: float) -> Array:
        """Returns rows to add to the `demands` at rest in the posture `x`, for a level acceleration (m/s^2).

        They are the corners of a square around that acceleration's circle, so the worst of them bounds every direction.
        """
        force = self._inertias[-1, 0] * acceleration * _CORNERS
        offset = dot(self._kinematics.tool_pose(x)[:3, :3], self.offset)
        return self._scaled(np.tile(x, (len(force), 1)), force, np.cross(offset, force))

    def slowing(self, x: Array, rates: Array, accelerations: Array, most: float) -> float:
        """Returns the factor on the duration that keeps each demand within `most` newtons.

        It is infinite if even standing still needs more.
        """
        still = self.demands(x, 0.0 * rates, 0.0 * accelerations)
        moving, room = self.demands(x, rates, accelerations) - still, most * most - np.square(norms(still))
        if not (room > 0.0).all():
            return math.inf
        # All but gravity's share falls with the square of the factor, which gives a quadratic in that square.
        along = np.add.reduce(still * moving, -1)
        return math.sqrt(float(((along + np.sqrt(along * along + np.square(norms(moving)) * room)) / room).max()))


class CupLoad(GripLoad):
    """The same for a suction cup, whose grip is the pull that would tear it off.

    The vacuum must bear the pull, press the lip on hard enough for friction to bear the shear and the twist, and
    outweigh the moment that would peel it off about its rim.
    """

    carries = 1 / CUP_COMBINED

    def failure(self, demand: Array) -> tuple[str, str]:
        if norm(demand[3:]) > norm(demand[:3]):
            return "peel off the cup", "keep the cup pointing down, over its centre"
        return "be torn off the cup", ""

    def _scaled(self, x: Array, force: Array, moment: Array) -> Array:
        cup = self._kinematics.group.suction
        assert cup
        axes = np.array([self._kinematics.tool_pose(row)[:3, 2] for row in x])
        pull, twist = (axes * np.add.reduce(axes * part, -1)[:, None] for part in (force, moment))
        tilting = moment - twist + twist / self._friction
        scaled: Array = np.hstack([pull + (force - pull) / self._friction, tilting / cup.radius]) * CUP_COMBINED
        return scaled


def load_on(kinematics: Kinematics, snapshot: Snapshot, item: SceneObject) -> GripLoad:
    return (CupLoad if kinematics.group.suction else GripLoad)(kinematics, snapshot, item)
