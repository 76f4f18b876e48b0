"""The mcp-robot command line."""

import argparse
import importlib
import itertools
import os
import sys

from mcp_robot import __version__
from mcp_robot_bringup.home import home_path
from mcp_robot_bringup.options import PLANNERS, defaults_of, in_range, robot_options, server_options, stack_options
from mcp_robot_ros.loading import loading_for_good

_OPERATOR_COMMANDS = {
    "status": "show the state of the robot and the nodes",
    "arm": "allow motion",
    "disarm": "stop the robot and forbid motion until it is armed",
    "reset": "clear the emergency stop",
    "release": "stop the robot and open its fingers by 10 mm, with no check; what they hold will fall",
}
_CLIENTS = ("claude-desktop", "claude-code", "cursor", "vscode", "codex")
_EPILOG = """in a checkout, ./run also has:
    test [PYTEST ARGS]  run the tests         lint          run ruff and mypy
    bench [NAME]        run the benchmarks    colcon-test   run colcon test
    docs                write the references  python        run Python in its environment

State is kept in $MCP_ROBOT_HOME (default: ~/.local/state/mcp-robot)."""


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mcp-robot",
        description="Lets an AI agent drive a robot over MCP, with only certified motion.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"mcp-robot {__version__}")
    commands, stack = parser.add_subparsers(dest="command", required=True, metavar="COMMAND"), stack_options()

    def command(name: str, module: str, summary: str, *parents: argparse.ArgumentParser) -> argparse.ArgumentParser:
        subparser = commands.add_parser(name, help=summary, description=summary, parents=parents, allow_abbrev=False)
        subparser.set_defaults(module=module)
        return subparser

    demo = command("demo", "demo", "start the stack and drive it as an MCP client", stack)
    demo.add_argument(
        "--output", metavar="FILE", help="where to save the animation (default: demo.gif in the home folder)"
    )
    mcp = command("mcp", "mcp", "serve MCP on stdio; starts the stack, or joins a matching one", server_options())
    mcp.add_argument("--attach", action="store_true", help="join whatever stack runs, and start none")
    config = command("config", "config", "print the configuration for an MCP client", server_options())
    up = command("up", "up", "run the stack in the foreground, with MCP on loopback HTTP", server_options())
    up.add_argument("--port", default=8765, type=in_range(int, 0, 65535), help="0 takes any free one (default: 8765)")
    config.add_argument("--client", default=_CLIENTS[0], choices=_CLIENTS, help="(default: claude-desktop)")
    twin = command("twin", "twin", "run the simulated robot alone, in place of a real one", stack)
    for flag, text in (("--lag", "seconds that every message takes"), ("--jitter", "up to so many more, at random")):
        twin.add_argument(flag, default=0.0, type=in_range(float, 0, 10), help=f"{text} (default: 0)")
    twin.add_argument("--controllers", metavar="FILE", help="ros2_control's YAML, whose settings its controllers take")
    doctor = command("doctor", "doctor", "check a profile and a real robot against each other", robot_options())
    doctor.add_argument("--offline", action="store_true", help="check only the profile and the scene")
    doctor.add_argument(
        "--measure", action="store_true", help="then move each joint a little, and print the arm's tracking and delay"
    )
    doctor.add_argument(
        "--poses", action="store_true", help="with --driver lerobot: ask for two poses, to check zeros and directions"
    )
    relax = command("relax", "relax", "disarm an arm that LeRobot drives, and cut its torque; it will fall")
    relax.add_argument("--robot", metavar="NAME|FILE", help="its profile, if no stack is running")
    calibrate = command(
        "calibrate-camera", "calibrate_camera", "find a fixed camera's pose, from a marker that the robot carries"
    )
    calibrate.add_argument("--camera", metavar="NAME", help="default: the first fixed one")
    calibrate.add_argument(
        "--views", default=20, type=in_range(int, 8, 200), help="how many pictures to use (default: 20)"
    )
    calibrate.add_argument(
        "--speed", default=0.25, type=in_range(float, 0.01, 1), help="share of the limits (default: 0.25)"
    )
    calibrate.add_argument("--intrinsics", action="store_true", help="measure the lens even if it is known")
    calibrate.add_argument("--print", metavar="FILE.pdf", dest="card", help="only write the marker, for printing")
    sros2 = command("sros2", "sros2", "print an SROS2 policy for the stack on a real robot", robot_options())
    sros2.add_argument("--planner", default="built-in", choices=PLANNERS, help="for paths (default: built-in)")
    for for_a_real_robot in (doctor, sros2):
        for_a_real_robot.set_defaults(**defaults_of(stack) | {"mode": "hardware"})
    init = command("init", "init", "draft a robot's profile from its URDF")
    init.add_argument("urdf", nargs="?", metavar="FILE", help="a URDF or xacro file, or a package:// URL")
    init.add_argument("xacro", nargs="*", metavar="NAME:=VALUE", help="arguments of a xacro file")
    init.add_argument(
        "--live",
        nargs="?",
        const="robot_description",
        metavar="TOPIC",
        help="take the URDF from a running robot instead (default topic: robot_description)",
    )
    init.add_argument(
        "--tool-frame", metavar="LINK", help="the end of the arm, or one of its fingers (default: worked out)"
    )
    init.add_argument(
        "--packages", action="append", default=[], metavar="DIR", help="where else to look for ROS packages; repeatable"
    )
    init.add_argument(
        "--use",
        action="append",
        default=[],
        metavar="FILE",
        help="an SRDF, or YAML with joint limits, controllers or a camera's calibration; repeatable (default: found)",
    )
    init.add_argument("--output", metavar="FILE", help="never overwritten (default: the URDF's name, with .yaml)")
    replay = command("replay", "replay", "recompute the journal's plans and controller runs, and compare the bytes")
    history = command("history", "history", "list the runs, the newest last")
    history.add_argument("--limit", default=20, type=in_range(int, 1, 2**31), help="how many (default: 20)")
    history.add_argument("--json", action="store_true", help="print them as JSON")
    show = command("show", "show", "write a plan or a run as one HTML page")
    show.add_argument("id", metavar="PLAN", help="the id of a plan or a run, or its beginning")
    show.add_argument("--output", metavar="FILE", help="never overwritten (default: in the home folder's pages/)")
    for reader, flag in itertools.product((replay, show), ("--robot", "--driver")):
        reader.add_argument(flag, metavar="NAME|FILE", help="in place of the file that the journal names")
    schema = command("schema", "schema", "print the JSON Schema of a kind of file, for an editor")
    schema.add_argument("kind", choices=["robot", "scene", "driver"], help="of the file")
    setup = command("setup", "setup", "do now what would otherwise delay a first start")
    setup.add_argument("--lerobot", action="store_true", help="also install LeRobot, in an environment of its own")
    approve = command("approve", "approve", "say yes to a waiting motion; without an id, only show the question")
    approve.add_argument("id", nargs="?", metavar="ID", help="of the question")
    decline = command("decline", "approve", "say no to a waiting motion")
    decline.add_argument("id", nargs="?", metavar="ID", help="default: the question that is open")
    command("forget", "forget", "clear what the robot remembers of its surroundings, and go by the scene file again")
    operator = {name: command(name, "operator", summary) for name, summary in _OPERATOR_COMMANDS.items()}
    operator["status"].add_argument("--json", action="store_true", help="print it as JSON")
    estop = command("estop", "estop", "stop every robot of this user on this machine, and latch the emergency stops")
    estop.add_argument("reason", nargs="*", help="any words; kept with the latch, and shown to the agent")
    return parser


