"""Our CPU arrays in users' `njit` functions."""

import sys

import numpy as np
import pytest
from numba import njit

import numbarray as na

from .. import numpy_backend
from ..helpers import run_python


@njit
def scale(values, factor):
    for index in np.ndindex(values.shape):
        values[index] *= factor
    return values


@pytest.mark.parametrize("view", ["x", "x.T", "x[::-2, 1:]"])
def test_it_writes_our_memory(view):
    x, expected = na.arange(12.0, device="cpu").reshape(4, 3), np.arange(12.0).reshape(4, 3)
    scale(eval(view), x[0, 2])
    eval(view, {"x": expected})[...] *= 2
    assert x.tolist() == expected.tolist()


def test_array_expressions_and_other_functions_take_it():
    @njit("f8(f8[:])")
    def first(values):
        return values[0]

    @njit
    def mixed(a, b, pair):
        either = a if b[0] else b
        return np.sqrt(a * a).sum() + either[1:].sum() + first(a) + pair[1][0]

    x = na.arange(1.0, 4, device="cpu")
    assert mixed(x, np.ones(3), (x, x)) == 6 + 5 + 1 + 1


def test_what_it_returns_keeps_the_memory_and_nothing_leaks():
    x = na.ones(1000, device="cpu")
    references = sys.getrefcount(x), sys.getrefcount(x._buffer)
    for _ in range(10):
        scale(x, 1.0)
    assert (sys.getrefcount(x), sys.getrefcount(x._buffer)) == references
    kept = scale(x, 3.0)
    del x
    na.zeros(1000, device="cpu")
    assert kept.tolist() == [3] * 1000


def test_what_cannot_be_written_or_reached_is_refused():
    with pytest.raises(Exception, match="readonly"):
        scale(na.broadcast_to(na.ones(1, device="cpu"), 3), 2.0)
    with pytest.raises(Exception, match="use asnumpy"):
        scale(na.ones(3, device=numpy_backend.register()), 2.0)


@pytest.mark.parametrize(
    "imports", ["import numbarray as na, numba", "import numba, numbarray as na"]
)
def test_either_may_be_imported_first(imports):
    run_python(f"{imports}\nassert numba.njit(lambda x: x.sum())(na.ones(3, device='cpu')) == 3")
