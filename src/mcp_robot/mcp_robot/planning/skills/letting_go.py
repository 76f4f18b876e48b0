"""How high above its spot an object is let go, and what could go wrong there."""

from mcp_robot.contracts.planning import ActionChunk
from mcp_robot.contracts.violations import Violation
from mcp_robot.contracts.world import SceneObject
from mcp_robot.kernels.planning.free_space import HAIR
from mcp_robot.model.geometry.transforms import UP, shifted, to_matrix
from mcp_robot.model.objects.containers import is_inside
from mcp_robot.model.objects.supports import Landing
from mcp_robot.planning.skills.base import PlanningContext
from mcp_robot.planning.skills.spots import Spot
from mcp_robot.safety.verifier.allowed_collisions import fragile_gap
from mcp_robot.safety.verifier.handling.release import ReleaseSite

# The object is released this far (m) above the surface, so that an error in the grasp does not press it in.
RELEASE_GAP = 0.001
# A release uses at most this share of the highest harmless fall. The rest allows for the error in the grasp.
_FALL_SHARE = 0.5
# To feel for its support, an object is lowered by this share of the depth to which it may be pressed on to it.
_PRESS_SHARE = 0.6


def release_gap(context: PlanningContext, site: ReleaseSite, landing: Landing) -> float:
    """Returns the height (m) above its resting place at which to release the object.

    The weaker the object and its supports, the lower that is, down to the least distance that the mapper allows.
    """
    group = context.bodies.group
    nearest = 1.1 * HAIR + fragile_gap(group, landing.item) * (site.strength(landing) < group.safety.contact_force)
    return max(min(_FALL_SHARE * site.harmless_drop(landing), RELEASE_GAP), nearest)


def too_weak(site: ReleaseSite, landing: Landing, gap: float) -> list[Violation]:
    """Returns a violation if even the smallest fall would break the object itself.

    The verifier's usual advice, to put the object down, is no help then.
    """
    item = landing.item
    if site.strength(landing) != item.max_force or site.harmless_drop(landing) >= gap:
        return []
    message = (
        f"{item.name} weighs {item.mass:.3g} kg and bears {item.max_force:g} N, so it would not stand the fall of "
        f"{gap:.4f} m that the arm's errors need. If it is held, ask the operator to take it and run `release`."
    )
    return [Violation(code="force_limit", message=message, bodies=(item.name,))]


def must_be_felt(context: PlanningContext, site: ReleaseSite, landing: Landing) -> bool:
    """True if only the wrench could confirm that the object is down, and pressing on it would do no harm."""
    group, item, (support,) = context.bodies.group, landing.item, landing.supports
    will_be_seen = item.measured or any(camera.depth_topic for camera in group.robot.cameras)
    is_firm = not (support.movable or support.missing) and site.strength(landing) >= group.safety.contact_force
    return group.can_weigh and is_firm and not (will_be_seen and support.counts_as_support)


def touch_down(context: PlanningContext, resting: SceneObject, support: SceneObject) -> ActionChunk:
    group = context.bodies.group
    depth = _PRESS_SHARE * min(group.safety.contact_depth, group.safety.contact_force / group.arm.stiffness)
    summary, pressed = f"feel for {support.name} with {resting.name}", shifted(to_matrix(resting.pose), -UP * depth)
    return context.straight(summary, pressed, pose_of_held=True, effect="touch_down", contacts=(support.name,))


def taken(site: ReleaseSite, released: SceneObject, spot: Spot) -> list[Violation]:
    """Returns a violation if the object would land on a container's rim, or on something that lies on the spot."""
    landing = site.landing(released)
    if (
        landing
        and spot.support.is_container
        and spot.support in landing.supports
        and not is_inside(landing.item, spot.support)
    ):
        bodies = released.name, spot.support.name
        return [
            Violation(code="scene_collision", message="{} would land on the rim of {}.".format(*bodies), bodies=bodies)
        ]
    if landing is None or spot.support in landing.supports:
        return []
    bodies = released.name, landing.supports[0].name
    return [Violation(code="scene_collision", message="{} would land on {}.".format(*bodies), bodies=bodies)]
