"""Builds the guide to writing a controller for this robot from its profile."""

import json
from collections.abc import Iterable

from mcp_robot.contracts.control import DEFAULT_DURATION, DEFAULT_REHEARSAL, PERIOD, Interface
from mcp_robot.contracts.limits import MAX_CODE_BYTES, MAX_LOOPS, MAX_PARAMETER_BYTES
from mcp_robot.controllers import abi
from mcp_robot.controllers.channels import command_channels, state_channels
from mcp_robot.controllers.examples import examples_for
from mcp_robot.model.group import Group

CAUSES = {
    "range": "command.set was given a value outside the channel's range",
    "bad_index": "command.set was given a channel that does not exist",
    "singularity": "the arm cannot make that twist from this posture",
    "position": "a joint is near the end of its range",
    "velocity": "a joint or the vehicle would be too fast",
    "acceleration": "the command changes too quickly; ease it in",
    "torque": "a motor could not bear the change, or the stop after it",
    "stability": "the robot could tip over",
    "grip": "the held object could slip",
    "tilt": "the held object could spill",
    "tool_speed": "the tool would be too fast",
    "workspace": "the tool would leave the permitted box, or the robot its fence, or enter a keep-out zone",
    "proximity": "too fast for the room that there is; margins grow with speed",
    "contact_speed": "too fast near a touchable surface",
    "contact_force": "pressing too hard, or coming on to the surface too fast for the force to be felt in time",
    "self_collision": "the robot would hit itself",
    "scene_collision": "it would hit an object",
}


def _table(header: str, rows: Iterable[Iterable[object]]) -> str:
    lines = [header.split(", "), ["---"] * len(header.split(", ")), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def _commands(group: Group, interface: Interface) -> str:
    channels = enumerate(command_channels(group, interface))
    rows = ((index, c.name, c.unit, f"{c.lower:.4g}", f"{c.upper:.4g}") for index, c in channels)
    return f"### {interface}\n\n{_table('Index, Name, Unit, Least, Most', rows)}"


def _examples(group: Group) -> str:
    sections = []
    for name, example in examples_for(group).items():
        arguments = f'interface="{example.interface}"'
        arguments += f', group="{group.key}"' if group.key else ""
        arguments += f", parameters={json.dumps(example.parameters)}" if example.parameters else ""
        sections.append(f"### {name}\n\n{example.summary} Deploy with `{arguments}`.\n\n```wat\n{example.code}```")
    return "\n\n".join(sections)


def _of_the_parts(group: Group) -> str:
    safety, paragraphs = group.safety, []
    if group.streaming:
        accelerations = ", ".join(f"{limit:g}" for limit in group.acceleration)
        paragraphs.append(
            f"A tool_twist is that of the tool point, along the base's axes. The joints' acceleration limits are "
            f"{accelerations} per s². Only the tool, or what it holds, may touch, and only surfaces that are "
            f"touchable: under {safety.contact_speed:g} m/s, and under {safety.contact_force:g} N or the surface's "
            f"max_force. Any other force over {safety.unexpected_force:g} N stops the controller."
        )
    if vehicle := group.robot.vehicle:
        paragraphs.append(
            "A body_twist is along the robot's own level axes: x forward, y left, z up. So are the body's measured "
            f"velocities; its position and yaw are in the map. It changes by at most {vehicle.acceleration:g} m/s² and "
            f"{vehicle.turn_acceleration:g} rad/s², and less with an arm held out. The robot is stopped "
            f"{vehicle.margin:g} m short of the fence and of objects, which does not refuse the rehearsal."
        )
    return "\n\n".join(paragraphs)


def controller_guide(group: Group) -> str:
    if not group.interfaces:
        group.require_streaming()
    longest = min(group.interfaces.values())
    imports = ((f'`"{entry.module}" "{entry.name}"`', f"`{entry.signature}`", entry.meaning) for entry in abi.IMPORTS)
    states = ((index, channel.name, channel.unit) for index, channel in enumerate(state_channels(group)))
    commands = "\n\n".join(_commands(group, interface) for interface in group.interfaces)
    causes = "\n".join(f"- `{cause}`: {meaning}" for cause, meaning in CAUSES.items())
    return f"""# Writing a controller for the {group.title}

A controller is a WebAssembly module in text form (WAT) that exports `process(tick: i64)`. It is
called {1 / PERIOD:g} times a second with the tick's number, from 0. It reads the state and sets commands.
Globals and memory last from tick to tick. Commands do not: a channel that is not set stands still.

1. Put the robot in place with the other tools; a drone must be in the air. Nothing else moves while a controller runs.
2. deploy_controller rehearses the code for {DEFAULT_REHEARSAL:g} s on a model, from the measured state. A trap, a
   command that is not finite, or a collision refuses it. Otherwise it runs for `max_duration`
   ({DEFAULT_DURATION:g} s by default, {longest:g} s at most). `dry_run` only rehearses.
3. get_controller_status shows a trace, and how often the filter changed a command.
4. set_controller_parameters retunes it. Deploying again replaces it between two ticks, without stopping.
5. stop_controller brings the robot to rest. Until then, other motions are `busy`.

## Imports

{_table("Module and name, Type, Meaning", imports)}

There are no others. Limits: {abi.FUEL:,} fuel for each tick and for the start function (about one for each
instruction), {MAX_CODE_BYTES:,} bytes of code with {MAX_LOOPS} loops, {MAX_PARAMETER_BYTES:,} of parameters, \
one memory of {abi.MEMORY_BYTES // 65536} pages, one table of
{abi.TABLE_ELEMENTS} elements and {abi.STACK_BYTES // 1024} KiB of stack.

## State channels

All as measured, in the base frame. The force and torque are what the surroundings exert on the
tool, so pressing down makes force_z positive. A held object's weight is included.

{_table("Index, Name, Unit", states)}

## Command channels

{commands}

## The filter

A command passes only if the robot can still stop after it, without a collision and within every
limit. Otherwise the filter slows it or brakes; the controller goes on running. It keeps headroom
below each limit.

{_of_the_parts(group)}

Causes in `clamps`:

{causes}

## Examples

{_examples(group)}
"""
