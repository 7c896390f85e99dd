"""A routine that was learned from one call must do what Python does in every call that it serves.

A missing guard would show here: each statement meets many shapes, strides, overlaps and scalars
that all fall into the same few classes.
"""

import random
from unittest import mock

import numpy as np
import pytest

import numbarray as na
from numbarray._fast import routines

from ..cuda import offline
from ..helpers import whole_values
from .paths import learning_at_once, needs_engine, python_calls, python_path

pytestmark = needs_engine

# `a` and `b` are matrices, which may overlap, and `v` is a vector. `i` and `j` are integers that
# may be out of range, `s` is a slice, `x` is a float, and `k` is a vector of indices.
STATEMENTS = [
    *("r = a + b", "r = x * a", "r = a - i", "r = a > x", "r = -a", "r = a * v", "r = a**i"),
    *("r = a**x", "r = na.maximum(a, b)", "r = na.where(a > 0, a, x)", "r = np.float64(x) * a"),
    *("a += b", "a *= x", "a[s] -= b[s]", "r = na.add(a, b, out=a)", "r = na.negative(b, out=a)"),
    *("r = a[i]", "r = a[s]", "r = a[s, j]", "r = a[..., s, None]", "r = a[i, j]", "r = a.T"),
    *("a[s] = b[s]", "a[i] = v", "a[:, j] = x", "a[i, j] = b[j, i]", "a[...] = b.T", "a[i, j] = i"),
    *("r = a.reshape(-1)", "r = a.reshape(i, -1)", "r = a.ravel()", "r = na.flip(a, 0)"),
    *("r = a.copy()", "r = na.copy(a)", "r = a.astype(na.float32)", "r = na.zeros_like(a)"),
    *("r = na.ascontiguousarray(a)", "r = na.ascontiguousarray(a.T)"),
    *("r = na.zeros((i, j))", "r = na.full(i, x)", "r = na.concat([a, b])", "r = na.stack((a, b))"),
    *("r = a.sum()", "r = a.sum(axis=0)", "r = a.max(axis=-1, keepdims=True)", "r = a.mean(1)"),
    *("r = a.argmin()", "r = a.var(axis=0)", "r = na.cumsum(a, axis=1)"),
    *("r = a @ b.T", "r = a @ v", "r = v @ v", "r = na.dot(a.T, a)", "r = na.outer(v, v)"),
    *("r = v[k]", "r = a[k]", "r = a[:, k]", "v[k] = x", "r = v[v > 0]", "v[v > 0] = x"),
    *("r = float(v[i])", "r = bool(v[i] > 0)", "r = k[i].item()", "r = v[k[i]]", "r = len(a)"),
    *("r = v[i] * v[j] + x", "t = v[i]; u = t; t += 1; v[i] = 7; r = u - t"),
]  # fmt: skip
CALLS = 150


def operands(seed):
    """Equal seeds give equal operands, in memory of their own."""
    choose = random.Random(seed)

    def extent():
        return choose.choice([0, 1, 1, 2, 3, 4, 4, 5, 8, 9, 16, 17])

    def run(count, room):
        step = choose.choice([1, 1, 1, 2, -1])
        first = choose.choice([0, 0, choose.randrange(room - 2 * count + 1)])
        if step > 0:
            return slice(first, first + step * count, step)
        return slice(first + count, first, -1)

    def matrix(base, rows, columns):
        if choose.random() < 0.3:
            return base.reshape(-1)[: rows * columns].reshape(rows, columns)
        base = base.T if choose.random() < 0.2 else base
        return base[run(rows, 40), run(columns, 40)]

    def bound():
        return choose.choice([None, choose.randint(-6, 6)])

    bases = [na.asarray(whole_values((40, 40), "float64", seed + n)) for n in range(2)]
    shape = extent(), extent()
    other = [n if choose.random() < 0.85 else choose.choice([1, extent()]) for n in shape]
    scope = {"a": matrix(bases[0], *shape), "b": matrix(choose.choice(bases), *other)}
    scope["v"] = matrix(choose.choice(bases), 1, shape[1])[0]
    scope["k"] = na.asarray(np.array([choose.randint(-4, 4) for _ in range(extent())], np.int64))
    scope["s"] = slice(bound(), bound(), choose.choice([None, None, 1, 2, -1]))
    scope |= {"i": choose.randint(-4, 5), "j": choose.randint(-4, 5), "na": na, "np": np}
    return scope | {"x": choose.choice([0.0, 0.5, 2.0, -1.0, 1.75, float("nan")])}, bases


