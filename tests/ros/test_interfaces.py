"""Contracts and their ROS types agree, and the stand-in packages are the real ones on the wire."""

import inspect
import json
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

import mcp_robot_interfaces.action
import mcp_robot_interfaces.msg
import mcp_robot_interfaces.srv
import pytest
from ament_index_python import get_package_share_directory
from rclpy.serialization import deserialize_message, serialize_message

from mcp_robot.contracts import (
    calls,
    control,
    execution,
    perception,
    planning,
    policy,
    recording,
    stack,
    violations,
    world,
)
from mcp_robot.contracts.base import Contract
from mcp_robot.contracts.meshes import packed
from mcp_robot.contracts.violations import Refusal
from mcp_robot.stack import endpoints
from mcp_robot_ros.convert import from_message, ros_type_of, to_message

CONTRACTS = {
    name: value
    for module in (calls, control, execution, perception, planning, policy, recording, stack, violations, world)
    for name, value in vars(module).items()
    if inspect.isclass(value) and issubclass(value, Contract) and value is not Contract
}
ROS_TYPES = {
    name: getattr(value, part) if part else value
    for module, part in (
        (mcp_robot_interfaces.msg, ""),
        (mcp_robot_interfaces.srv, "Request"),
        (mcp_robot_interfaces.action, "Goal"),
    )
    for name, value in vars(module).items()
    if inspect.isclass(value) and "_" not in name
}
A_POINT = packed([1, 2, 3], [])
CONSTRAINED = {
    "orientation": (0.0, 0.6, 0.0, 0.8),
    "size": (1.0, 2.0, 3.0),
    "rehearsal_duration": 2.0,
    "fps": 10.0,
    "slow_by": 1.5,
    "repeat": 3,
    "inertia": (1.0,) * 9,
    "pieces": (A_POINT,),
    "hull": A_POINT,
    "cavity": A_POINT,
}


def example(annotation, full):
    """A value with every optional part present, or with none."""
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return example(arguments[0], full)
    if origin is Literal:
        return arguments[-1]
    if origin in (Union, UnionType):
        return example(next(argument for argument in arguments if argument is not NoneType), full) if full else None
    if origin is tuple:
        return (example(arguments[0], full),) * ((2 * full) if arguments[-1] is ... else len(arguments))
    if issubclass(annotation, Contract):
        given = {} if annotation is calls.InjectFault else CONSTRAINED | {"shape": "mesh" if full else "box"}
        given |= {"wall": None} if annotation is world.SceneObject else {}
        return annotation(
            **{
                name: given[name] if name in given else example(field.annotation, full)
                for name, field in annotation.model_fields.items()
            }
        )
    return {float: 0.1 + 0.2, int: 2**40 + 1, bool: full, str: "é 'quoted' ☃", bytes: b"\0\xff"}[annotation]


def test_every_contract_has_a_ros_type_and_the_reverse():
    assert set(CONTRACTS) == set(ROS_TYPES)


@pytest.mark.parametrize("full", [True, False])
@pytest.mark.parametrize("name", CONTRACTS)
def test_round_trip_through_the_wire_format(name, full):
    contract, ros_type = CONTRACTS[name], ROS_TYPES[name]
    assert list(contract.model_fields) == list(ros_type.get_fields_and_field_types())
    value = example(contract, full)
    assert (
        from_message(deserialize_message(serialize_message(to_message(value, ros_type)), ros_type), contract) == value
    )


def test_every_endpoint_replies_with_its_result_or_violations():
    for endpoint in vars(endpoints).values():
        if isinstance(endpoint, endpoints.Service | endpoints.Action):
            reply = getattr(ros_type_of(endpoint), "Response" if isinstance(endpoint, endpoints.Service) else "Result")
            assert reply.get_fields_and_field_types() == {
                "result": f"mcp_robot_interfaces/{endpoint.result.__name__}",
                "violations": "sequence<mcp_robot_interfaces/Violation>",
            }


@pytest.mark.parametrize("text", ["a\0b", "\ud800"])
def test_text_that_the_wire_would_change_is_refused(text):
    with pytest.raises(Refusal, match="malformed"):
        to_message(planning.Request.model_construct(instruction=text, steps=(), speed=0.5))


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        (
            "control_msgs/action/FollowJointTrajectory",
            "738ebcb7a2d7cfa42f9f1001cc99ce3a4383d1cfe508015d9be8485e4b1c66f6",
        ),
        ("control_msgs/action/GripperCommand", "e17c0e644eccf14bea84a0a93e0977182872c2eb7873ca6694900059b46dbc84"),
        (
            "controller_manager_msgs/srv/SwitchController",
            "d4ad10aa5da7808bc522d55d4123d8ef79de73d049d165639d7663ac37cc9895",
        ),
        (
            "control_msgs/action/ParallelGripperCommand",
            "adfd3c1ebe8abc38ebcc0e454b6423d291d4010dd5697d14eca5b9be4726ae18",
        ),
        (
            "controller_manager_msgs/srv/ListControllers",
            "4f8e36bb1fa5afdeba45c2d56ae6a2097b1493a253f961dd6290c085033bd189",
        ),
        (
            "control_msgs/msg/JointTrajectoryControllerState",
            "51d8dd89cc624cbe9daaeeb4d80d6de9b86168ffdc3be41fefc0953e3c26e480",
        ),
        ("ur_dashboard_msgs/msg/SafetyMode", "9eb2716e6905f06e4eb60af26712660486e909026aa89c553dd633f1fb22f592"),
        ("nav2_msgs/action/NavigateToPose", "a56dba8a3234a1215e610180dc703ae25bbf406dded8b54887891c9732857eab"),
        ("tf2_msgs/msg/TFMessage", "e369d0f05a23ae52508854b66f6aa0437f3449d652e8cbf22d5abe85d020f087"),
    ],
)
def test_the_type_hashes_are_those_of_jazzy(name, digest):
    package, _, file = name.partition("/")
    description = json.loads((Path(get_package_share_directory(package)) / f"{file}.json").read_text())
    assert {entry["type_name"]: entry["hash_string"] for entry in description["type_hashes"]}[
        name
    ] == f"RIHS01_{digest}"
