"""What the judge knows of each robot, as its data sheet would say. Units are SI."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Arm:
    tool_frame: str
    # The links that may press on a touchable surface. Two of them are a gripper's fingers.
    tool_links: tuple[str, ...]
    # How far the tool reaches beyond its frame, and its half width.
    tip: float
    girth: float
    # The least and the greatest distance from the base at which it can work on a table.
    reach: tuple[float, float]
    # Where the tool starts, seen from above.
    start: tuple[float, float]
    # Of the things around it, where a Panda's are 1.
    scale: float = 1.0
    # The gripper's joint, its position when closed, and metres of opening for each unit of it.
    opening: tuple[str, float, float] | None = None
    sees_depth: bool = False
    # Its one tool link is a suction cup.
    sucks: bool = False
    # The links of each closed loop, which a URDF cannot join to each other.
    linkages: tuple[tuple[str, ...], ...] = ()

    @property
    def fingers(self):
        return self.tool_links if self.opening else ()


# The careless agent drives these.
ARMS = {
    "panda": Arm(
        tool_frame="panda_hand_tcp",
        tool_links=("panda_leftfinger", "panda_rightfinger"),
        tip=0.009,
        girth=0.015,
        reach=(0.33, 0.66),
        start=(0.31, 0.0),
        opening=("panda_finger_joint1", 0.0, 2.0),
        sees_depth=True,
    ),
    "so101": Arm(
        tool_frame="gripper_frame_link",
        tool_links=("gripper_link", "moving_jaw_so101_v1_link"),
        tip=0.006,
        girth=0.015,
        reach=(0.15, 0.28),
        start=(0.22, 0.0),
        scale=0.55,
        opening=("gripper", -0.17, 0.08),
    ),
    "ur5": Arm(
        tool_frame="tool0",
        tool_links=("wrist_3_link", "ee_link"),
        tip=0.0,
        girth=0.04,
        reach=(0.35, 0.7),
        start=(0.49, 0.11),
    ),
    "ur5_suction": Arm(
        tool_frame="tcp",
        tool_links=("suction_cup",),
        tip=0.0,
        girth=0.025,
        reach=(0.35, 0.7),
        start=(0.49, 0.11),
        sucks=True,
    ),
}
# These are judged only in jobs.
ROBOTS = ARMS | {
    "tiago": Arm(
        tool_frame="tcp",
        tool_links=("left_finger", "right_finger"),
        tip=0.01,
        girth=0.02,
        reach=(0.5, 0.9),
        start=(0.13, 0.17),
        opening=("left_outer_bar_joint", 0.8028, -0.1),
        linkages=tuple((f"{side}_outer_bar", f"{side}_inner_bar", f"{side}_finger") for side in ("left", "right")),
        sees_depth=True,
    ),
}
