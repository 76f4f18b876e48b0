"""doctor: checks a profile and a real robot against each other. Only with --measure does it move anything."""

import argparse
from pathlib import Path

from mcp_robot.description.collision_loader import load_collision_model
from mcp_robot.description.scene_file import load_scene
from mcp_robot.errors import ConfigError
from mcp_robot_bringup.description import StackDescription
from mcp_robot_bringup.doctor.files import check_files
from mcp_robot_bringup.doctor.measuring import measure
from mcp_robot_bringup.doctor.node import Doctor
from mcp_robot_bringup.doctor.servos import check_servos
from mcp_robot_bringup.home import Home
from mcp_robot_bringup.membership import running_stack
from mcp_robot_bringup.parameters import own_arguments
from mcp_robot_ros.process import activate_itself, spinning


def run(arguments: argparse.Namespace) -> int:
    stack = StackDescription.from_arguments(arguments, Home())
    bodies = load_collision_model(robot := stack.settings.load_robot())
    own_driver = stack.settings.has_own_driver
    if arguments.poses and (arguments.offline or not own_driver):
        raise ConfigError("--poses reads the servos, so it needs --driver lerobot and no --offline")
    if arguments.measure and (arguments.offline or not robot.arms):
        raise ConfigError("--measure moves an arm, so it needs one, and no --offline")
    if arguments.measure and running_stack(Home()):
        raise ConfigError("--measure starts a stack of its own. End the running one first.")
    if own_driver and not arguments.offline and running_stack(Home()):
        raise ConfigError("the running stack has the arm's port. End it first, or give --offline.")
    findings = list(check_files(robot, bodies, load_scene(Path(stack.settings.scene), robot), own_driver))
    print(f"Checking {stack.settings.robot}, with the scene {stack.settings.scene}", flush=True)
    if own_driver and not arguments.offline:
        findings += check_servos(robot, bodies, stack.settings, arguments.poses)
    elif not arguments.offline:
        print(f"against the robot in ROS domain {stack.network.domain}, namespace {stack.settings.prefix}", flush=True)
        stack.network.enter()
        with (
            own_arguments(stack.settings, stack.namespace, stack.enclave("doctor")) as ros_arguments,
            spinning(Doctor, ros_arguments) as doctor,
        ):
            activate_itself(doctor)
            if doctor.fault:
                raise ConfigError(doctor.fault)
            findings += doctor.examine(bodies, stack.namespace)
    for finding in sorted(findings, key=lambda finding: finding.code is None):
        print(f"\n{'PROBLEM' if finding.code else 'warning'}: {finding.problem}\n    fix: {finding.fix}")
    problems = sum(finding.code is not None for finding in findings)
    print(f"\nProblems: {problems}. Warnings: {len(findings) - problems}.")
    if arguments.measure and problems:
        print("Nothing is measured until the problems are mended.")
    elif arguments.measure:
        measure(stack)
    return int(problems > 0)
