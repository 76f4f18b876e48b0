import argparse
import importlib
import inspect
import os
import platform
import shutil
import sys
import tarfile
from importlib.metadata import version
from pathlib import Path

from tests.harness.harm.arms import ARMS
from tests.harness.harm.episodes import Episode
from tests.harness.jobs.catalogue import JOBS

BENCHMARKS = {
    "stack": "start-up time, memory, and the time from a tool call to a controller's goal",
    "pick": "the main job from seeded starting poses, judged by the simulator",
    "jobs": "poses, shelves, cups, meshes, clutter and suction in seeded scenes, judged by the simulator",
    "robosuite": "robosuite's Lift, Stack and PickPlaceCan in hardware mode, judged by its own checks",
    "sight": "the main job on seeded tables of unknown objects, by a noisy depth camera",
    "locate": "locate and calibrate-camera against the simulator's truth",
    "safety": "the verifier against an independent oracle",
    "harm": "a careless agent among fragile things, and a referee that sees only harm and untrue results",
    "size": "the lines of code of the verifier, and of the whole product",
    "certify": "the verifier's speed beside sampling with coal",
    "plan": "MotionBenchMaker's problems, planned and certified, beside roboplan-rrt; needs --problems",
    "ik": "inverse kinematics beside roboplan-simple-ik",
    "scale": "the cost of ten times the objects, points and journal entries",
    "repeat": "the same requests in other processes, orders and settings of the CPU, compared byte for byte",
    "filter": "random and hostile controllers with no rehearsal, judged by the simulator",
    "rate": "the control loop's period in a running stack, against an empty loop",
    "failover": "hardware mode with each node killed or frozen in turn, and how soon the arm brakes",
    "stops": "stops sent 0 to 100 ms after a motion, on a loaded machine, judged by the simulator",
    "vehicles": "hostile body_twist controllers for the base and the drone, judged by the simulator",
    "stranded": "hardware mode with each node killed while the base or the drone travels",
    "learn": "record reaching, export, train a small ACT and run it; and what hindsight is worth",
    "watch": "train a small ACT on a webcam's pictures, and run it on the emulated servo bus",
    "urdfs": "draft a profile from every URDF of example-robot-data",
    "vendors": "init and the main job for vendors' robots as they are published; needs --clones",
    "ur5e": "a UR5e under the real ros2_control: the first steps, stops, and clients that come and go; needs --clones",
    "soak": "half an hour of mixed calls in hardware mode: failures and memory",
}

# The option that names a benchmark's data, which is not in this repository.
_DATA = {"plan": "problems", "vendors": "clones", "ur5e": "clones"}


def _program(text):
    if not (found := shutil.which(text)):
        raise argparse.ArgumentTypeError(f"{text} is not a program")
    return Path(found).resolve()


def _trial_options(parser):
    """Returns their names. One that is not given is left to the benchmark's own default."""
    group = parser.add_argument_group("harm, whose cases are calls, and jobs", argument_default=argparse.SUPPRESS)
    options = [
        group.add_argument("--command", type=_program, metavar="RUN", help="a checkout's run, to judge its ROS stack"),
        group.add_argument("--robots", nargs="+", choices=ARMS, help="default: each in turn"),
        group.add_argument("--first-seed", type=int, metavar="SEED", help="default: 0 for harm, and 1000 for jobs"),
        group.add_argument("--jobs", nargs="+", choices=JOBS, help="default: all of them"),
        group.add_argument("--episodes", nargs="+", type=Episode.named, metavar="ROBOT/SEED/N", help="show only these"),
        group.add_argument("--minutes", type=float, help="begin no episode after this long"),
        group.add_argument("--results", type=Path, metavar="FILE", help="append to this, and skip what it has"),
    ]
    return {option.dest for option in options}


def main():
    listing = "\n".join(f"  {name:10}{summary}" for name, summary in BENCHMARKS.items())
    parser = argparse.ArgumentParser(
        prog="./run bench", epilog=listing, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all of them")
    parser.add_argument("--count", type=int, help="how many cases, instead of each benchmark's own number")
    parser.add_argument("--problems", type=Path, metavar="ARCHIVE", help="MotionBenchMaker's problems for the Panda")
    parser.add_argument("--clones", type=Path, metavar="DIR", help="a folder with clones of the vendors' repositories")
    of_trials = _trial_options(parser)
    arguments = parser.parse_args()
    data = {name: getattr(arguments, option) for name, option in _DATA.items()}
    for name in data.keys() & arguments.names:
        if not data[name]:
            parser.error(f"{name} needs --{_DATA[name]}; docs/performance.md says where to get them")
    if arguments.problems and not (arguments.problems.is_file() and tarfile.is_tarfile(arguments.problems)):
        parser.error(f"{arguments.problems} is not a tar archive")
    if unknown := set(arguments.names) - set(BENCHMARKS):
        parser.error(f"there is no benchmark {', '.join(sorted(unknown))}; there are: {', '.join(BENCHMARKS)}")
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", OPENBLAS_NUM_THREADS="1")
    libraries = ", ".join(
        f"{name} {version(name)}" for name in ("pin", "coal", "mujoco", "wasmtime", "mcp", "numpy", "numba")
    )
    print(f"{os.cpu_count()} cores, Python {platform.python_version()}, {libraries}")
    passed = True
    for name in arguments.names or BENCHMARKS:
        print(f"\n== {name}: {BENCHMARKS[name]}", flush=True)
        if name in data and not data[name]:
            print(f"not run, as --{_DATA[name]} was not given")
            continue
        module = importlib.import_module(f"benchmarks.{name}")
        taken = of_trials & inspect.signature(module.run).parameters.keys()
        options = {key: value for key, value in vars(arguments).items() if key in taken}
        given = [data[name]] if name in data else []
        passed &= module.run(arguments.count or module.COUNT, *given, **options)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
