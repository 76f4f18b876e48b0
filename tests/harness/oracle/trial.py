"""Puts one case to both the verifier and the judge."""

import copy
from dataclasses import dataclass

import numpy as np

from mcp_robot.model.geometry.transforms import to_matrix, to_pose, transform
from mcp_robot.model.robot import RobotModel
from mcp_robot.safety.verifier.verify import verify_chunk
from tests.harness.oracle.cases import case_of
from tests.harness.oracle.judge import FRICTION, judge
from tests.harness.oracle.rig import PAYLOAD, PAYLOAD_OFFSET, STOCK
from tests.support import core

# Within this share of a limit, or 0.1 mm of a distance.
_A_HAIR = 0.01


@dataclass(frozen=True)
class Trial:
    seed: int
    family: str
    refused: frozenset
    broken: frozenset
    tight: frozenset
    by_a_hair: bool

    @property
    def wrongly_certified(self):
        return bool(self.broken) and not self.refused

    @property
    def wrongly_refused(self):
        return bool(self.refused) and not (self.tight or self.broken)


def for_the_verifier(case):
    bodies = core.bodies_of(case.robot, case.exact)
    if case.ceiling:
        bodies = copy.copy(bodies)
        robot, arm = bodies.robot, bodies.group.arm
        lowered = arm.but(workspace=arm.workspace.but(upper=(*arm.workspace.upper[:2], case.ceiling)))
        profile = robot.profile.but(parts=tuple(lowered if part is arm else part for part in robot.profile.parts))
        bodies.robot = RobotModel(profile, robot.urdf, robot.exact)
        bodies.group = bodies.robot.group()
    properties = {
        "table": {"touchable": True},
        "cube": {"pushable": True, "mass": case.cube_mass},
        "egg": {"graspable": True, "max_force": case.egg_force},
    }
    objects = [
        core.thing(str(name), *STOCK[name], *pose, friction=FRICTION, **properties.get(name, {}))
        for name, pose in case.obstacles.items()
    ]
    if case.payload:
        tool = to_matrix(core.snapshot_of(bodies, (), case.start).robot.tool_pose)
        pose = to_pose(tool @ transform(PAYLOAD_OFFSET))
        objects.append(
            core.thing("payload", *PAYLOAD, pose.position, pose.orientation, graspable=True, mass=case.payload)
        )
    snapshot = core.snapshot_of(bodies, objects, case.start, case.width, "payload" if case.payload else None)
    if case.grip:
        return bodies, snapshot, core.grip_chunk(*case.grip)
    return bodies, snapshot, core.move_chunk(bodies, case.times, case.positions, case.velocities, case.accelerations)


def trial_of(seed):
    case = case_of(seed)
    judgement, verdict = judge(case), verify_chunk(*for_the_verifier(case))
    by_a_hair = bool(judgement.broken) and bool(np.max([judgement.excess[rule] for rule in judgement.broken]) < _A_HAIR)
    refused = frozenset(violation.code for violation in verdict.violations)
    return Trial(seed, case.family, refused, frozenset(judgement.broken), frozenset(judgement.tight), by_a_hair)
