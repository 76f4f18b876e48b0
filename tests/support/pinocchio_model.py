"""A robot as Pinocchio reads it from the URDF, for a second opinion. Its joints are numbered as ours are."""

from xml.etree import ElementTree

import numpy as np
import pinocchio as pin

from mcp_robot.kernels.forward_kinematics import OFFSET


class PinocchioModel:
    def __init__(self, kinematics):
        self._kinematics, robot = kinematics, kinematics.robot
        whole = pin.buildModelFromXML(ElementTree.tostring(robot.urdf.resolved(), encoding="unicode"))
        locked = {name: whole.getJointId(name) for name in robot.urdf.joints if name not in kinematics.joint_names}
        posture = np.zeros(whole.nv)
        for name, joint in locked.items():
            posture[whole.joints[joint].idx_v] = robot.profile.posture.get(name, 0.0)
        reference = pin.integrate(whole, pin.neutral(whole), posture)
        self.model = pin.buildReducedModel(whole, sorted(locked.values()), reference)
        assert list(self.model.names)[1:] == kinematics.joint_names[1:]
        self.data, self.tool = (
            self.model.createData(),
            self.model.getFrameId(robot.group().tool_frame, pin.FrameType.BODY),
        )

    def configuration(self, x):
        kinematics = self._kinematics
        if hand := kinematics.group.end_effector:
            x = np.append(x[: hand.column], hand.stroke.straightened(x[hand.column]))
        positions = kinematics.coupling @ x + kinematics.chain[1:-1, OFFSET]
        return np.array(pin.integrate(self.model, pin.neutral(self.model), positions))
