"""The messages of ros2_control's GpioCommandController."""

import math
from typing import Any

from control_msgs.msg import DynamicInterfaceGroupValues, InterfaceValue


def gpio_message(gpio: str, values: dict[str, float]) -> Any:
    named = InterfaceValue(interface_names=list(values), values=list(values.values()))
    return DynamicInterfaceGroupValues(interface_groups=[gpio], interface_values=[named])


def value_in(message: Any, gpio: str, interface: str) -> float:
    """Returns an interface's value, or NaN if the message has none."""
    for name, group in zip(message.interface_groups, message.interface_values, strict=False):
        if name == gpio:
            return float(dict(zip(group.interface_names, group.values, strict=False)).get(interface, math.nan))
    return math.nan
