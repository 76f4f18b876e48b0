"""The real ros2_control on its mock hardware, and the twin, behind one interface. All traffic is on loopback."""

import os
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from xml.etree import ElementTree

import psutil
import yaml
from ament_index_python import get_package_prefix
from std_msgs.msg import Bool, Float64MultiArray

from controller_manager_msgs.srv import ListControllers
from mcp_robot.contracts.violations import Refusal
from mcp_robot_ros.qos import latched
from tests.support.hardware import LOOPBACK, ask, free_twin
from tests.support.stack import eventually

_MANAGER, _SLIDER, _SCALING = "controller_manager", "speed_slider", "speed_scaling"
PROGRAM_RUNNING = "io_and_status_controller/robot_program_running"


def mock_description(robot, offset=0.0):
    """The robot's URDF, with mock hardware whose positions are `offset` from their commands."""
    root = ElementTree.fromstring(robot.urdf.published())
    for present in root.findall("ros2_control"):
        root.remove(present)
    starts = dict(zip(robot.group().joint_names, robot.group().start_positions.tolist(), strict=True))
    systems = {"arm": (starts, {"calculate_dynamics": "true", "position_state_following_offset": offset}, ())}
    if robot.group().gripper:
        systems["hand"] = (
            {robot.group().gripper.joint: robot.group().hand.stroke.position_for(robot.group().hand.max_width)},
            {},
            ("effort", "velocity"),
        )
    for name, (joints, parameters, limits) in systems.items():
        control = ElementTree.SubElement(root, "ros2_control", name=f"mock_{name}", type="system")
        hardware = ElementTree.SubElement(control, "hardware")
        ElementTree.SubElement(hardware, "plugin").text = "mock_components/GenericSystem"
        for key, value in parameters.items():
            ElementTree.SubElement(hardware, "param", name=key).text = str(value)
        for joint_name, start in joints.items():
            joint = ElementTree.SubElement(control, "joint", name=joint_name)
            for interface in ("position", *(f"max_{limit}" for limit in limits)):
                ElementTree.SubElement(joint, "command_interface", name=interface)
            for interface, value in (("position", start), ("velocity", 0.0)):
                state = ElementTree.SubElement(joint, "state_interface", name=interface)
                ElementTree.SubElement(state, "param", name="initial_value").text = str(value)
    slider = ElementTree.SubElement(root.find("ros2_control"), "gpio", name=_SCALING)
    for kind in ("command_interface", "state_interface"):
        ElementTree.SubElement(
            ElementTree.SubElement(slider, kind, name="factor"), "param", name="initial_value"
        ).text = "1"
    return ElementTree.tostring(root, encoding="unicode")


def controllers_for(robot, **changes):
    """By each node's name, its parameters. `changes` are for `arm`, `stream`, `gripper` and `manager`."""
    joints, arm, stream = (
        list(robot.group().joint_names),
        robot.group().arm.controller_name,
        robot.group().streaming.controller,
    )
    types = {
        "joint_state_broadcaster": "joint_state_broadcaster/JointStateBroadcaster",
        arm: "joint_trajectory_controller/JointTrajectoryController",
        stream: "forward_command_controller/ForwardCommandController",
    }
    nodes = {
        arm: {"joints": joints, "command_interfaces": ["position"], "state_interfaces": ["position", "velocity"]},
        stream: {"joints": list(joints), "interface_name": "position"},
    }
    roles = {"arm": arm, "stream": stream, "manager": _MANAGER}
    if gripper := robot.group().gripper:
        roles["gripper"] = name = gripper.controller_name
        types[name] = "parallel_gripper_action_controller/GripperActionController"
        nodes[name] = {"joint": gripper.joint, "max_effort_interface": f"{gripper.joint}/max_effort"}
    nodes[_MANAGER] = {"update_rate": round(1 / robot.group().arm.control_period)} | {
        n: {"type": t} for n, t in types.items()
    }
    for role, changed in changes.items():
        nodes[roles[role]] |= changed
    return nodes


def write_parameters(file, nodes):
    file.write_text(yaml.safe_dump({node: {"ros__parameters": values} for node, values in nodes.items()}))
    return file


def _program(package, name):
    return Path(get_package_prefix(package)) / "lib" / package / name


@contextmanager
def ros_program(folder, domain, package, name, *arguments):
    """With none of our settings for DDS, as a user's driver has none."""
    variables = {key: value for key, value in os.environ.items() if "FASTRTPS" not in key}
    variables |= LOOPBACK | {"ROS_DOMAIN_ID": str(domain), "ROS_HOME": str(folder), "ROS_LOG_DIR": str(folder)}
    words = [_program(package, name), *map(str, arguments)]
    with (
        (folder / f"{name}.log").open("ab") as log,
        subprocess.Popen(words, env=variables, stdout=log, stderr=log) as process,
    ):
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(10)
            finally:
                process.kill()


@contextmanager
def controller_manager(folder, domain, description, parameters, active, inactive):
    """Yields its process, once the controllers are loaded."""
    published = write_parameters(
        folder / "description.yaml", {"robot_state_publisher": {"robot_description": description}}
    )
    publisher = "robot_state_publisher", "robot_state_publisher", "--ros-args", "--params-file", published
    with (
        ros_program(folder, domain, *publisher),
        ros_program(folder, domain, _MANAGER, "ros2_control_node", "--ros-args", "--params-file", parameters) as node,
    ):
        for names in (active, (*inactive, "--inactive")):
            with ros_program(folder, domain, _MANAGER, "spawner", *names, "--param-file", parameters) as spawner:
                assert spawner.wait(120) == 0, (folder / "ros2_control_node.log").read_text()[-3000:]
        yield psutil.Process(node.pid)


