"""The instructions and the manual that tell the agent how to use the robot."""

from mcp_robot.contracts.violations import Code
from mcp_robot.model.group import Group
from mcp_robot.model.robot import RobotModel
from mcp_robot.planning.skill_registry import phrases_of
from mcp_robot_bridge.steps import step_guide

REMEDIES: dict[Code, str] = {
    "malformed": "An argument is unknown, missing, of the wrong length or not finite, or times do not increase.",
    "too_large": "The input is beyond a size limit. Split it.",
    "joint_names": "A joint is unknown, missing or given twice.",
    "discontinuity": "The motion does not start where the robot is. Read the joints, or submit the task again.",
    "not_at_rest": "A trajectory must start and end with zero velocity, and a vehicle be at rest first.",
    "position_limit": "A joint or the gripper would leave its range.",
    "velocity_limit": "A joint would be too fast. Take `slow_by` times as long.",
    "acceleration_limit": "A joint would accelerate too hard. Take `slow_by` times as long.",
    "torque_limit": "A motor could not carry it. Slow down, or keep the load nearer the base.",
    "tool_speed_limit": "The tool would be too fast. Take `slow_by` times as long.",
    "workspace": "The tool would leave its box, or the robot its fence, or enter a keep-out zone.",
    "self_collision": "The robot would come too close to itself.",
    "scene_collision": "The robot, or what it holds or pushes, would come too close to an object.",
    "unstable": "The robot could tip over. Slow down, lean less, or tuck the arm in before driving.",
    "unsupported": "An object would fall or topple. Put it down before letting go, push lower, or unstack it first.",
    "force_limit": "A grip or a contact is too hard, or a grip too weak to hold.",
    "stale_state": "The sensors are silent or faulty, or the world changed after planning. Try again.",
    "unreachable": "No posture reaches that pose, or the fingers do not fit the object.",
    "no_path": "The goal is fine, but no way to it was found. Go by way of another pose.",
    "unknown_name": "Use one of the names that the message lists.",
    "unknown_instruction": "Use the phrases above, or structured steps.",
    "ambiguous": "Name the object, or the `group`.",
    "out_of_order": "Execute a plan's chunks in order.",
    "busy": "Another motion or a controller is running. Use wait_for or stop.",
    "disarmed": "Only the operator can arm the robot. Pass on the command in the message.",
    "estopped": "Only the operator can clear an emergency stop. Pass on the command in the message.",
    "not_permitted": "The scene, the operator or a drone's state does not allow it; the message says what is allowed.",
    "tracking_error": "The robot did not follow its command, and was stopped. Tell the operator.",
    "grasp_failed": "The object was missed, lost, or did not end where it should. Look again with get_scene.",
    "compile_error": "A controller's code is wrong at the line that is named, or does not keep to the ABI.",
    "trap": "A controller trapped or ran out of fuel.",
    "bad_command": "A controller or policy commanded NaN or infinity.",
    "policy_mismatch": "The checkpoint does not fit this robot. check_policy lists why.",
    "unavailable": "A node, controller or camera is not working, or LeRobot is not installed.",
}
READ_ONLY = " This server is read-only: it offers only the tools that look and those that stop."
LEROBOT_ALONE = "Tools for LeRobot's commands, datasets and checkpoints. Start with lerobot_server_config."


_SEEING = """## Things that get_scene lacks

With a depth camera, call detect_objects and pass a box to add_object with `graspable` and a guess at its `mass`.
Without, call get_camera_image, locate the middle of the object's top with its `height`, and declare it with
its centre half that height lower. Its width may be wrong by a centimetre. Declare its neighbours as obstacles
too, as only a depth camera finds them by itself.

"something undeclared" in a refusal is what depth has seen. It cannot be removed. If it is a part of the
object that you declared, declare that again, larger or in the right place. "space that no camera has seen" is
hidden behind something, or outside the picture. The hand avoids it, or is slow in it. To open a shadow, move what
casts it.

"""
_LEARNING = """## Learning

Every run is recorded as an episode. To learn from them: export_dataset, then lerobot_run_command with
`train`, then check_policy and run_policy. Exporting and training are jobs: wait_for their `job_id`.

"""
_TRAVELLING = """## Travelling

The whole robot, as a circle around its base, stays inside the fence and away from objects and keep-out zones.
It knows only those in get_scene; declare others with add_object. It slows wherever it has little room to stop.

"""


