"""A stack's ROS environment variables. Every process that joins the stack adopts them, whatever its shell says."""

import os
import re
from typing import Self

from mcp_robot.contracts.base import Contract
from mcp_robot.description.bundled import config_folder
from mcp_robot.errors import ConfigError

# These domains' ports lie below Linux's ephemeral range, and they avoid the low domains that people choose.
_SIMULATION_DOMAINS = "60-99"
DOMAINS_VARIABLE = "MCP_ROBOT_DOMAINS"
_LAST_DOMAIN = 232
_VARIABLES = (
    "ROS_DOMAIN_ID",
    "ROS_AUTOMATIC_DISCOVERY_RANGE",
    "ROS_LOCALHOST_ONLY",
    "ROS_STATIC_PEERS",
    "ROS_DISCOVERY_SERVER",
    "ROS_SUPER_CLIENT",
    "ROS_SECURITY_",
    "RMW_",
    "FASTRTPS_",
    "FASTDDS_",
    "CYCLONEDDS_",
    "ZENOH_",
)
_PROFILE = "FASTRTPS_DEFAULT_PROFILES_FILE"


def shell_variables() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.startswith(_VARIABLES)}


def simulation_domains() -> range:
    """Returns the domains from which a simulation picks its own. There are at least two, as it avoids the shell's."""
    given = os.environ.get(DOMAINS_VARIABLE) or _SIMULATION_DOMAINS
    if (ends := re.fullmatch(r"([0-9]{1,3})-([0-9]{1,3})", given)) and int(ends[1]) < int(ends[2]) <= _LAST_DOMAIN:
        return range(int(ends[1]), int(ends[2]) + 1)
    raise ConfigError(
        f"{DOMAINS_VARIABLE} is {given!r}. Give a range of two or more domains up to {_LAST_DOMAIN}, "
        f"such as {_SIMULATION_DOMAINS}."
    )


class Network(Contract):
    variables: dict[str, str]

    @classmethod
    def confined(cls, domain: int | None, key: int) -> Self:
        """Returns a network that is confined to loopback.

        Unless a domain is given, `key` picks one, which is never the shell's.
        """
        domains = [domain for domain in simulation_domains() if str(domain) != os.environ.get("ROS_DOMAIN_ID")]
        variables = {
            "ROS_DOMAIN_ID": str(domains[key % len(domains)] if domain is None else domain),
            "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
            # Not every middleware honours the discovery range.
            "RMW_IMPLEMENTATION": "rmw_fastrtps_cpp",
            _PROFILE: str(config_folder() / "fastdds.xml"),
        }
        return cls(variables=variables)

    @classmethod
    def of_the_shell(cls, domain: int | None) -> Self:
        """Returns the shell's network, with our Fast DDS profile unless the shell names its own."""
        variables = shell_variables()
        chosen = variables.get("ROS_DOMAIN_ID") or "0" if domain is None else str(domain)
        if not (chosen.isascii() and chosen.isdigit() and int(chosen) <= _LAST_DOMAIN):
            raise ConfigError(f"ROS_DOMAIN_ID is {chosen!r}, which is not a whole number from 0 to {_LAST_DOMAIN}")
        if variables.keys().isdisjoint((_PROFILE, "FASTDDS_DEFAULT_PROFILES_FILE")):
            variables[_PROFILE] = str(config_folder() / "fastdds.xml")
        return cls(variables=variables | {"ROS_DOMAIN_ID": chosen})

    @property
    def domain(self) -> int:
        return int(self.variables["ROS_DOMAIN_ID"])

    def enter(self) -> None:
        """Replaces the ROS variables of this process, and so of the children that it starts."""
        for name in shell_variables():
            del os.environ[name]
        os.environ.update(self.variables)
