"""init: drafts a profile from a URDF, a xacro file, or the description that a running robot publishes."""

import argparse
import os
import queue
import shlex
from pathlib import Path

from mcp_robot.description.bundled import config_folder
from mcp_robot.description.packages import locate
from mcp_robot.description.profile_generator.draft import draft_profile
from mcp_robot.description.profile_generator.package_search import find_packages
from mcp_robot.description.profile_generator.text import Draft
from mcp_robot.description.urdf import Urdf
from mcp_robot.errors import ConfigError
from mcp_robot.history.report.words import printable

_DESCRIPTION_SECONDS = 10.0


def _create(path: Path, text: str) -> None:
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise ConfigError(f"cannot write {path}: {error.strerror}. Choose another --output.") from error


def _published_description(topic: str) -> str:
    """Returns the URDF that is published on a topic.

    It only listens, on the network that the shell's ROS variables choose.
    """
    from rclpy.exceptions import InvalidTopicNameException
    from rclpy.node import Node
    from std_msgs.msg import String

    from mcp_robot_ros.process import spinning
    from mcp_robot_ros.qos import latched

    heard: queue.SimpleQueue[String] = queue.SimpleQueue()
    with spinning(lambda: Node(f"mcp_robot_init_{os.getpid()}", start_parameter_services=False), []) as node:
        try:
            latched = latched()
            node.create_subscription(String, topic, heard.put, latched)
            return str(heard.get(timeout=_DESCRIPTION_SECONDS).data)
        except InvalidTopicNameException as error:
            raise ConfigError(f"--live: {error}") from None
        except queue.Empty:
            raise ConfigError(
                f"nothing came on {topic} within {_DESCRIPTION_SECONDS:g} s. Is robot_state_publisher running, "
                f"and in ROS domain {os.environ.get('ROS_DOMAIN_ID') or 0}?"
            ) from None


def _xacro_arguments(words: list[str]) -> dict[str, str]:
    if wrong := [word for word in words if ":=" not in word]:
        raise ConfigError(f"{wrong[0]!r} is not an argument for xacro, which has the form NAME:=VALUE")
    return {name: value for name, _, value in (word.partition(":=") for word in words)}


def _report(draft: Draft, output: Path) -> None:
    layout = draft.layout
    gripper = f", and a gripper on {layout.hand.joint}" if layout.hand else ""
    lines = [f"Wrote {output}: {len(layout.joints)} joints up to {layout.tool_frame}{gripper}."]
    lines += [f"It has no gripper, because {layout.remark}."] if layout.remark else []
    lines += [f"Package {name}: {folder}" for name, folder in draft.packages.items()]
    lines += [f"Used {path}" for path in draft.neighbours.used]
    lines += [f"Not used: {reason}".replace("\n", " ") for reason in draft.neighbours.passed_over]
    lines += [] if draft.urdf.has_masses else ["The URDF has no masses, so torques cannot be checked. Add <inertial>."]
    lines += [
        f"Not used, as they fit alike and disagree: {', '.join(map(str, paths))}. Choose one with --use."
        for paths in draft.neighbours.doubts
    ]
    command = [os.environ.get("MCP_ROBOT_COMMAND", "mcp-robot"), "up", "--robot", str(output)]
    command += ["--scene", "desktop" if draft.is_short else "tabletop"] if layout.hand else []
    for line in (*lines, f"Read its comments marked CHECK, and try it in the twin: {shlex.join(command)}"):
        print(printable(line))


def run(arguments: argparse.Namespace) -> int:
    if arguments.urdf and ":=" in arguments.urdf and arguments.xacro:
        arguments.urdf, *arguments.xacro = sorted([arguments.urdf, *arguments.xacro], key=lambda word: ":=" in word)
    if (arguments.urdf is None) == (arguments.live is None):
        raise ConfigError("give either a URDF or xacro file, or --live")
    stem = "robot" if arguments.live else Path(arguments.urdf).name.partition(".")[0]
    output = Path(arguments.output or f"{stem}.yaml").expanduser()
    if output.exists():
        raise ConfigError(f"{output} exists already. Choose another --output.")
    folders, use = ([Path(entry).expanduser() for entry in given] for given in (arguments.packages, arguments.use))
    packages = find_packages(None, folders)
    if arguments.live:
        path, text = output.with_suffix(".urdf"), _published_description(arguments.live)
        # An earlier attempt may have saved the file and then failed on a missing package.
        if not (path.is_file() and path.read_bytes() == text.encode()):
            _create(path, text)
        print(f"Saved the robot's description as {path}")
    else:
        path = locate(os.path.expanduser(arguments.urdf), Path("init"), packages)  # noqa: PTH111 - it may be a URL
    packaged = not arguments.live and arguments.urdf.startswith("package://")
    reference = arguments.urdf if packaged else os.path.relpath(path.resolve(), output.resolve().parent)
    urdf = Urdf(path, _xacro_arguments(arguments.xacro), packages if packaged else find_packages(path, folders))
    draft = draft_profile(urdf, reference, arguments.tool_frame, output.parent, use, not arguments.live)
    schema = config_folder() / "schemas" / "robot.json"
    _create(output, f"# yaml-language-server: $schema={schema.as_uri()}\n{draft.text()}")
    _report(draft, output)
    return 0
