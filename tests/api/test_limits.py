"""Input past a limit is refused before anything is allocated, and input at a limit works."""

import io
import re
import sys

import numpy as np
import pytest

import numbarray as na
from numbarray._api.vectorizing import MOST_PARAMETERS
from numbarray._core.trace import MOST_ENTRIES
from numbarray._ir import subscripts
from numbarray._ir.shapes import MAX_DIMENSIONS
from numbarray._planning.fusion.merging import MOST_OPERANDS, MOST_STEPS
from numbarray._scalar.user import LONGEST_TABLE

from ..helpers import assert_matches, counted
from ..manual import text_of

TOO_MANY_DIMENSIONS = """
    xp.zeros(over)
    xp.full(over, 1)
    xp.empty_like(v, shape=over)
    xp.asarray(np.ones(over))
    xp.asarray(nested(33))
    xp.array(v, ndmin=33)
    xp.array(v, ndmin=10**12)
    xp.from_dlpack(np.ones(over))
    xp.load(saved(over))
    v.reshape(*over, 4)
    m.T.reshape(*over, 4)
    xp.resize(v, (*over, 1000))
    xp.broadcast_to(v, (*over, 4))
    xp.broadcast_shapes(over)
    xp.as_strided(v, over, (0,) * 33)
    xp.sliding_window_view(half, (1,) * 17)
    deep[None]
    deep[flags[0, ...]]
    xp.expand_dims(deep, 0)
    half[half_indices]
    half.__setitem__(half_indices, v[0, ...])
    xp.take(half, half_indices, 0)
    xp.stack([deep, deep])
    xp.tile(v, over)
    xp.block(nested(33))
    xp.block(nested(5000))
    xp.add.outer(half, half)
    xp.tensordot(half, half, 0)
    xp.dot(deep, deep.mT)
    xp.einsum("a...,b...->ab...", deep, deep)
    xp.meshgrid(*[v] * 33)
    xp.ix_(*[[0]] * 33)
    xp.indices((1,) * 32)
    xp.mgrid[(slice(3),) * 32]
    xp.ogrid[(slice(3),) * 33]
    xp.linspace(deep, 1)
    xp.unravel_index(0, over)
    xp.quantile(deep, [0.2, 0.4], axis=0, keepdims=True)
    rng.random(over)
    rng.integers(5, size=over)
"""
TOO_MANY_BYTES = """
    xp.zeros((n, n))
    xp.zeros(2**64)
    xp.zeros((0, n, n))
    xp.eye(n)
    xp.tri(n)
    xp.tril_indices(n)
    xp.arange(2**70)
    xp.arange(1e30)
    xp.linspace(0, 1, 2**62)
    xp.linspace(long, 1, n)
    xp.linspace(long[:, None], long)
    xp.logspace(long, 1, n)
    xp.indices((2**21,) * 3)
    xp.mgrid[: 2**21, 0.5 : 2**21, : 1 : 2**21 * 1j]
    xp.histogram2d(v, v, n)
    xp.histogram2d(v, v, (2**60, [0, 1]))
    xp.meshgrid(long, long)
    xp.broadcast_to(v, (n, n, 4))
    xp.broadcast_shapes((n, 1), (n,))
    xp.as_strided(v, (n, n), (0, 0))
    xp.sliding_window_view(long, n // 2)
    long[:, None] + long
    long[:, None] @ long[None]
    xp.outer(long, long)
    xp.kron(long, long)
    xp.einsum("i,j", long, long)
    xp.diag(long)
    xp.diag(v, 2**62)
    xp.tile(v, (n, n))
    xp.repeat(v, 2**62)
    xp.repeat(v, 2**64)
    xp.pad(v, 2**62)
    xp.resize(v, (n, n))
    xp.concatenate([flags, flags])
    xp.stack([flags, flags])
    flags.astype(float)
    flags + 1.0
    flags.cumsum()
    m[long_indices[:, None], long_indices]
    long[None][long_indices]
    xp.unravel_index(0, (n, n))
    xp.ravel_multi_index((v, v), (n, n))
    rng.random((n, n))
    rng.permutation(2**62)
"""
AT_THE_LIMIT = """
    deep + deep.T
    deep[(index,) * 32]
    deep[deep > 1]
    deep.repeat(2, 3)
    xp.tile(deep, 2)
    xp.kron(deep, deep)
    xp.roll(deep, 1, 0)
    deep @ deep.mT
    xp.vecdot(deep, deep)
    xp.linalg.norm(deep, axis=1)
    xp.concatenate([deep, deep], 5)
    deep.sum(0)
    xp.subtract.reduce(deep.T, axis=())
    xp.hypot.reduce(deep.T, axis=(), where=deep > 1)
    xp.median(deep.T, axis=())
    xp.nanquantile(deep.T, 0.5, axis=())
    xp.concatenate([v] * 1000)
"""


def statements(text):
    return pytest.mark.parametrize("statement", [line.strip() for line in text.strip().split("\n")])


