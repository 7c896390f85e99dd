"""The calls that programs commonly make, on operands of each class that has its own kernels.

Running them is the one way to learn which kernels they need that stays right when a backend
changes how it chooses.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

import numbarray as na

from .._ir import dtypes

Call: TypeAlias = Callable[[Any], object]  # Of one operand.

USUAL_DTYPES = ("float32", "float64", "int64")
VECTORS = ((10,), (1000,), (100_001,), (2**21,))
# Rows that are short or long, and whole vectors or ragged; few or many of them.
MATRICES = ((8, 4), (100, 10), (64, 64), (250, 129), (256, 256), (20_000, 3), (1500, 1024))
SHAPES = (*VECTORS, *MATRICES)
PRODUCTS = {  # The left factor's shape, and the result's columns.
    **{(4, 4): 4, (100, 64): 10, (100, 50): 30},
    **{(128, 128): 128, (250, 129): 67, (1024, 1024): 1024},
}
ROW_LENGTHS = (10, 32, 64, 100, 128, 256, 512, 768, 1000, 1024, 2048, 4096)


class Group(NamedTuple):
    kinds: str  # Of the dtypes that it is for.
    shapes: Sequence[tuple[int, ...]]
    calls: Sequence[Call]


def _plain(*functions: Callable[[Any, Any], object]) -> Iterator[Call]:
    for function in functions:
        yield partial(_with_array_and_number, function)


def _with_array_and_number(function: Callable[[Any, Any], object], x: Any) -> None:
    function(x, x)
    function(x, 2)


def _in_every_layout(function: Callable[[Any, Any], object], x: Any) -> None:
    _with_array_and_number(function, x)
    function(2, x)
    function(x, na.ones((), x.dtype))
    function(x[1:], x[:-1])
    if x.ndim == 2:
        function(x, x[0])
        function(x, x[:, :1].copy())
        function(x[:, 1:], x[:, :-1])


def _on_columns(function: Callable[[Any, Any], object], x: Any) -> None:
    column = x[:, 0]
    for other in (column, column.copy(), 2):
        function(column, other)
        function(other, column)


def _update_columns(function: Callable[[Any, Any], object], x: Any) -> None:
    for other in (x[:, 1], x[:, 1].copy(), 2):
        function(x[:, 0], other)


def _with_integers(function: Callable[[Any, Any], object], x: Any) -> None:
    counts = na.ones(x.shape, na.int64)
    function(x, counts)
    function(counts, x)


def _of_numbers(x: Any) -> None:
    for function in (na.sqrt, na.exp, na.log):
        function(x.dtype.type(2))


def _as_image(x: Any) -> None:
    x.astype(na.uint8).astype(x.dtype)


def _counts(x: Any) -> None:
    na.histogram(x)
    na.histogram(x, weights=x)


def _dots(x: Any) -> None:
    row, column = x[0], x[: x.shape[1], 0]
    row @ column, column @ row, row[:1] @ row[:1]


def _copies(x: Any) -> None:
    for view in (x, x.T, x[1:], x[::-1], x[..., ::2], x[..., 1:], x[..., 0]):
        view[...] = view.copy()
        view[...] = 0
    x[..., 0] = x[..., -1]
    na.concat([x, x], axis=-1)
    na.stack([x, x])


def _along_each_axis(function: Callable[..., object], x: Any) -> None:
    for axis in (None, 0, 1) if x.ndim == 2 else (None,):
        function(x, axis=axis)


def _reductions(*functions: Callable[..., object]) -> list[Call]:
    return [partial(_along_each_axis, function) for function in functions]


def _of_mask(function: Callable[..., object]) -> Callable[..., object]:
    return lambda x, **options: function(x != 0, **options)


def _by_indices(x: Any) -> None:
    rows = na.arange(len(x))
    x[rows] = x[rows]
    x[rows] = 0
    if x.ndim == 2:
        columns = na.zeros(len(x), na.int64)
        x[rows, columns] = x[rows, columns]
        x[rows, columns] = 0
        x[:, columns[:3]]


def _by_masks(x: Any) -> None:
    mask, rows = x != 0, na.ones(len(x), na.bool)
    na.nonzero(mask)
    x[rows]
    x[mask] = x[mask]
    x[mask] = 0


def _logic(x: Any) -> None:
    mask = x != 0
    (mask & mask) | ~mask
    na.logical_or(na.logical_and(mask, mask), na.logical_not(mask))
    x * mask
    mask.astype(x.dtype)
    for left, right in ((x, x), (x, 0), (0, x)):
        na.where(mask, left, right)


def _products(left: Any) -> None:
    right = na.ones((left.shape[1], PRODUCTS[left.shape]), left.dtype)
    for a, b in ((left, right), (left.T.copy("C").T, right), (left, right.T.copy("C").T)):
        a @ b
    left @ left[0], left[0] @ right, left[0] @ left[0]
    na.stack([left, left]) @ na.stack([right, right])


def _random(x: Any) -> None:
    dtype = dtypes.widened(x.dtype)  # No 16-bit floats are drawn.
    generator, options = na.random.default_rng(0), {"size": x.shape, "dtype": dtype}
    if dtypes.kind(x.dtype) == "f":
        generator.random(**options)
        generator.standard_normal(**options)
        generator.normal(0, 2, x.shape)
        generator.uniform(0, 2, x.shape)
    else:
        generator.integers(0, 10, **options)
        generator.permutation(len(x))


def _layer_norm(x: Any) -> None:
    na.nn.layer_norm(x)
    na.nn.layer_norm(x, x[0], x[0])


def _cross_entropy(x: Any) -> None:
    labels = na.zeros(len(x), na.int64)
    na.nn.softmax_cross_entropy(x, labels)
    na.nn.softmax_cross_entropy_with_grad(x, labels)


def _cast(dtype: str, x: Any) -> None:
    x.astype(dtype)


_ARITHMETIC = (operator.add, operator.mul, operator.sub, operator.truediv)
_UPDATES = (operator.iadd, operator.imul, operator.isub, operator.itruediv)
_SMALL_MATRIX, _BEYOND_CACHES = ((64, 64),), ((13 * 2**20,),)
_COMPARISONS = (operator.lt, operator.le, operator.gt, operator.ge, operator.eq, operator.ne)
_ROWS = [(rows, length) for rows in (64, 1024) for length in ROW_LENGTHS]
_ALL, _NUMBERS, _REAL = "biufc", "iufc", "iuf"

FAMILIES: dict[str, list[Group]] = {
    "creation": [
        Group(_ALL, VECTORS, [na.zeros_like, lambda x: na.eye(9, dtype=x.dtype)]),
        Group(_REAL, VECTORS[:1], [lambda x: [na.arange(n, 99, dtype=x.dtype) for n in (0, 1)]]),
        Group("f", VECTORS[:1], [lambda x: na.linspace(0, 1, 99, dtype=x.dtype)]),
    ],
    "copy": [Group(_ALL, SHAPES, [_copies]), Group("f", _BEYOND_CACHES, [na.copy])],
    "cast": [
        Group("biuf", VECTORS, [partial(_cast, x) for x in (*USUAL_DTYPES, "int32", "bool")]),
        Group("f", VECTORS, [_as_image]),
    ],
    "elementwise": [
        Group(_NUMBERS, SHAPES, [partial(_in_every_layout, x) for x in _ARITHMETIC]),
        Group("fc", _SMALL_MATRIX, [partial(_on_columns, x) for x in _ARITHMETIC]),
        Group("fc", _SMALL_MATRIX, [partial(_update_columns, x) for x in _UPDATES]),
        Group("f", VECTORS, [partial(_with_integers, x) for x in _ARITHMETIC]),
        Group(_REAL, VECTORS, [*_plain(*_COMPARISONS, na.maximum, na.minimum)]),
        Group(_NUMBERS, VECTORS, [na.negative, na.abs, na.square, lambda x: (x**2, x**3)]),
        Group(_REAL, VECTORS, [lambda x: na.clip(x, 0, 1), lambda x: (x * 0.5, x + 0.5)]),
        Group("iu", VECTORS, [*_plain(operator.floordiv, operator.mod)]),
        Group("fc", VECTORS, [na.sqrt, na.exp, na.log, na.sin, na.cos, na.tanh, na.isnan]),
        Group("f", VECTORS[:1], [_of_numbers]),
        Group("f", VECTORS, [na.floor, na.isfinite, na.log1p, lambda x: x**1.5]),
        Group(_ALL, VECTORS, [_logic]),
    ],
    "reduce": [
        Group(_ALL, SHAPES, _reductions(na.sum, na.mean)),
        Group(_REAL, SHAPES, _reductions(na.max, na.min, na.argmax, na.argmin)),
        Group("f", SHAPES, _reductions(na.var, na.std, na.linalg.norm)),
        Group(_ALL, SHAPES, _reductions(_of_mask(na.any), _of_mask(na.all))),
        Group(_ALL, SHAPES, _reductions(_of_mask(na.sum), _of_mask(na.mean))),
    ],
    "scan": [Group(_NUMBERS, SHAPES, _reductions(na.cumsum))],
    "index": [Group(_ALL, SHAPES, [_by_indices, _by_masks])],
    "sort": [
        Group(_REAL, VECTORS[:3], [na.sort, na.argsort, lambda x: na.searchsorted(x, x)]),
        Group("f", VECTORS[:3], [_counts]),
    ],
    "matmul": [Group("fc", list(PRODUCTS), [_products]), Group("fc", _SMALL_MATRIX, [_dots])],
    "random": [Group(_REAL, VECTORS, [_random])],
    "nn": [
        Group("f", VECTORS, [na.nn.relu, na.nn.sigmoid, na.nn.gelu]),
        Group("f", VECTORS, [partial(na.nn.gelu, approximate="tanh")]),
        Group("f", _ROWS, [na.nn.softmax, na.nn.log_softmax, _layer_norm, _cross_entropy]),
    ],
}


class Task(NamedTuple):
    """One call on all of its shapes, in a form that pickles."""

    family: str
    group: int
    call: int
    dtype: str


def tasks(families: Sequence[str], names: Sequence[str]) -> list[Task]:
    """Neighbours, which run at the same time, share few kernels."""
    return [
        Task(family, number, call, name)
        for family, groups in FAMILIES.items()
        if family in families
        for number, group in enumerate(groups)
        for call in range(len(group.calls))
        for name in names
        if dtypes.kind(np.dtype(name)) in group.kinds
    ]


def run(task: Task) -> None:
    """On the default device."""
    group = FAMILIES[task.family][task.group]
    for shape in group.shapes:
        group.calls[task.call](na.ones(shape, task.dtype))
