"""Which requests a stop voids, against a record of every stop."""

import time

from hypothesis import given
from hypothesis import strategies as st

from mcp_robot.contracts.calls import Arrival
from mcp_robot.safety.authority.stop_order import StopOrder

EVENTS = st.lists(st.tuples(st.sampled_from(["", *"abcd"]), st.booleans(), st.booleans()), max_size=12)


@given(EVENTS, st.randoms(use_true_random=False))
def test_a_request_is_void_unless_it_is_known_to_follow_every_stop(events, rng):
    """All are sent in the order of the list. The stops take effect in any order, and perhaps much later."""
    order, requests, in_transit, noted = StopOrder(), [], [], []

    def deliver(count):
        rng.shuffle(in_transit)
        for _ in range(count):
            order.note(*(stop := in_transit.pop()))
            noted.append((*stop, len(requests)))

    for position, (stream, is_stop, about_controllers) in enumerate(events):
        arrival = Arrival(stream=stream, position=position, earliest_ns=time.monotonic_ns())
        (in_transit if is_stop else requests).append((arrival, about_controllers))
        deliver(rng.randint(0, len(in_transit)))
    deliver(len(in_transit))
    for number, (request, is_controller) in enumerate(requests):
        assert order.voids(request, is_controller) == any(
            request.position < stop.position if request.stream == stop.stream != "" else number < requests_by_then
            for stop, only_controllers, requests_by_then in noted
            if is_controller or not only_controllers
        )