def outcome(code, seed):
    with python_path():
        scope, bases = operands(seed)
    try:
        exec(code, scope)
    except (ValueError, IndexError, TypeError) as error:
        scope["r"] = error
    with python_path():
        result = scope.get("r")
        if isinstance(result, na.NDArray):
            views = [na.may_share_memory(result, base) for base in bases]
            facts = result.shape, result.strides, result.dtype, result.flags.writeable, views
            result = *facts, result is scope["a"], result.tobytes()
        return repr(result), [base.tobytes() for base in bases]


@pytest.mark.parametrize("statement", STATEMENTS)
def test_routines_do_what_python_does(device, statement):
    code = compile(statement, statement, "exec")
    with learning_at_once():
        for seed in range(CALLS):
            with python_path():
                expected = outcome(code, seed)
            assert outcome(code, seed) == expected, seed


@pytest.mark.parametrize("statement", STATEMENTS)
def test_a_shape_never_seen_before_runs_no_python(device, statement):
    code, base = compile(statement, statement, "exec"), na.ones((64, 64))
    indices = na.ones(64, na.int64)

    def call(rows, columns):
        a, b, v = base[:rows, :columns], base[32 : 32 + rows, :columns], base[63, :columns]
        scope = {"a": a, "b": b, "v": v, "k": indices[:rows], "s": slice(1, rows - 1)}
        scope |= {"i": 1, "j": columns - 1, "x": rows + 0.25, "na": na, "np": np}
        base[...] = 1
        return python_calls(lambda: exec(code, scope))

    # Earlier tests may have filled this statement's class, or the whole table.
    limits = mock.patch.multiple(routines, MOST_IN_CLASS=10**6, MOST_ROUTINES=10**6)
    with limits, learning_at_once() as learner:
        learner.refusals.clear()
        for size in (19, 21, 23, 29, 31) * 3:
            call(size, size)
        # On a GPU, the wait for a value that is read back is Python's.
        allowed = set() if device == "cpu" else {"take", "finish"}
        names = call(27, 27)
    assert not names or names[0] in {"take", "__missing__", *allowed}, (names, learner.refusals)


def test_equal_strings_share_their_routines():
    x = na.ones((3, 3))
    with learning_at_once():
        np.float64(2) * x  # NumPy makes a new "__call__" each time.
        np.float64(2) * x
        assert python_calls(lambda: np.float64(3) * x) == []


def test_a_routine_follows_the_default_device(device):
    pytest.importorskip("numba_cuda")
    na.backends.register("offline", offline.load)
    with learning_at_once():
        for name in [device, "offline"] * 3:
            with na.default_device(name) as wanted:
                assert na.zeros(3).device is wanted


def test_an_element_that_is_kept_is_not_used_again(device):
    x = na.arange(100.0)
    with learning_at_once():
        kept = [x[i] for i in range(50)]
        views = [x[i][None] for i in range(50)]
        shared = [na.asnumpy(x[i]) for i in range(50)]
        for i in range(100):
            x[i] + 1
    for elements in kept, views, shared:
        assert [element.item() for element in elements] == list(range(50))


def test_an_element_on_the_cpu_takes_no_block():
    x = na.arange(9.0, device="cpu")
    with learning_at_once():
        x[1] * x[2]
        before = na.cpu.memory_allocated()
        product = x[3] * x[4]
    assert (type(product), product.item(), na.cpu.memory_allocated()) == (na.NDArray, 12, before)
