"""Names of topics, actions and services in the files that users write."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field


def relative_name(name: str) -> str:
    # An absolute name would lead out of a simulation's namespace, perhaps to a real robot's driver.
    if not re.fullmatch(r"[A-Za-z_]\w*(/[A-Za-z_]\w*)*", name, re.ASCII):
        raise ValueError(f"{name!r} is not a relative ROS name: words of letters, digits and _, joined by /")
    return name


RosName = Annotated[str, AfterValidator(relative_name)]

PartName = Annotated[str, Field(pattern=r"^[A-Za-z][A-Za-z0-9_]{0,39}$")]
