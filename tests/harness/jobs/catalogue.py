"""Every job by its name, with the share of its scenes, or of their things, in which it must be done."""

from tests.harness.jobs import clutter, fetching, placing, suction

_NEEDED = {
    0.96: (placing.pose, placing.bottle, placing.shelf, placing.cup, placing.pour),
    0.9: (
        placing.flip,
        placing.mesh,
        clutter.tote,
        suction.pallet,
        fetching.fetch,
        placing.stack,
        placing.vial,
        placing.pen,
    ),
}
JOBS = {make.__name__: (make, share) for share, makers in _NEEDED.items() for make in makers}
