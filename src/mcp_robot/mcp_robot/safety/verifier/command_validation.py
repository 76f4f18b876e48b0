"""Refuses a command that is malformed or too large, before the other checks try to read it."""

from collections import Counter

import numpy as np

from mcp_robot.contracts.limits import MAX_MAGNITUDE, MAX_POINTS, MAX_SECONDS, MAX_STEPS, require_at_most
from mcp_robot.contracts.planning import Trajectory, TrajectoryChunk, Travel
from mcp_robot.contracts.violations import Refusal, Violation, refusal
from mcp_robot.model.group import Group
from mcp_robot.model.parts.suction import VACUUM_OFF, VACUUM_ON
from mcp_robot.model.robot import RobotModel

_SHORTEST_SEGMENT = 1e-6


def require_known_joints(group: Group, names: tuple[str, ...], all_of_them: bool) -> None:
    counts = Counter(names)
    faults = [(name, "is not a joint of the arm") for name in counts if name not in group.joint_names]
    faults += [(name, "is given more than once") for name, count in counts.items() if count > 1]
    faults += [(name, "is missing") for name in group.joint_names if all_of_them and name not in counts]
    if faults:
        joints = ", ".join(group.joint_names)
        raise Refusal(
            Violation(code="joint_names", message=f"{name!r} {fault}. The joints are: {joints}.", joint=name)
            for name, fault in faults[: 2 * len(group.joint_names)]
        )


def require_well_formed_trajectory(group: Group, trajectory: Trajectory) -> None:
    """Refuses bad joint names, lengths, magnitudes or times. The joints may be in any order, and lack velocities."""
    times = np.array(trajectory.times)
    require_at_most("The trajectory", len(times), MAX_POINTS, "points")
    require_known_joints(group, trajectory.joint_names, all_of_them=True)
    if not len(times):
        raise refusal("malformed", "The trajectory has no points.")
    expected = len(times) * len(group.joint_names)
    for name in ("positions", "velocities", "accelerations"):
        values = getattr(trajectory, name)
        if len(values) != expected and (values or name == "positions"):
            raise refusal("malformed", f"{len(times)} points need {expected} {name}, not {len(values)}.")
        if values and max(map(abs, values)) > MAX_MAGNITUDE:
            raise refusal("malformed", f"The trajectory has {name} beyond {MAX_MAGNITUDE:g}.")
    if trajectory.accelerations and not trajectory.velocities:
        raise refusal("malformed", "Accelerations need velocities too; a controller would command zero positions.")
    # The lead-in is a segment too, unless the first point is at time zero.
    steps = np.diff(times, prepend=-1.0 if times[0] == 0.0 else 0.0)
    if (steps < _SHORTEST_SEGMENT).any():
        index = int((steps < _SHORTEST_SEGMENT).argmax())
        message = f"Times must start at zero or later and increase, but point {index} is at {times[index]:g} s."
        raise refusal("malformed", message, time=float(times[index]))
    if times[-1] == 0.0:
        raise refusal("malformed", "The trajectory's only point is at time zero; give it time to get there.")
    require_at_most("The trajectory", float(times[-1]), MAX_SECONDS, "s")


def require_width(group: Group, width: float) -> None:
    if group.suction:
        if not VACUUM_ON <= width <= VACUUM_OFF:
            raise refusal("malformed", "For a suction cup, a width of 0 switches the vacuum on, and 1 switches it off.")
        return
    gripper = group.hand.gripper
    if not group.hand.min_width <= width <= group.hand.max_width:
        raise refusal(
            "position_limit",
            f"The gripper opens from {group.hand.min_width:g} to {group.hand.max_width:g} m, not to {width:g} m.",
            joint=gripper.joint,
            value=width,
            limit=min(max(width, group.hand.min_width), group.hand.max_width),
            unit="m",
        )


def _require_well_formed_travel(robot: RobotModel, travel: Travel) -> None:
    robot.require_vehicle(travel.skill)
    require_at_most("The route", len(travel.via) / 3, MAX_STEPS, "corners")
    if len(travel.via) % 3 or (travel.via and travel.skill != "fly_to"):
        raise refusal("malformed", "Only a flight has corners, of three numbers each.")
    if travel.skill in ("takeoff", "land") and travel.start[:2] != travel.goal[:2]:
        raise refusal("malformed", "A take-off goes straight up, and a landing straight down.")
    if max(map(abs, (*travel.start, *travel.goal, travel.yaw, *travel.via))) > MAX_MAGNITUDE:
        raise refusal("malformed", f"The route has numbers beyond {MAX_MAGNITUDE:g}.")


def require_well_formed(group: Group, chunk: TrajectoryChunk) -> None:
    action, trajectory = chunk.action, chunk.trajectory
    if (trajectory is not None) != (action.kind == "move") or (action.width is not None) != (action.kind == "grip"):
        raise refusal("malformed", "A move, and only a move, has a trajectory. A grip, and only a grip, has a width.")
    if (action.travel is not None) != (action.kind == "travel"):
        raise refusal("malformed", "A travel, and only a travel, has a goal in the map.")
    if action.travel is not None:
        _require_well_formed_travel(group.robot, action.travel)
    elif action.kind == "move":
        group.require_arm()
    require_at_most("The wait", action.seconds, MAX_SECONDS, "s")
    if chunk.joins and not (trajectory and trajectory.times[:1] == (0.0,)):
        raise refusal("malformed", "A chunk that joins a motion is a move whose first point is at time zero.")
    if action.width is not None:
        require_width(group, action.width)
        # A gripper controller takes zero force to mean no limit.
        if action.force is None or action.force <= 0.0:
            raise refusal("malformed", "A grip needs a force above zero.")
    if trajectory is not None:
        require_well_formed_trajectory(group, trajectory)
        if trajectory.joint_names != group.joint_names:
            raise refusal("joint_names", f"The joints must be in this order: {', '.join(group.joint_names)}.")
        if not trajectory.velocities:
            raise refusal("malformed", "Without velocities, a controller steps its speed at every point.")
