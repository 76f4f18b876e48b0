"""The ids, commands and margins of a few requests to each bundled robot.

After a change that is meant to alter them, `./run python -m tests.support.digests` records them again.
"""

import json
from pathlib import Path

from mcp_robot.contracts.violations import Refusal
from mcp_robot.controllers.rehearsal import admitted, rehearse
from mcp_robot.runtime.determinism import StableHasher
from tests.support.core import after_plan, bodies_of, plan_of, scene_objects, snapshot_of
from tests.support.streaming import constant, controller
from tests.support.vehicles import standing

RECORDED = Path(__file__).with_name("digests.json")
_PICK = "pick up the cube and put it in the bin"


def _joint(name, position):
    return {"skill": "move_to_joints", "joint_names": (name,), "joint_positions": (position,)}


# Each robot's tasks follow one another. A pair is a controller's interface and its constant commands.
TASKS = {
    "panda": ["push the cube 5 cm forward", _PICK, "pick up the egg", ("tool_twist", [0.1, 0.0, -0.3])],
    "panda, kinematic": [_PICK, {"skill": "move_to_pose", "position": (0.5, 0.0, -0.1)}],
    "ur5": [_joint("elbow_joint", 1.0), "move above the bin", ("joint_velocity", [0.5, 0.5])],
    "ur5_pal": [_PICK, "close the gripper"],
    "ur5_suction": ["pick up carton_1", "open the gripper"],
    "so101": [_PICK, ("joint_velocity", [0.3])],
    "talos": [_joint("arm_left_2_joint", 0.5), _joint("torso_2_joint", 0.7), ("joint_velocity", [0.2, 0.2])],
    "talos_dual": [_joint("arm_right_2_joint", -0.5), _joint("torso_1_joint", 0.3), _joint("arm_right_4_joint", -1.0)],
    "tiago": ["go to -1, 1", _joint("torso_lift_joint", 0.25), ("body_twist", [0.4])],
    "quadrotor": ["take off", "go to 6, -4, 2", ("body_twist", [1.0]), "land"],
}


def digests_of(name):
    bodies, hashed, found = bodies_of(name.partition(",")[0], "kinematic" in name), StableHasher().hash, []
    robot = bodies.robot
    scene = scene_objects(bodies, robot.profile.default_scene)
    snapshot = standing(bodies, battery=1.0 if robot.rotors else None) if robot.vehicle else snapshot_of(bodies, scene)
    for task in TASKS[name]:
        try:
            if isinstance(task, tuple):
                deployment = admitted(bodies, snapshot, controller(constant(task[1]), task[0], seconds=1.0))
                rehearsal = rehearse(bodies, snapshot, deployment)
                found.append([deployment.status().command_digest, hashed(rehearsal.violations)])
            else:
                snapshot = after_plan(bodies, plan := plan_of(bodies, snapshot, task))
                found.append([plan.plan_id, plan.command_digest, hashed(plan.margins)])
        except Refusal as refused:
            found.append(str(refused))
    return found


if __name__ == "__main__":
    RECORDED.write_text(json.dumps({name: digests_of(name) for name in TASKS}, indent=1) + "\n")
