"""Seeded Hypothesis tests: chains of views, and broadcasting."""

import math

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

import numbarray as na

from ..helpers import LAYOUTS, arrays, assert_matches, both, significant_strides

seeded = settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=100,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)


def numbered(shape):
    return both(np.arange(math.prod(shape), dtype=np.float32).reshape(shape))


def draw_shape_of_size(draw, size):
    shape = []
    for _ in range(draw(st.integers(0, 2))):
        shape.append(draw(st.sampled_from([n for n in range(1, 7) if size % n == 0])))
        size //= shape[-1]
    return draw(st.permutations([*shape, size]))


def draw_views(draw, a, x):
    """Apply the same few random steps to both arrays."""
    for step in draw(
        st.lists(st.sampled_from(["index", "permute", "flip", "reshape"]), max_size=4)
    ):
        if step == "index":
            key = draw(hnp.basic_indices(x.shape, allow_newaxis=True, allow_ellipsis=False))
            key = (*key, ...) if isinstance(key, tuple) else (key, ...)
            a, x = a[key], x[key]
        elif step == "permute":
            axes = draw(st.permutations(range(x.ndim)))
            a, x = a.transpose(axes), x.transpose(axes)
        elif step == "flip" and x.ndim:
            axis = draw(st.integers(-x.ndim, x.ndim - 1))
            a, x = na.flip(a, axis), np.flip(x, axis)
        elif step == "reshape":
            shape = draw_shape_of_size(draw, x.size)
            a, x = a.reshape(shape), x.reshape(shape)
    return a, x


shapes = hnp.array_shapes(min_dims=0, max_dims=3, min_side=1, max_side=6)


@seeded
@given(shape=shapes, data=st.data())
def test_chains_of_views_read_and_write_what_numpy_does(device, shape, data):
    base, expected = numbered(shape)
    a, x = draw_views(data.draw, base, expected)
    assert_matches(a, x)
    assert significant_strides(a) == significant_strides(x)
    assert na.shares_memory(a, base) == np.shares_memory(x, expected)
    a[...] = x[...] = -1
    assert_matches(base, expected)


@seeded
@given(shape=shapes, data=st.data())
def test_sums_of_views(device, shape, data):
    a, x = draw_views(data.draw, *numbered(shape))
    axes = data.draw(hnp.valid_tuple_axes(x.ndim))
    assert_matches(a.sum(axes), x.sum(axes))


@seeded
@given(
    shapes=hnp.mutually_broadcastable_shapes(num_shapes=2, max_dims=3, min_side=0, max_side=5),
    layouts=st.tuples(*[st.sampled_from(LAYOUTS)] * 2),
)
def test_broadcasting(device, shapes, layouts):
    (a, x), (b, y) = map(arrays, shapes.input_shapes, ["float32"] * 2, layouts, range(2))
    assert na.broadcast_shapes(a.shape, b.shape) == shapes.result_shape
    assert_matches(a - b, x - y)


@seeded
@given(data=st.data())
def test_any_two_windows_of_one_array_may_overlap(device, data):
    base, expected = numbered((6, 6))
    side = data.draw(st.integers(1, 6))
    windows = []
    for _ in range(2):
        row, column = (data.draw(st.integers(0, 6 - side)) for _ in range(2))
        step, axes = data.draw(st.sampled_from([1, -1])), data.draw(st.permutations([0, 1]))
        key = np.s_[row : row + side, column : column + side]
        windows.append([array[key][::step].transpose(axes) for array in (base, expected)])
    (a, x), (b, y) = windows
    a -= b
    x -= y.copy()
    assert_matches(base, expected)
