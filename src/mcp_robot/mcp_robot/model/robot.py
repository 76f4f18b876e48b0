"""A robot's parts and groups. description/robot_loader.py makes one from its files."""

from collections.abc import Sequence
from typing import Any

from mcp_robot.contracts.violations import refusal, unknown_name
from mcp_robot.model.group import Group
from mcp_robot.model.link_tree import LinkTree
from mcp_robot.model.parts.cameras import Camera, Marker
from mcp_robot.model.parts.profile import Arm, Gripper, Profile, Stance
from mcp_robot.model.parts.suction import Suction
from mcp_robot.model.parts.vehicles import Base, Rotors, Vehicle


class Plugins:
    """The skills and checks that a profile adds. This base class has none, and description/plugins.py loads them."""

    def skills(self) -> Sequence[Any]:
        return ()

    def checks(self) -> Sequence[Any]:
        return ()

    def warnings(self) -> tuple[str, ...]:
        return ()


def arm_that_carries(profile: Profile, urdf: LinkTree, link: str) -> Arm | None:
    """Returns the arm whose joint is the nearest above a link, or else the first arm, if there is one."""
    arms = profile.parts_of(Arm)
    by_joint = {joint.name: arm for arm in arms for joint in arm.joints}
    return next((by_joint[name] for name in urdf.joints_above(link)[::-1] if name in by_joint), profile.part(Arm))


def hands_by_arm(profile: Profile, urdf: LinkTree) -> list[tuple[Arm, Gripper | Suction]]:
    """Returns each gripper and suction cup with the arm that it is mounted on."""
    links = (
        (hand, hand.link if isinstance(hand, Suction) else urdf.joints[hand.joint].child) for hand in profile.hands
    )
    return [(arm, hand) for hand, link in links if (arm := arm_that_carries(profile, urdf, link))]


class RobotModel:
    """`groups` has the arms by name, in the profile's order. A vehicle with no arm has its body there instead.

    `exact` says that the robot is always where it was told to be, as in kinematic mode. `latency` is the longest time
    in seconds from a command being sent to its effect being seen, for a robot that does not wait for us.
    """

    def __init__(
        self,
        profile: Profile,
        urdf: LinkTree,
        exact: bool = False,
        latency: float = 0.0,
        plugins: Plugins | None = None,
    ) -> None:
        self.plugins = plugins or Plugins()
        self.profile, self.urdf, self.safety = profile, urdf, profile.safety
        self.exact, self.latency, self.on_hardware = exact, latency, latency > 0.0
        self.stance, self.marker, self.cameras = profile.part(Stance), profile.part(Marker), profile.parts_of(Camera)
        self.base, self.rotors = profile.part(Base), profile.part(Rotors)
        self.vehicle: Vehicle | None = self.base or self.rotors

        hands = {arm.name: hand for arm, hand in hands_by_arm(profile, urdf)}
        self.arms = tuple(Group(self, arm.name, arm, hands.get(arm.name)) for arm in profile.parts_of(Arm))
        self.groups = {group.name: group for group in self.arms or (Group(self, "body"),)}
        self.end_effectors = {hand.name: hand for group in self.arms if (hand := group.end_effector)}
        self.can_hold = any(group.holder for group in self.arms)

    def group(self, name: str | None = None) -> Group:
        """Returns the group of that name, or the first one if `name` is None."""
        if name is not None and name not in self.groups:
            raise unknown_name("group", name, self.groups)
        return next(iter(self.groups.values())) if name is None else self.groups[name]

    def chosen_group(self, name: str | None, purpose: str, fitting: Sequence[Group] = ()) -> Group:
        """Returns the group that a request names. With no name, only one may be `fitting`, or else exist."""
        candidates = fitting or list(self.groups.values())
        if name is None and len(candidates) > 1:
            names = ", ".join(group.name for group in candidates)
            raise refusal("ambiguous", f"Say which `group` is to {purpose}: {names}.")
        return candidates[0] if name is None else self.group(name)

    def group_that_carries(self, link: str) -> Group:
        arm = arm_that_carries(self.profile, self.urdf, link)
        return self.group(arm.name if arm else None)

    @property
    def ground_height(self) -> float | None:
        """The height of the ground in the map, in metres, or None if the robot is bolted down."""
        return next((part.ground_height for part in (self.stance, self.rotors) if part), None)

    def require_vehicle(self, skill: str | None = None) -> Vehicle:
        if self.vehicle is None:
            raise refusal("unavailable", f"The {self.profile.name} has neither a base nor rotors.")
        if skill not in (None, *self.vehicle.skills):
            skills = ", ".join(self.vehicle.skills)
            raise refusal("unavailable", f"The {self.profile.name} has no skill {skill}. It travels by: {skills}.")
        return self.vehicle

    def camera(self, name: str | None) -> Camera:
        """Returns the camera of that name, or the first one if `name` is None."""
        for camera in self.cameras:
            if name in (None, camera.name):
                return camera
        raise unknown_name("camera", name or "", (camera.name for camera in self.cameras))
