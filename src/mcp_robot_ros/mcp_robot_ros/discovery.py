"""How long DDS remembers a silent peer, as set in config/fastdds.xml.

This module imports nothing, so that the supervisor can use it without loading ROS.
"""

LEASE_SECONDS = 5.0
# The lease runs from the peer's last announcement, and those come once a second.
SHORTEST_FORGETTING = LEASE_SECONDS - 1.0