def limit_threads_and_plugins() -> None:
    """Turns off BLAS threads and Pydantic's plug-ins, for this process and the nodes that it starts."""
    # Threads in BLAS change the last bits of results, and cost each node memory.
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
    # Looking for plug-ins reads every installed package's metadata, in every node.
    os.environ["PYDANTIC_DISABLE_PLUGINS"] = "1"


def main() -> None:
    words = sys.argv[1:]
    if words[:1] == ["estop"] and words[1:] not in ([], ["-h"], ["--help"]):
        # Every word is taken as the reason, so that none is parsed as an option and prevents the stop.
        words.insert(1, "--")
    arguments, rest = (parser := build_parser()).parse_known_args(words)
    # Arguments for xacro may follow the options.
    if arguments.module == "init" and all(":=" in word for word in rest):
        arguments.xacro += rest
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    limit_threads_and_plugins()
    from mcp_robot.contracts.violations import Refusal
    from mcp_robot.errors import ConfigError
    from mcp_robot.history.storage import storage_problem

    try:
        with loading_for_good():
            command = importlib.import_module(f"mcp_robot_bringup.commands.{arguments.module}")
        code = command.run(arguments)
        sys.stdout.flush()
    except (ConfigError, Refusal) as error:
        print(f"mcp-robot: {error}", file=sys.stderr)
        code = 2 if isinstance(error, ConfigError) else 1
    except KeyboardInterrupt:
        code = 130
    except BrokenPipeError:
        # The reader has gone, as after `| head`. Without this, Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = 141
    except OSError as error:
        print(f"mcp-robot: {storage_problem(error, home_path()) or error}", file=sys.stderr)
        code = 2
    sys.exit(code)
