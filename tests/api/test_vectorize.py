"""Users' scalar functions as elementwise operations."""

import functools
import math
import random
import types

import numba
import numpy as np
import pytest

import numbarray as na

from ..helpers import LAYOUTS, arrays, assert_matches, both, counted, run_python

Fallback = na.HostFallbackWarning
strictly = pytest.mark.filterwarnings("error::numbarray.HostFallbackWarning")

OFFSET = 1


def collatz_steps(n):
    """It never returns for 0, which is what a GPU's threads hold beyond the end of an array."""
    steps = 0
    while n != 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps


def huber(x, y, limit=1.0):
    gap = abs(x - y)
    if gap <= limit:
        return 0.5 * gap**2
    return limit * (gap - 0.5 * limit)


def positive(shape, dtype, seed):
    return np.random.default_rng(seed).integers(1, 99, shape).astype(dtype)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_loops_in_any_layout(device, layout):
    (a, x), (b, y) = (arrays((37, 45), "int32", k, values=positive) for k in (layout, "C"))
    steps = na.vectorize(lambda n, m: collatz_steps(n) + m)
    assert_matches(steps(a, b), np.vectorize(collatz_steps)(x) + y)


@pytest.mark.simulate
def test_it_takes_part_in_fusion(device):
    (a, x), steps = both(positive((3, 21), "int64", 0)), na.vectorize(collatz_steps)
    for formula in [
        lambda f, x: f(x + 1) * 2,
        lambda f, x: f(x + 1).sum(0),
        lambda f, x: f(x) - f(x.max(1, keepdims=True)) + f(x).sum(1, keepdims=True),
    ]:
        result, launches = counted(na.fuse(formula), steps, a)
        assert launches == 1
        assert_matches(result, formula(np.vectorize(collatz_steps), x))


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64"])
def test_broadcasting_keeps_the_precision(device, dtype):
    (a, x), (b, y), loss = arrays((5, 1), dtype), arrays(7, dtype, seed=1), na.vectorize(huber)
    expected = np.vectorize(huber)(x.astype(float), y.astype(float), 0.25)
    assert_matches(loss(a, b, 0.25), expected, dtype=dtype, ulps=2)
    assert_matches(loss(y=b, x=a, limit=0.25), expected, dtype=dtype, ulps=2)


def test_result_types(device):
    x = na.asarray([1.5, -2], "float32")
    assert_matches(na.vectorize(lambda v: v > 0)(x), np.array([True, False]))
    assert_matches(na.vectorize(lambda v: int(v))(x), np.array([1, -2]))
    assert_matches(
        na.vectorize(lambda v: v * 1j)(x), np.array([1.5j, -2j], "complex64"), signs=False
    )
    assert_matches(na.vectorize(lambda v: v / 2)([1, 2]), np.array([0.5, 1]))
    assert_matches(na.vectorize(dtype="int8")(lambda v: v * 2)(x), np.array([3, -4], "int8"))
    assert_matches(na.vectorize(huber)(3, 1), np.array(1.5))
    assert_matches(na.vectorize(huber)(x[:0], 1), np.empty(0, "float32"))


def test_out_may_overlap(device):
    a, x = arrays(9, "float64")
    assert na.vectorize(huber)(a[:-1], 0, out=(out := a[1:])) is out
    x[1:] = np.vectorize(huber)(x[:-1], 0)
    assert_matches(a, x, ulps=1)


def test_what_it_may_call(device):
    from numba import njit

    square, twice = na.vectorize(lambda v: v * v), njit(lambda v: 2 * v)

    def mixed(x):
        total = math.gamma(x) + math.erf(x) + np.exp(x) + np.maximum(x, 1) + math.pi
        return total + na.log1p(x) + square(x) + twice(x) + round(x) + np.float32(x)

    x = np.array([0.25, 1.75, 4])
    expected = [math.gamma(v) + math.erf(v) for v in x] + np.exp(x) + np.maximum(x, 1) + np.pi
    expected += np.log1p(x) + x * x + 2 * x + np.round(x) + x
    assert_matches(na.vectorize(mixed)(na.asarray(x)), expected, ulps=8)


def test_wrappers_and_dtypes_of_other_vectorized_functions_count(device):
    half = na.vectorize(dtype="int64")(lambda x, divisor=2: x / divisor)

    @functools.wraps(half)
    def negated(x):
        return -half(x)

    assert na.vectorize(negated)(na.asarray([1.0, 2, -3])).tolist() == [0, -1, 1]


def test_unsigned_integers_may_go_below_zero(device):
    a, b = na.asarray([1, 5], "uint8"), na.asarray([3, 2], "uint8")
    assert na.vectorize(lambda x, y: abs(x - y))(a, b).tolist() == [2, 3]


def test_tables(device):
    coefficients, grid = [1, 2.5, 3], np.arange(4.0).reshape(2, 2)

    def look_up(i):
        total = grid[i][len(grid) - 1]
        for coefficient in coefficients:
            total += coefficient
        return total

    assert na.vectorize(look_up)(na.arange(2)).tolist() == [7.5, 9.5]


