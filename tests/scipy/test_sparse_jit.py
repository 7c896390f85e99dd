"""Sparse arrays and linear operators in compiled functions."""

import numpy as np
import pytest

import numbarray as na
from numbarray.scipy import sparse
from numbarray.scipy.sparse.linalg import LinearOperator, aslinearoperator

from ..helpers import counted, whole_values
from .sparse_helpers import FORMATS, assert_same, ours, pair, with_lengths

OPERATIONS = {
    "vector": lambda a, x: a @ x + 1,
    "transpose": lambda a, x: a.T @ x,
    "left": lambda a, x: x @ a,
    "columns": lambda a, x: a @ (x[:, None] * x),
    "sums": lambda a, x: a.sum(axis=0) + a.sum(axis=1) + a.diagonal(),
    "dense": lambda a, x: a.toarray(),
    "scaled": lambda a, x: -a * x[0],
    "weighted": lambda a, x: a.multiply(x).tocsc(),
}


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("name", OPERATIONS)
def test_other_matrices_of_the_same_size_replay(device, name, format):
    traces, operation = [], OPERATIONS[name]
    note = traces.append

    @na.jit(strict=True)
    def compiled(a, x):
        note(1)
        return operation(a, x)

    kept = []
    for seed in range(5):
        expected = with_lengths(np.roll([3, 0, 6, 1, 2, 2], seed), 6, seed=seed).asformat(format)
        a = ours(expected)
        for call in range(3):
            x = whole_values(6, "float64", 3 * seed + call)
            kept.append((compiled(a, na.asarray(x)), operation(expected, x)))
            a.data *= 2
            expected = 2 * expected
    for found, wanted in kept:
        assert_same(found, wanted)
    assert len(traces) <= 2


def test_a_closure_is_read_live_and_transposed_once(device):
    a, expected = pair((6, 6), density=0.5)
    x = na.arange(6.0)
    step = na.jit(lambda x: x @ a, strict=True)
    launches = [counted(step, x)[1] for _ in range(3)]
    assert launches[2] == counted(lambda: x @ a)[1] < launches[0]
    a.data[:] = 1
    assert_same(step(x), np.arange(6.0) @ (expected != 0))
    a.data = 2 * a.data
    assert_same(step(x), 2 * np.arange(6.0) @ (expected != 0))
    a, expected = pair((6, 6), seed=1)
    assert_same(step(x), np.arange(6.0) @ expected)


def test_scaling_in_place_and_building(device):
    @na.jit(strict=True)
    def grow(a, factor):
        a *= factor
        return sparse.hstack([sparse.kron(a, sparse.eye_array(2))] * 2, "csr"), (1 / factor) * a

    a, expected = pair((3, 4), density=0.6)
    for factor in (2.0, 4.0, 0.5, 8.0):
        stacked, before = grow(a, factor)
        assert_same(before, expected)
        assert_same(a, expected := expected * factor)
        assert_same(stacked.toarray(), np.tile(np.kron(expected.toarray(), np.eye(2)), 2))


def test_a_shape_that_depends_on_values_is_not_replayed(device):
    (a, first), (b, second) = pair((5, 5)), pair((5, 5), seed=1)
    with pytest.raises(RuntimeError, match="cannot be replayed"):
        na.jit(lambda a, b: a @ b, strict=True)(a, b)
    compiled = na.jit(lambda a, b: a @ b + a)
    with pytest.warns(na.ReplayWarning):
        for _ in range(3):
            assert_same(compiled(a, b), first @ second + first)


class Shifted(LinearOperator):
    def __init__(self, matrix, shift):
        super().__init__(matrix.dtype, matrix.shape)
        self.matrix, self.shift = matrix, shift

    def _matvec(self, x):
        return self.matrix @ x + self.shift * x


def test_operators(device):
    apply, x = na.jit(lambda operator, x: operator @ x, strict=True), np.arange(6.0)
    for seed in range(3):
        expected = with_lengths([3, 0, 6, 1, 2, 2], 6, seed=seed)
        a = ours(expected)
        both = aslinearoperator(a) + 2 * LinearOperator(a.shape, a.dot, dtype=float)
        assert_same(apply(both, na.asarray(x)), 3 * expected @ x)
        assert_same(apply(Shifted(a, float(seed)), na.asarray(x)), expected @ x + seed * x)