def _answers(ask):
    with suppress(Refusal):
        return ask()
    return None


def state_of(stack, controller):
    listed = ask(stack, ListControllers, f"/{_MANAGER}/list_controllers", ListControllers.Request())
    return next(entry.state for entry in listed.controller if entry.name == controller)


class Driver:
    """It can be started anew with other settings. `options` name the robot for a command."""

    def __init__(self, folder, robot, options, domain):
        self.folder, self.robot, self.options, self.domain = folder, robot, options, domain
        self._running, self.settings = ExitStack(), None

    def start(self, offset=0.0, **changes):
        self.close()
        nodes = controllers_for(self.robot, **changes)
        self._complete(nodes)
        self._start(write_parameters(self.folder / "controllers.yaml", nodes), nodes, offset)
        self.settings = offset, changes

    def _complete(self, nodes):
        """Adds its own parameters."""

    def close(self):
        self._running.close()
        self.settings = None


class Real(Driver):
    _program_running = None

    def _start(self, file, nodes, offset):
        stream = self.robot.group().streaming.controller
        active = [name for name, entry in nodes[_MANAGER].items() if isinstance(entry, dict) and name != stream]
        description = mock_description(self.robot, offset)
        self._running.enter_context(controller_manager(self.folder, self.domain, description, file, active, [stream]))

    def prepare(self, stack):
        if self._program_running is None:
            self._program_running = stack.ros.create_publisher(Bool, f"/{PROGRAM_RUNNING}", latched())
            self._program_running.publish(Bool(data=True))

    @contextmanager
    def program_stopped(self, stack):
        """With Universal Robots' own controller stopper, which deactivates the controllers meanwhile."""
        spared = (
            "--ros-args",
            "-p",
            "consistent_controllers:=[joint_state_broadcaster]",
            "-p",
            "headless_mode:=true",
        )
        stopper = "ur_robot_driver", "controller_stopper_node", *spared
        listeners = self._program_running.get_subscription_count()
        with ros_program(self.folder, self.domain, *stopper):
            eventually(lambda: self._program_running.get_subscription_count() > listeners, "the stopper")
            try:
                yield lambda: self._program_running.publish(Bool(data=False))
            finally:
                self._program_running.publish(Bool(data=True))
                eventually(
                    lambda: state_of(stack, self.robot.group().arm.controller_name) == "active", "the controller"
                )

    def _slider(self, stack):
        from control_msgs.msg import SpeedScalingFactor

        topic = f"/{self.robot.group().arm.controller_node}/speed_scaling_input"
        publisher = stack.ros.create_publisher(SpeedScalingFactor, topic, latched())
        return publisher, lambda factor: SpeedScalingFactor(factor=factor)

    @contextmanager
    def scaled(self, stack, factor):
        publisher, message = self._slider(stack)
        eventually(publisher.get_subscription_count, "the controller")
        # Repeated, as the controller may not have discovered the publisher yet.
        timer = stack.ros.create_timer(0.02, lambda: publisher.publish(message(factor)))
        publisher.publish(message(factor))
        try:
            yield
        finally:
            factor = 1.0
            publisher.publish(message(factor))
            stack.ros.executor.create_task(stack.ros.destroy_timer, timer)


class RealScaled(Real):
    """With the trajectory controller of Universal Robots, and the tolerances that its driver gives that."""

    def _complete(self, nodes):
        arm = self.robot.group().arm.controller_name
        tolerances = {name: {"trajectory": 0.2, "goal": 0.1} for name in self.robot.group().joint_names}
        nodes[arm] |= {"speed_scaling_interface_name": f"{_SCALING}/factor", "constraints": tolerances}
        nodes[_SLIDER] = {"joints": [_SCALING], "interface_name": "factor"}
        nodes[_MANAGER] |= {
            arm: {"type": "ur_controllers/ScaledJointTrajectoryController"},
            _SLIDER: {"type": "forward_command_controller/ForwardCommandController"},
        }

    def _slider(self, stack):
        """It heeds only the hardware's scaling."""
        publisher = stack.ros.create_publisher(Float64MultiArray, f"/{_SLIDER}/commands", latched())
        return publisher, lambda factor: Float64MultiArray(data=[factor])


class Twin(Driver):
    def _start(self, file, nodes, offset):
        self._offset = offset
        arguments = *self.options, "--domain", self.domain, "--controllers", file
        self._running.enter_context(free_twin(self.folder / "twin", *arguments))

    def prepare(self, stack):
        if self._offset:
            eventually(lambda: _answers(stack.twin), "the twin")
            stack.inject("offset", size=self._offset)

    @contextmanager
    def program_stopped(self, stack):
        try:
            yield lambda: stack.inject("program_stop", size=0.0)
        finally:
            stack.inject("none")
            eventually(lambda: state_of(stack, self.robot.group().arm.controller_name) == "active", "the controller")

    @contextmanager
    def scaled(self, stack, factor):
        stack.inject("speed_scaling", size=factor)
        try:
            yield
        finally:
            stack.inject("none")
