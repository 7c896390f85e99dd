"""The matrix exponential, against SciPy's and mpmath's."""

import mpmath
import numpy as np
import pytest
import scipy.linalg

import numbarray as na
from numbarray._ops import callbacks
from numbarray.scipy import linalg

from ..helpers import random_values
from .dense_helpers import assert_close, assert_replays


def exact(a):
    with mpmath.workdps(60):
        return np.array(mpmath.expm(mpmath.matrix(a.tolist())).tolist(), a.dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
def test_a_stack_of_different_sizes(device, dtype):
    a = random_values((5, 4, 4), dtype) * np.array([0, 1e-6, 0.3, 1, 8], dtype)[:, None, None]
    for ours, matrix in zip(linalg.expm(a), a, strict=True):
        assert_close(ours, exact(matrix), 64)


def test_a_large_matrix_in_either_order(device):
    a = random_values((150, 150), "float64") / 4
    for matrix in (a, a.T):
        assert_close(linalg.expm(matrix), scipy.linalg.expm(matrix))


@pytest.mark.parametrize(
    ("a", "ulps"),
    [
        ([[-49, 24], [-64, 31]], 200),  # Its series cancels.
        ([[1, 1e8], [0, -1]], 4),  # Scaling by the norm would lose half of the digits.
        ([[0, 1e40], [1e-40, 0]], 4),
        ([[-1e10, 0, 0], [1e10, -1e-3, 0], [0, 1e-3, 0]], 32),  # A stiff chain of decays.
        ([[0, 100], [-100, 0]], 200),
        ([[-700, 1], [1, -700]], 4),
        ([[0, 6, 0], [0, 0, 6], [0, 0, 0]], 1),
    ],
)
def test_hard_matrices(device, a, ulps):
    assert_close(linalg.expm(np.array([a], float))[0], exact(np.array(a, float)), ulps)


@pytest.mark.filterwarnings("ignore:overflow")
def test_numbers_nothing_and_extremes(device):
    for a in (
        2,
        [2.0],
        np.ones((0, 0)),
        np.ones((3, 1, 1)),
        [[1, 1], [1, 0]],
        np.eye(2, dtype="e"),
    ):
        assert_close(linalg.expm(a), scipy.linalg.expm(a))
    for a in (np.diag([1e5, -1e5, 1]), np.full((2, 2), np.nan), np.full((2, 2), 1e5)):
        assert_close(linalg.expm(a), scipy.linalg.expm(a))
    assert not linalg.expm(np.array([[-1e308, 1e307], [1e307, -1e308]])).any()
    for shape in (3, (2, 3), (4, 1, 2)):
        with pytest.raises(linalg.LinAlgError):
            linalg.expm(na.ones(shape))


def test_a_replay_squares_as_often_as_its_own_input_needs(device):
    a = random_values((5, 4, 4), "float64")
    assert_replays(lambda x: linalg.expm(x * 2) + 1, (a / 100,), (a,), (a * 5,), (np.triu(a) * 9,))


def double_repeatedly(x, count):
    for _ in range(count.item()):
        na.add(x, x, out=x)


@pytest.mark.simulate
def test_a_callback_runs_between_the_launches_of_each_replay(device):
    @na.jit(strict=True)
    def program(x, count):
        y = x + x
        callbacks.run_each_time(double_repeatedly, y, count)
        return y + x

    for count in (1, 0, 3, 2):
        assert program(na.asarray([1.0]), na.asarray([count])).item() == 2 ** (count + 1) + 1
