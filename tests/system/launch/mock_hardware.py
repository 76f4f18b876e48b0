"""The real ros2_control, on its mock hardware, as launch actions."""

from launch_ros.actions import Node

from tests.support.ros2_control import controllers_for, mock_description, write_parameters


def mock_hardware(robot, folder):
    nodes = controllers_for(robot) | {"robot_state_publisher": {"robot_description": mock_description(robot)}}
    file = str(write_parameters(folder / "controllers.yaml", nodes))
    spawned = (
        ["joint_state_broadcaster", robot.group().arm.controller_name],
        [robot.group().streaming.controller, "--inactive"],
    )
    return [
        Node(package="robot_state_publisher", executable="robot_state_publisher", parameters=[file]),
        Node(package="controller_manager", executable="ros2_control_node", parameters=[file]),
        *(
            Node(package="controller_manager", executable="spawner", arguments=[*names, "--param-file", file])
            for names in spawned
        ),
    ]
