"""Reference counts and memory, over more calls and shapes than any table holds."""

import gc
import sys
from contextlib import suppress

import numpy as np

import numbarray as na

from .paths import learning_at_once, needs_engine, python_path

pytestmark = needs_engine


def test_a_million_calls_leave_every_reference_count_as_it_was(device, memory):
    a, b, k = na.ones((4, 4)), na.ones((4, 4)), na.arange(4)
    number, index, part, word, pair = 2.5 + len(a), 10**6 + len(a), slice(1, 3), "C", [a, b]
    wrong, scalar = na.ones(5), np.float32(2)

    def twenty_calls():
        a + b, number * a, a > scalar, na.exp(a), a @ b, a.sum(axis=0), a.T, a[part], a.copy(word)
        na.concat(pair), na.zeros((3, 3)), na.add(a, b, out=na.empty_like(a)), float(a[1, 2])
        a[part] = b[0, 0]
        with suppress(IndexError):
            a[index]
        with suppress(ValueError):
            a + wrong
        a[k]

    def counts():
        gc.collect()
        watched = [a, b, k, wrong, number, index, part, pair, scalar, na.NDArray, a.dtype, a.device]
        watched += [a._buffer, a._layout, a._address, a._buffer._allocator, type(a._buffer)]
        return [*map(sys.getrefcount, watched), memory.memory_allocated()]

    def constants():
        """Before Python 3.12 these have counts too, which the test's own code moves a little."""
        return np.array([*map(sys.getrefcount, (None, True, False))])

    with learning_at_once():
        for _ in range(2000):
            twenty_calls()
    before, constants_before, blocks = counts(), constants(), sys.getallocatedblocks()
    for _ in range(50_000):
        twenty_calls()
    assert counts() == before
    assert abs(constants() - constants_before).max() < 1000
    assert sys.getallocatedblocks() - blocks < 1000


def test_memory_stays_flat_over_ever_new_shapes(device, memory):
    base = na.ones((400, 400), na.float32)

    def blocks_after(rows):
        for count in rows:
            for columns in range(2, 400):
                view = base[: 2 * count : count, :columns]
                (view + 1).sum(axis=0)
        gc.collect()
        return sys.getallocatedblocks()

    with learning_at_once():
        full = blocks_after(range(1, 120))
        assert blocks_after(range(120, 200)) - full < 2000  # That is over 30,000 more shapes.


def test_a_routine_frees_its_temporaries_as_early_as_python_does(device, memory):
    rows = na.ones((1 << 20, 4), na.float32)  # Its means are made and used in many pieces.

    def peak():
        memory.reset_peak_memory_stats()
        rows.var(1)
        return memory.max_memory_allocated()

    with python_path():
        expected = peak()
    with learning_at_once():
        assert [peak() for _ in range(3)] == [expected] * 3
