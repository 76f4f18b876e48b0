"""What a call from Python checks, converts and returns."""

import numpy as np
import pytest

from mcp_robot.kernels.algebra import turn_each
from mcp_robot.kernels.forward_kinematics import jacobian_at
from mcp_robot.kernels.stopping_trajectory import nearest_piece


def test_arrays_that_are_only_read_are_converted():
    out = np.zeros(3)
    turn_each(np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]]).T, [1.0, 2.0, 3.0], out)
    assert out.tolist() == [-2.0, 1.0, 3.0]


@pytest.mark.parametrize("out", [np.zeros(6)[::2], np.zeros(3, np.float32), np.zeros((1, 3)), [0.0] * 3])
def test_an_array_that_cannot_be_written_in_place_is_refused(out):
    with pytest.raises(TypeError, match="argument 2 of turn_each is not a plain 1-D float64 array"):
        turn_each(np.eye(3), np.ones(3), out)


def test_a_missing_argument_is_refused():
    with pytest.raises(TypeError, match="turn_each takes 3 arguments, not 2"):
        turn_each(np.eye(3), np.ones(3))


def test_results_have_their_annotated_types():
    piece, along = nearest_piece([[0.0], [1.0], [2.0]], np.ones((2, 1)), [1.5], np.zeros(1))
    assert (piece, along, type(piece)) == (1, 0.5, int)


def test_scratch_space_beyond_any_address_space_is_a_memory_error():
    with pytest.raises(MemoryError):
        jacobian_at(np.empty((2**55, 0)), np.zeros(1), np.zeros((6, 1)))
