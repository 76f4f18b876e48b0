"""What is at the end of an arm: two fingers that slide, a linkage, or a jaw against a fixed finger."""

from mcp_robot.model.link_tree import LinkTree
from mcp_robot.model.parts.profile import Gripper
from mcp_robot.model.stroke_fitting import find_stroke

# A hinged jaw meets its finger tip first, so it cannot tell what is thinner than these metres from nothing.
_THINNEST_FOR_A_JAW = 0.004


class EndEffector:
    """A hand. Its one coordinate is its width in metres, which is at index `column` of its group's coordinates."""

    def __init__(self, gripper: Gripper, urdf: LinkTree, tool_frame: str, column: int) -> None:
        self.name, self.gripper, self.column = gripper.name, gripper, column
        self.stroke = stroke = find_stroke(urdf, gripper, tool_frame)
        self.min_width, self.max_width, self.fixed_finger = stroke.min_width, stroke.max_width, stroke.fixed_finger
        # Drivers of two fingers count effort in newtons on each pad. A jaw's is a torque.
        self.effort_per_newton = abs(stroke.width_per_unit) if self.fixed_finger else 1.0
        # For each finger, this has its link and, if the finger moves, the links that are fixed to it, such as a pad.
        self.finger_links = tuple(
            (finger,) if finger == self.fixed_finger else tuple(k for k in urdf.links if urdf.is_rigid(finger, k))
            for finger in gripper.fingers
        )
        self._followers = urdf.followers_of(gripper.joint)
        self._is_hinged = bool(self.fixed_finger) and urdf.joints[gripper.joint].unit == "rad"
        self.thinnest = self.min_width + _THINNEST_FOR_A_JAW * self._is_hinged

    def wedge(self, width: float) -> float:
        """Returns the radians between a hinged jaw and its fixed finger. What they hold may lie flat on either."""
        return abs(self.stroke.position_for(width) - self.gripper.closed_position) if self._is_hinged else 0.0

    def joints_at(self, width: float) -> dict[str, float]:
        """Returns the positions of the driven joint and of those that mimic it, at a width in metres."""
        driven = self.stroke.position_for(width)
        return {name: driven * multiplier + offset for name, (multiplier, offset) in self._followers.items()}
