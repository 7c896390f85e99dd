"""What a NumPy ufunc can do, for an operation of ours: its options, and its methods."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, SupportsIndex

import numpy as np

from .._dispatch.elementwise import Casting, loop_dtypes
from .._logic import dtypes
from .._logic.dtypes import DType
from .._logic.expression import FOLDS
from .._logic.layout import dense
from .._logic.shapes import AxesLike, as_axis
from . import (
    advanced,
    convert,
    derived,
    elementwise,
    execute,
    masked,
    ndarray,
    results,
    scan,
    storage,
    views,
)
from . import reduce as reductions

_REDUCTIONS = {operation: name for name, operation in FOLDS.items()}
# The other operations that may be applied in any order, with their identities.
_REORDERABLE = {
    "bitwise_and": -1,
    "bitwise_or": 0,
    "bitwise_xor": 0,
    "logical_xor": 0,
    "hypot": 0,
    "logaddexp": -math.inf,
    "fmax": None,
    "fmin": None,
}


def _single(out: Any) -> ndarray.NDArray | None:
    return out[0] if isinstance(out, tuple) and len(out) == 1 else out


def call(
    name: str,
    values: Sequence[Any],
    out: Any = None,
    *,
    dtype: Any = None,
    where: Any = True,
    casting: Casting = "same_kind",
) -> ndarray.NDArray:
    out, element = _single(out), None if dtype is None else dtypes.as_dtype(dtype)
    if name in derived.FUNCTIONS:
        result = derived.compute(name, values, out, element, casting)
        if out is None and where is True:
            return result
        name, values, element = elementwise.identity_for(result.dtype), (result,), None
    return elementwise.apply(name, values, out, element, casting, where)


def outer(name: str, a: Any, b: Any, /, out: Any = None, **options: Any) -> ndarray.NDArray:
    """The operation on every pair of an element of `a` and one of `b`."""
    left, right = convert.arrays((a, b), _single(out))
    return call(name, (left[(..., *[None] * right.ndim)], right), out, **options)


def _running_dtype(
    name: str, array: ndarray.NDArray, dtype: Any, out: ndarray.NDArray | None
) -> DType:
    """The dtype of a running result, which is the operation's first operand as well."""
    requested = None if dtype is None else dtypes.as_dtype(dtype)
    source = dense((), requested or array.dtype, array.device)
    operands = source if out is None or requested else out._layout, source
    if name in derived.FUNCTIONS:
        return derived.result_dtype(name, operands, requested)
    first, _, result = loop_dtypes(name, operands, requested)
    if first != result:
        raise TypeError(f"{name} gives {result}, so it cannot be applied again to {first}")
    return result


def reduce(
    name: str,
    array: Any,
    axis: AxesLike = 0,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> ndarray.NDArray:
    """Apply the operation along `axis`, from first to last, until one value is left."""
    out = _single(out)
    (source,) = convert.arrays((array,), out)
    if name in _REDUCTIONS:
        if dtype is not None and name not in ("add", "multiply"):
            source = source.astype(_running_dtype(name, source, dtype, out), copy=False)
        return reductions.reduce(
            _REDUCTIONS[name], source, axis, dtype, out, keepdims, initial, where
        )

    axes = reductions.reduced_axes(name, source, axis)
    if len(axes) > 1 and name not in _REORDERABLE:
        raise ValueError(f"{name} depends on the order, so it reduces only one axis, got {axes}")
    element = _running_dtype(name, source, dtype, out)
    start = _start(name, initial, element, source)
    rows = views.merge_axes(source.astype(element, copy=False), axes, 0)
    if start is None and (where is not True or not len(rows)):
        raise ValueError(f"{name} has no identity, so where= or an empty axis needs initial=")
    flags = None if where is True else views.merge_axes(masked.spread_mask(where, source), axes, 0)
    result = storage.empty(dense(rows.shape[1:], element, source.device))
    if name in _REORDERABLE and len(rows):
        if flags is not None:
            neutral = start if _REORDERABLE[name] is None else _start(name, None, element, source)
            rows = elementwise.apply("where", (flags, rows, neutral))
        rows, flags = _halved(name, rows), None
    execute.copy_into(result, rows[0, ...] if start is None else start)
    for i in range(start is None, len(rows)):
        call(name, (result, rows[i, ...]), result, where=True if flags is None else flags[i, ...])
    if result.ndim + len(axes) < source.ndim:  # The other axes had to be merged too.
        result = result.reshape(source.shape)
    return results.deliver(views.expand_dims(result, axes) if keepdims else result, out, "unsafe")


def _start(name: str, initial: Any, dtype: DType, like: ndarray.NDArray) -> ndarray.NDArray | None:
    if initial is not None:
        return masked.as_start(initial, dtype, like)
    if (identity := _REORDERABLE.get(name)) is None:
        return None
    # By way of a cast, so that -1 is all ones in an unsigned dtype too.
    return masked.as_start(identity, np.result_type(identity), like).astype(dtype)


def _halved(name: str, rows: ndarray.NDArray) -> ndarray.NDArray:
    """Fold the rows into one, in a number of launches that is logarithmic in their count."""
    while len(rows) > 1:
        half = len(rows) // 2
        folded = call(name, (rows[:half], rows[half : 2 * half]))
        if len(rows) % 2:
            call(name, (folded[-1:], rows[-1:]), folded[-1:])
        rows = folded
    return rows


def accumulate(
    name: str, array: Any, axis: SupportsIndex = 0, dtype: Any = None, out: Any = None
) -> ndarray.NDArray:
    """Every running result of `reduce` along `axis`."""
    out = _single(out)
    (source,) = convert.arrays((array,), out)
    if not source.ndim:
        raise TypeError("cannot accumulate a 0-d array")
    if axis is None and source.ndim > 1:
        raise ValueError("accumulate takes one axis")
    along = as_axis(axis or 0, source.ndim)
    if name not in derived.FUNCTIONS:
        return scan.accumulate(name, source, along, dtype, out)
    result = execute.copied(source, _running_dtype(name, source, dtype, out))
    rows = views.move_axes(result, along, 0)
    if name in _REORDERABLE:  # Each round doubles how far back a result reaches.
        for reach in (1 << step for step in range(max(len(rows) - 1, 0).bit_length())):
            rows[reach:] = call(name, (rows[:-reach], rows[reach:]))
    else:
        for i in range(1, len(rows)):
            call(name, (rows[i - 1, ...], rows[i, ...]), rows[i, ...])
    return results.deliver(result, out, "unsafe")


def at(name: str, a: ndarray.NDArray, indices: Any, b: Any, /) -> None:
    """Apply the operation in place at `a[indices]`, once for each time that a place is named."""
    if name in derived.FUNCTIONS:
        storage.prepare_write(a)
        getattr(np, name).at(a, indices, b)  # No kernel has these, so this is the host fallback.
    else:
        advanced.at(name, a, indices, b)


METHODS: dict[str, Any] = {"reduce": reduce, "accumulate": accumulate, "outer": outer, "at": at}
