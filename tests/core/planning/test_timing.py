"""The timing of a path that bends sharply."""

import numpy as np

from mcp_robot.contracts.planning import ActionChunk
from mcp_robot.model.collision_scene import CollisionScene
from mcp_robot.planning.motion_planning.clearance import Clearance
from mcp_robot.planning.motion_planning.shortening import smooth_path
from mcp_robot.planning.motion_planning.timing import TimeParameterization
from tests.support.core import READY, bodies_of, snapshot_of


def test_a_corner_just_before_the_goal_takes_little_longer_than_a_stop_there():
    """Entered at the highest speed, such a corner left none for the last step, which then took for ever."""
    bodies, rng = bodies_of(exact=True), np.random.default_rng(0)
    clearance = Clearance(CollisionScene(bodies, snapshot_of(bodies)), np.inf)
    timing = TimeParameterization(bodies.kinematics, clearance, ActionChunk(kind="move", summary="move", speed=1.0))

    def seconds(*corners):
        return timing.trajectory(smooth_path(list(corners), lambda *_: False)).times[-1]

    for _ in range(60):
        corner = READY + rng.uniform(-0.3, 0.3, 7)
        goal = corner + rng.uniform(-0.02, 0.02, 7)
        assert seconds(READY, corner, goal) < 1.25 * (seconds(READY, corner) + seconds(corner, goal))
