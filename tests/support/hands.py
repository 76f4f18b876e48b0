"""Grippers of every kind that `init` drafts, made of boxes, on the UR5's flange. No joint is named like a gripper's."""

_INERTIA = '<inertia ixx="1e-5" iyy="1e-5" izz="1e-5" ixy="0" ixz="0" iyz="0"/>'
_UR5 = "$(find example-robot-data)/robots/ur_description/urdf/ur5_robot.urdf"


def _words(*numbers):
    return " ".join(map(str, numbers))


def _link(name, *boxes):
    """Each box is its size and then its centre."""
    shapes = "".join(
        f'<collision><origin xyz="{_words(*box[3:])}"/>'
        f'<geometry><box size="{_words(*box[:3])}"/></geometry></collision>'
        for box in boxes
    )
    return f'<link name="{name}"><inertial><mass value="0.04"/>{_INERTIA}</inertial>{shapes}</link>'


def _joint(child, parent, xyz, kind="fixed", axis=(1, 0, 0), limits=(0, 0), mimic="", rpy=(0, 0, 0)):
    effort = 40 if kind == "prismatic" else 3
    return (
        f'<joint name="to_{child}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{_words(*xyz)}" rpy="{_words(*rpy)}"/><axis xyz="{_words(*axis)}"/>'
        f'<limit lower="{limits[0]}" upper="{limits[1]}" velocity="1" effort="{effort}"/>{mimic}</joint>'
    )


def _mimic(child, multiplier=1, offset=0):
    return f'<mimic joint="to_{child}" multiplier="{multiplier}" offset="{offset}"/>'


_PALM = _link("palm", (0.04, 0.11, 0.04, 0, 0, 0.02)) + _joint("palm", "tool0", (0, 0, 0))
_FINGER = (0.02, 0.008, 0.06, 0, 0, 0.03)


def _sliding_shut_upwards():
    """It is open at zero, and leaves 10 mm when closed. The follower counts the other way, and the motor has a horn."""
    left = _joint("a", "palm", (0, 0.044, 0.041), "prismatic", (0, -1, 0), (0, 0.035))
    right = _joint("b", "palm", (0, -0.009, 0.041), "prismatic", (0, -1, 0), (0, 0.035), _mimic("a", -1, 0.035))
    horn = _link("horn", (0.004,) * 3 + (0, 0, 0)) + _joint("horn", "palm", (0.03, 0, 0.02), "continuous")
    return _PALM + _link("a", _FINGER) + _link("b", _FINGER) + left + right + horn


def _sliding_untied_along_x():
    """No joint mimics the other, and the fingers point along the palm's x, at a right angle to the flange."""
    palm = _link("palm", (0.04, 0.11, 0.04, 0.02, 0, 0)) + _joint("palm", "tool0", (0, 0, 0), rpy=(0, -1.5707963, 0))
    fingers = _link("a", (0.06, 0.008, 0.02, 0.03, 0.004, 0)) + _link("b", (0.06, 0.008, 0.02, 0.03, -0.004, 0))
    left = _joint("a", "palm", (0.041, 0, 0), "prismatic", (0, 1, 0), (0, 0.04))
    return palm + fingers + left + _joint("b", "palm", (0.041, 0, 0), "prismatic", (0, 1, 0), (-0.04, 0))


def _four_bar():
    """Its pads are links of their own, one joint mimics another by way of a third, and a cube marks the pads."""
    parts = _PALM + _link("spot", (0.01,) * 3 + (0, 0, 0)) + _joint("spot", "palm", (0.003, 0, 0.145))
    for side, name, bar, tip in ((1, "a", "", _mimic("a", -1)), (-1, "b", _mimic("a"), _mimic("b", -1))):
        parts += _link(name, (0.02, 0.006, 0.006, 0, side * 0.02, 0.022)) + _link(
            f"{name}_tip", (0.02, 0.006, 0.05, 0, 0, 0.025)
        )
        parts += _link(f"{name}_pad", (0.02, 0.002, 0.03, 0, 0, 0))
        parts += _joint(name, "palm", (0, side * 0.005, 0.045), "revolute", (side, 0, 0), (0, 0.75), bar)
        parts += _joint(f"{name}_tip", name, (0, side * 0.04, 0.044), "revolute", (side, 0, 0), (-0.75, 0), tip)
        parts += _joint(f"{name}_pad", f"{name}_tip", (0, -side * 0.004, 0.035))
    return parts


def _pivoting():
    """Two straight fingers that swing, so that only their tips meet. The limits are their motor's."""
    finger = (0.02, 0.008, 0.1, 0, 0, 0.05)
    left = _joint("a", "palm", (0, 0.028, 0.045), "revolute", (1, 0, 0), (-6.28, 6.28))
    right = _joint("b", "palm", (0, -0.028, 0.045), "revolute", (-1, 0, 0), (-6.28, 6.28), _mimic("a"))
    return _PALM + _link("a", finger) + _link("b", finger) + left + right


def _jaw_shut_upwards():
    palm = _link("palm", (0.04, 0.06, 0.04, 0, 0.01, 0.02), (0.02, 0.008, 0.12, 0, -0.024, 0.1))
    jaw = _joint("a", "palm", (0, 0.024, 0.045), "revolute", (1, 0, 0), (-0.3, 0.36))
    return palm + _joint("palm", "tool0", (0, 0, 0)) + _link("a", (0.02, 0.008, 0.12, 0, 0, 0.06)) + jaw


def _three_fingers():
    third = _joint("c", "palm", (0.03, 0, 0.041), "prismatic", (-1, 0, 0), (0, 0.035))
    return _sliding_untied_along_x() + _link("c", _FINGER) + third


HANDS = {
    make.__name__[1:]: make()
    for make in (
        _sliding_shut_upwards,
        _sliding_untied_along_x,
        _four_bar,
        _pivoting,
        _jaw_shut_upwards,
        _three_fingers,
    )
}


def ur5_with(folder, hand):
    robot = f'<robot name="arm" xmlns:xacro="http://www.ros.org/wiki/xacro"><xacro:include filename="{_UR5}"/>'
    (file := folder / "arm.xacro").write_text(f"{robot}{HANDS[hand]}</robot>")
    return file