def nested(depth):
    item = 1.0
    for _ in range(depth):
        item = [item]
    return item


def saved(shape):
    file = io.BytesIO()
    np.save(file, np.ones(shape))
    return io.BytesIO(file.getvalue())


def names(xp):
    n, v, index = 2**40, xp.asarray([1.0, 2.0, 1.0, -1.0]), xp.asarray([0])
    return {
        **{"xp": xp, "np": np, "nested": nested, "saved": saved, "rng": xp.random.default_rng(0)},
        **{"over": (1,) * 33, "n": n, "v": v, "m": v.reshape(2, 2), "index": index},
        "deep": v.reshape(2, *[1] * 30, 2),
        "half": v[:1].reshape((1,) * 17),
        "half_indices": index.reshape((1,) * 17),
        "long": xp.broadcast_to(v[:1], n),
        "long_indices": xp.broadcast_to(index, n),
        "flags": xp.broadcast_to(xp.asarray(True), 2**62),
    }


def assert_refused_at_once(memory, statement, error, message):
    given = names(na)
    memory.reset_peak_memory_stats()
    before = memory.memory_allocated()
    with pytest.raises(error, match=message):
        eval(statement, given)
    assert memory.max_memory_allocated() == before


@statements(TOO_MANY_DIMENSIONS)
def test_too_many_dimensions(memory, statement):
    assert_refused_at_once(memory, statement, ValueError, r"at most 32 dimensions, got \d+")


@statements(TOO_MANY_BYTES)
def test_too_many_bytes(memory, statement):
    assert_refused_at_once(memory, statement, ValueError, r"too big: shape \(")


@pytest.mark.parametrize(
    ("statement", "error", "message"),
    [
        ("xp.einsum(','.join('i' * 65), *[v] * 65)", ValueError, "at most 64 operands, got 65"),
        ("xp.einsum(v, [52])", ValueError, "0 to 51, got 52"),
        ("xp.as_strided(v, (1,), (2**63,))", OverflowError, "64 bits"),
        ("xp.array_split(v, 2**62)", MemoryError, None),
    ],
)
def test_other_limits(memory, statement, error, message):
    assert_refused_at_once(memory, statement, error, message)


@pytest.mark.parametrize("statement", ["long.copy()", "long + 1", "v[long_indices]", "xp.ones(n)"])
def test_more_than_the_memory_limit_is_refused_without_walking_over_it(memory, statement):
    given = names(na)
    memory.set_memory_limit(memory.memory_allocated() + 2**26)
    try:
        with pytest.raises(na.OutOfMemoryError, match=r"8\.00 TiB"):
            eval(statement, given)
    finally:
        memory.set_memory_limit(None)


@statements(AT_THE_LIMIT)
def test_input_at_a_limit(device, statement):
    assert_matches(eval(statement, names(na)), eval(statement, names(np)), ulps=1)


def test_einsum_of_64_operands(device):
    assert na.einsum(",".join("i" * 64), *[na.asarray([1.0, -1.0, 0.0])] * 64).item() == 2


def test_a_broadcast_index_is_checked(device):
    with pytest.raises(IndexError, match="index 7"):
        na.ones(3)[na.broadcast_to(na.asarray([0, 7]), (5, 2))]


@na.fuse
def recurrence(x, steps):
    """Each value is used twice, so the expression as a tree would double with every step."""
    for _ in range(steps):
        x = (x + x) ^ x
    return x


def python_calls(function, *arguments):
    events = []
    sys.setprofile(lambda *_: events.append(None))
    try:
        function(*arguments)
    finally:
        sys.setprofile(None)
    return len(events)


def test_a_very_long_fused_chain_is_cut_into_kernels(device):
    values, steps = np.arange(40, dtype=np.int32), 32 * MOST_ENTRIES
    x = na.asarray(values)
    result, launches = counted(recurrence, x, steps + 3)
    assert_matches(result, recurrence.__wrapped__(values, steps + 3))
    assert 2 * steps / MOST_STEPS <= launches <= 4 * steps / MOST_STEPS

    compiled = na.kernel_stats()["compiled"]
    short, long = (python_calls(recurrence, x, count) for count in (steps, 10 * steps))
    assert long < 10.1 * short
    assert na.kernel_stats()["compiled"] == compiled


def test_the_page_of_limits_has_the_figures_of_the_code():
    text = " ".join(text_of("docs/limits.md").split())
    rows = dict(re.findall(r"\| (\w+) [^|]+\| ([\d,]+) \|", text))
    assert rows == {
        "Dimensions": str(MAX_DIMENSIONS),
        "Operands": str(subscripts.MOST_OPERANDS),
        "Parameters": str(MOST_PARAMETERS),
        "Numbers": f"{LONGEST_TABLE:,}",
    }
    assert f"At most {MOST_ENTRIES} are pending" in text
    assert f"{MOST_STEPS} steps and {MOST_OPERANDS} operands" in text