def _of_the_parts(robot: RobotModel) -> str:
    sentences = (
        (
            robot.arms,
            "The move_* tools give direct control of the arm. Their positions are [x, y, z] in the robot's base frame "
            "(x forward, y left, z up); orientations are quaternions [x, y, z, w], and [1, 0, 0, 0] points the "
            "tool down.",
        ),
        (
            len(robot.arms) > 1,
            f"Its arms are the groups {', '.join(robot.groups)}, and one moves at a time. Say which by `group`, in a "
            "tool or a step; submit_task's own is the default for its steps and its instruction.",
        ),
        (
            robot.base,
            "navigate_to drives the base, with the arm tucked in; the arm moves only while the base is at rest.",
        ),
        (
            robot.base and robot.can_hold,
            "A pick or a place drives to its object by itself, and carries the load upright.",
        ),
        (robot.rotors, "takeoff, go_to and land fly the drone, which holds its position between calls."),
        (robot.vehicle, "Those goals, get_pose and the objects are in the map, and describe_robot has the fence."),
        (
            not robot.vehicle,
            "The robot knows only the objects in get_scene, and avoids what a depth camera sees. To handle anything "
            "else, find it with get_camera_image and locate, or detect_objects, and declare it with add_object.",
        ),
        (
            any(group.interfaces for group in robot.groups.values()),
            "deploy_controller runs a controller that you write, for continuous or force-controlled motion.",
        ),
    )
    return " ".join(sentence for applies, sentence in sentences if applies)


def instructions(robot: RobotModel) -> str:
    has_a_hand = robot.can_hold
    task = "an instruction such as 'pick up the cube and put it in the bin'" if has_a_hand else "an instruction"
    return (
        f"You control a {robot.profile.name} robot. Every motion is checked against limits and collisions before it "
        "runs, so a bad request is refused and moves nothing. Start with get_scene for the objects' names, then "
        f"call submit_task with {task} and execute=true. Units are metres, radians, seconds and newtons. A status of "
        "`rejected` means that nothing moved: read `violations`, repair the call and try again. `running` means "
        f"that the motion goes on: call wait_for with its id. stop halts any motion. {_of_the_parts(robot)} "
        "get_guide has more."
    )


def _named_targets(group: Group) -> str:
    whose = f" of {group.key}" if group.key else ""
    return f"Named targets{whose}: {', '.join(group.named_targets) or 'none'}."


def manual(robot: RobotModel) -> str:
    phrases = "\n".join(f"- {phrase}" for phrase in phrases_of(robot))
    steps = "\n".join(step_guide(robot))
    sections = (_TRAVELLING if robot.vehicle else _SEEING) + _LEARNING * bool(robot.arms)
    targets = "\n".join(map(_named_targets, robot.groups.values()))
    remedies = "\n".join(f"- `{code}`: {remedy}" for code, remedy in REMEDIES.items())
    return f"""# Using the {robot.profile.name}

{instructions(robot)}

## Tasks

submit_task takes an `instruction`, or the same skills as `steps`. Without `execute` it only plans:
read its `chunks`, then call execute_plan, or execute_chunk for each in order. A plan runs once;
executing it again returns the recorded result with `cached: true`. Submit it again to repeat it.
To go on with a plan that was stopped or has failed, call execute_plan with `resume: true`.

An instruction is made of these phrases, joined by "and" or "then". "it" is the object last handled,
"gently" slows a phrase, and any other word is refused.

{phrases}

{targets}

A step is an object with a `skill` and that skill's keys. Those with a `?` may be left out.

{steps}

{sections}## Statuses

- `planned`, `certified`: nothing has moved yet.
- `running`: it goes on; call wait_for. With `awaits_approval`, first show that to the person, who must say yes.
- `succeeded`: the sensors show that it was done. With `verified: false`, no sensor could confirm what `unverified`
  lists; check that in a picture.
- `stopped`: it was stopped on request, and the robot is at rest.
- `rejected`: nothing moved.
- `failed`: it began, went wrong and was stopped. Read the state before you go on.

## Refusals

{remedies}
"""
