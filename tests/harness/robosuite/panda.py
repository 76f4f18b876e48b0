"""The names of the parts of robosuite's Panda."""

from tests.harness.harm.arms import Arm

JOINTS = tuple(f"robot0_joint{number}" for number in range(1, 8))
FINGER_JOINTS = ("gripper0_right_finger_joint1", "gripper0_right_finger_joint2")
CAMERA, RESOLUTION = "agentview", (640, 480)
ARM = Arm(
    tool_frame="gripper0_right_eef",
    tool_links=("gripper0_right_leftfinger", "gripper0_right_rightfinger"),
    tip=0.009,
    girth=0.015,
    reach=(0.33, 0.66),
    start=(0.45, 0.0),
    opening=(FINGER_JOINTS[0], 0.0, 2.0),
)
