"""Arms of two boxes each, whose URDF and profile a test writes as it needs them."""

import yaml

from mcp_robot.description.collision_loader import load_collision_model
from mcp_robot.description.robot_loader import LoadedRobot

BAR = '<origin xyz="0.15 0 0"/><geometry><box size="0.2 0.04 0.04"/></geometry>'
_MASS = '<inertial><mass value="0.3"/><inertia ixx="0.001" iyy="0.001" izz="0.001" ixy="0" ixz="0" iyz="0"/></inertial>'


def joint(name, parent, child, xyz, kind="revolute"):
    return f"""<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>
      <origin xyz="{xyz}"/><axis xyz="0 0 1"/><limit lower="-2" upper="2" velocity="1" effort="30"/></joint>"""


def arm(side, y=0.0, forearm=f"<collision>{BAR}</collision>"):
    """It turns in the level plane at z = 0.2, and is 0.55 m long."""
    return f"""<link name="{side}_upper">{_MASS}<collision>{BAR}</collision></link>
      <link name="{side}_fore">{_MASS}{forearm}</link><link name="{side}_tool"/>
      {joint(f"{side}_yaw", "base", f"{side}_upper", f"0 {y} 0.2")}
      {joint(f"{side}_elbow", f"{side}_upper", f"{side}_fore", "0.3 0 0")}
      {joint(f"{side}_mount", f"{side}_fore", f"{side}_tool", "0.25 0 0", "fixed")}"""


def written(folder, *arms, name="small", commanded=("left_yaw", "left_elbow"), **keys):
    """Returns the profile's path. The left arm is commanded, and starts turned by 0.7 rad."""
    (folder / f"{name}.urdf").write_text(f'<robot name="small"><link name="base"/>{"".join(arms)}</robot>')
    part = {
        "kind": "arm",
        "controller": "arm_controller/follow_joint_trajectory",
        "streaming": {"controller": "forward_position_controller"},
        "tool_frame": "left_tool",
        "joints": [{"name": joint, "acceleration": 2.0} for joint in commanded],
        "tracking": {"at_rest": 0.005, "per_speed": 0.02},
        "tool_speed": 0.5,
        "workspace": {"lower": [-1, -1, -1], "upper": [1, 1, 1]},
        "named_targets": {"ready": [0.7, 0.0][: len(commanded)]},
        "start_target": "ready",
        "safe_target": "ready",
    }
    profile = {"format": 1, "name": "small", "urdf": f"{name}.urdf", "base_frame": "base", "parts": [part]}
    (path := folder / f"{name}.yaml").write_text(yaml.safe_dump(profile | keys))
    return path


def small(folder, *arms, **keys):
    return load_collision_model(LoadedRobot(written(folder, *arms, **keys)))
