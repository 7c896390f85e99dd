"""Python's operators: forward, reflected and in place."""

import operator

import numpy as np
import pytest

import numbarray as na

from ...helpers import arrays, assert_matches, both

ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow"]
BITWISE = ["and", "or", "xor", "lshift", "rshift"]
COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]


def operands(name):
    dtype = "float64" if name == "truediv" else "int64"
    return both(np.array([1, 2, 3, 7, 12], dtype)), both(np.array([5, 2, 1, 3, 4], dtype))


@pytest.mark.parametrize("name", ARITHMETIC + BITWISE + COMPARISONS)
def test_forward_and_reflected(device, name):
    function = getattr(operator, f"__{name}__")
    (a, x), (b, y) = operands(name)
    for scalar in (3, 4):  # The second round takes the memoised route.
        assert_matches(function(a, b), function(x, y))
        assert_matches(function(a, scalar), function(x, scalar))
        assert_matches(function(scalar, a), function(scalar, x))
        assert_matches(function(y.tolist(), a), function(y, x))


@pytest.mark.parametrize("name", ARITHMETIC + BITWISE)
def test_in_place(device, name):
    function = getattr(operator, f"__i{name}__")
    (a, x), (b, y) = operands(name)
    view = a[:]
    for ours, theirs in [(b, y), (2, 2), (b, y), (3, 3)]:
        assert function(a, ours) is a
        assert_matches(view, function(x, theirs))


@pytest.mark.parametrize("function", [operator.neg, operator.pos, operator.invert, abs])
def test_unary(device, function):
    a, x = arrays(9, "int64")
    for _ in range(2):
        assert_matches(function(a), function(x))
        assert not na.shares_memory(function(a), a)


def test_divmod(device):
    a, x = both(np.array([-7, 2, 9]))
    for ours, theirs in zip(divmod(a, 4) + divmod(4, a), divmod(x, 4) + divmod(4, x), strict=True):
        assert_matches(ours, theirs)


def test_contains(device):
    a = na.asarray([[1, 2], [3, 4]])
    assert 3 in a
    assert 5 not in a
    assert "3" not in a


def test_conj_keeps_the_dtype(device):
    for dtype in ("bool", "float32", "complex64"):
        a, x = arrays(5, dtype)
        assert_matches(a.conj(), x.conj())


def test_numpy_operands_count_as_cpu_arrays():
    a, x = na.asarray([1.0, 2.0], device="cpu"), np.array([5.0, 3.0])
    assert_matches(a - x, [-4.0, -1.0])
    assert_matches(x - a, [4.0, 1.0])
    assert_matches(x > a, [True, True])
    assert_matches(x @ a, 11.0)


def test_other_types_get_their_turn(device):
    class Other:
        def __radd__(self, _):
            return "added"

        def __rmatmul__(self, _):
            return "multiplied"

    class Refusing(Other):
        __array_ufunc__ = None

        def __array__(self, dtype=None, copy=None):
            return np.ones(3)

    for other in (Other(), Refusing()):
        assert na.ones(3) + other == operator.iadd(na.ones(3), other) == "added"
        assert na.ones(3) @ other == "multiplied"