def test_no_input_kills_the_process_or_leaves_elements_unwritten(device):
    smallest, table = np.iinfo(np.int64).min, (10, 20)
    remainders = na.vectorize(lambda a, b: a % b)(na.full(40, smallest), na.asarray([-1, 0] * 20))
    assert remainders.tolist() == [0] * 40
    assert na.vectorize(lambda i: table[i])(na.asarray([0, 5, 1])).tolist() == [10, 0, 20]


def test_a_change_to_anything_that_it_reads_takes_effect(device, monkeypatch):
    scale, weights, settings = 2, np.array([1, 1]), types.SimpleNamespace(shift=0)

    def helper(x):
        return x + OFFSET

    def formula(x):
        return helper(x) * scale + weights[1] + settings.shift

    compiled, x = na.vectorize(formula), na.asarray([1])

    def check():
        assert compiled(x).tolist() == na.fuse(compiled)(x).tolist() == [formula(1)]

    check()
    scale = 2.5
    check()
    weights[1] = 7
    check()
    settings.shift = -3
    check()
    monkeypatch.setitem(globals(), "OFFSET", 10)
    check()
    helper.__code__ = (lambda x: -x).__code__
    check()


def test_the_disk_cache_is_used_but_never_stale(device, tmp_path):
    def run(body, constant):
        return run_python(
            f"""
            import math, numbarray as na
            K, x = {constant}, na.asarray([3.0])
            print(na.vectorize(lambda x: {body})(x).item(), na.kernel_stats()["compiled"] > 0)
            """,
            NUMBARRAY_CACHE_DIR=tmp_path,
            NUMBARRAY_DEVICE=device,
        )

    assert run("math.gamma(x) + K", 1) == "3.0 True"
    assert run("math.gamma(x) + K", 1) == "3.0 False"
    assert run("math.gamma(x) + K", 2) == "4.0 True"
    assert run("math.gamma(x) - K", 2) == "0.0 True"


def raises(x):
    if x < 0:
        raise ValueError
    return x


def recurses(x):
    return 1 if x < 1 else recurses(x - 1)


SETTINGS, LONG, TABLE = {"scale": 2}, list(range(5000)), np.ones(3)


@pytest.mark.parametrize(
    ("function", "error", "named"),
    [
        (raises, Fallback, "raise"),
        (recurses, Fallback, "calls itself"),
        (lambda x: x * SETTINGS["scale"], Fallback, "SETTINGS, which is a dict"),
        (lambda x: LONG[0], ValueError, "5000 items"),
        (lambda x: x + random.random(), Fallback, "random.random"),
        (lambda x: TABLE[int(x) % TABLE.size], Fallback, "both TABLE and TABLE.size"),
        (lambda x, low=None: x, Fallback, "argument low"),
        (lambda x: print(x), Fallback, "print"),
        (lambda x: missing, NameError, "missing"),  # noqa: F821
        (lambda x: (x, x), Fallback, "one number"),
        (lambda x: x if x > 0 else None, Fallback, "every path"),
        (lambda x: x << 1, Fallback, r"<lambda>\(float64\) cannot be compiled"),
        (lambda x: np.zeros(3)[0], Fallback, "cannot be compiled"),
        (lambda x, y: x, Fallback, "missing a required argument: 'y'"),
        (lambda *x: 1, Fallback, "plain parameters"),
        (eval(f"lambda {', '.join('abcdefghijklmnopqrstuvwxy')}: a"), Fallback, "24"),
        (abs, Fallback, "Python function"),
    ],
)
@strictly
def test_what_cannot_be_a_kernel(device, function, error, named):
    with pytest.raises(error, match=named):
        na.vectorize(function)(na.ones(2))


def test_no_module_of_the_users_is_imported_by_accident(tmp_path):
    (tmp_path / "constants.py").write_text("print('imported')")
    code = "import numbarray as na; print(na.vectorize(lambda x: x * 2)(na.arange(2)))"
    assert run_python(code, PYTHONPATH=tmp_path) == "[0 2]"


@strictly
def test_a_try_is_no_kernel():
    @na.vectorize
    def guarded(k):
        try:
            return 6 // k
        except Exception:
            return -1

    with pytest.raises(Fallback, match="has a try"):
        guarded(na.arange(3))


@strictly
def test_a_signature_of_numbas_converts(device):
    narrow = numba.njit("uint8(int64)")(lambda v: v)
    whole = numba.njit("float64(int32)")(lambda v: v / 2)
    assert na.vectorize(lambda v: narrow(v) + 1)(na.asarray([300])).tolist() == [45]
    assert na.vectorize(narrow)(na.asarray([300])).tolist() == [44]
    assert na.vectorize(lambda v: whole(v))(na.asarray([3.9])).tolist() == [whole(3.9)]
    several = numba.njit(["int8(int8)", "int64(int64)"])(lambda v: v)
    with pytest.raises(Fallback, match="several signatures"):
        na.vectorize(lambda v: several(v))(na.arange(2))
