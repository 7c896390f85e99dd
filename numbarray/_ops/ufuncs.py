"""What a NumPy ufunc can do, for an operation of ours: its options, and its methods."""

import math
from collections.abc import Sequence
from functools import wraps
from typing import Any, SupportsIndex, cast

import numpy as np

from .._core import convert, execute, results, storage, transfer, views
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.dtypes import DType
from .._ir.errors import UnsupportedError
from .._ir.expression import FOLDS
from .._ir.layout import Layout, dense
from .._ir.shapes import AxesLike, as_axis
from .._ir.symbols import type_of
from .._planning.elementwise import Casting, loop_dtypes
from .._planning.scan import scan_call
from .._scalar.table import OPERATIONS
from . import derived, elementwise, folding, on_host, scan, segments, updating
from . import reduce as reductions

_REDUCTIONS = {operation: name for name, operation in FOLDS.items()}
SCATTERED_OPERATIONS = ("add", "subtract", "maximum", "minimum")
# The other operations that may be applied in any order, with their identities.
_REORDERABLE = {
    "bitwise_and": -1,
    "bitwise_or": 0,
    "bitwise_xor": 0,
    "logical_xor": 0,
    "hypot": 0,
    "logaddexp": -math.inf,
    "logaddexp2": -math.inf,
    "gcd": 0,
    "fmax": None,
    "fmin": None,
}


def _single(out: Any) -> NDArray | None:
    return out[0] if isinstance(out, tuple) and len(out) == 1 else out


def call(
    name: str,
    values: Sequence[Any],
    out: Any = None,
    *,
    dtype: Any = None,
    where: Any = True,
    casting: Casting = "same_kind",
    order: str = "K",
    subok: bool = True,
    **others: Any,
) -> NDArray:
    if others:
        kind = UnsupportedError if "signature" in others else TypeError
        raise kind(f"{name} got an unexpected keyword argument {min(others)!r}")
    if order != "K" and out is None:
        result = call(name, values, dtype=dtype, where=where, casting=casting)
        is_fortran = all(x._layout.f_contiguous for x in values if isinstance(x, NDArray))
        named = "CF"[is_fortran] if order in ("A", "a") else order
        return result.astype(result.dtype, named, copy=False)
    out, element = _single(out), None if dtype is None else dtypes.as_dtype(dtype)
    if name in derived.FUNCTIONS:
        result = derived.compute(name, values, out, element, casting)
        if out is None and where is True:
            return result
        name, values, element = elementwise.identity_for(result.dtype), (result,), None
    return elementwise.apply(name, values, out, element, casting, where)


def outer(name: str, a: Any, b: Any, /, out: Any = None, **options: Any) -> NDArray:
    """The operation on every pair of an element of `a` and one of `b`."""
    left, right = convert.arrays((a, b), _single(out))
    return call(name, (left[(..., *[None] * right.ndim)], right), out, **options)


def _running_dtype(name: str, array: NDArray, dtype: Any, out: NDArray | None) -> DType:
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
) -> NDArray:
    """Apply the operation along `axis`, from first to last, until one value is left."""
    out = _single(out)
    (source,) = convert.arrays((array,), out)
    if name in _REDUCTIONS:
        if dtype is not None and name not in ("add", "multiply"):
            source = source.astype(_running_dtype(name, source, dtype, out), copy=False)
        return reductions.reduce(
            _REDUCTIONS[name], source, axis, dtype, out, keepdims, initial, where
        )

    is_plain = dtype is out is initial is None and where is True and keepdims is False
    if is_plain and type(axis) is int and (plain := folding.plain_call(name, source._layout, axis)):
        return execute.run(plain, (source,))
    axes = reductions.reduced_axes(name, source, axis)
    if len(axes) > 1 and name not in _REORDERABLE:
        raise ValueError(f"{name} depends on the order, so it reduces only one axis, got {axes}")
    element = _running_dtype(name, source, dtype, out)
    start = _start(name, initial, element, source)
    rows = views.merge_axes(source.astype(element, copy=False), axes, 0)
    if start is None and (where is not True or not len(rows)):
        raise ValueError(f"{name} has no identity, so where= or an empty axis needs initial=")
    flags = (
        None
        if where is True
        else views.merge_axes(reductions.broadcast_mask(where, source), axes, 0)
    )
    has_kernel = source.device.type == "cpu" and name not in folding.BY_HALVES
    if name in _REORDERABLE and len(rows) and not has_kernel:
        if flags is not None:
            neutral = start if _REORDERABLE[name] is None else _start(name, None, element, source)
            rows = elementwise.apply("where", (flags, rows, neutral))
        rows, flags = _halved(name, rows), None
    if start is None:
        start, rows = rows[0, ...], rows[1:]
    result = (folding.fold if has_kernel and rows.size else _row_by_row)(name, start, rows, flags)
    if result.ndim + len(axes) < source.ndim:  # The other axes had to be merged too.
        result = result.reshape(source.shape)
    return results.deliver(views.expand_dims(result, axes) if keepdims else result, out, "unsafe")


def _row_by_row(name: str, start: NDArray, rows: NDArray, flags: NDArray | None) -> NDArray:
    result = storage.empty(dense(rows.shape[1:], rows.dtype, rows.device))
    execute.copy_into(result, start)
    for i in range(len(rows) if rows.size else 0):
        call(name, (result, rows[i, ...]), result, where=True if flags is None else flags[i, ...])
    return result


def _start(name: str, initial: Any, dtype: DType, like: NDArray) -> NDArray | None:
    if initial is not None:
        return reductions.as_start(initial, dtype, like)
    if (identity := _REORDERABLE.get(name)) is None:
        return None
    # By way of a cast, so that -1 is all ones in an unsigned dtype too.
    return reductions.as_start(identity, np.result_type(identity), like).astype(dtype)


def _halved(name: str, rows: NDArray) -> NDArray:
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
) -> NDArray:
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
    element = _running_dtype(name, source, dtype, out)
    if source.device.type == "cpu":
        running = scan_call(folding.step_name(name), source._layout, along, element, None)
        return results.deliver(execute.run(running, (source,)), out, "unsafe")
    result = execute.copied(source, element)
    rows = views.move_axes(result, along, 0)
    if name in _REORDERABLE:  # Each round doubles how far back a result reaches.
        for reach in (1 << step for step in range(max(len(rows) - 1, 0).bit_length())):
            rows[reach:] = call(name, (rows[:-reach], rows[reach:]))
    else:
        for i in range(1, len(rows)):
            call(name, (rows[i - 1, ...], rows[i, ...]), rows[i, ...])
    return results.deliver(result, out, "unsafe")


def at(name: str, a: NDArray, indices: Any, b: Any, /) -> None:
    """Apply the operation in place at `a[indices]`, once for each time that a place is named."""
    _update(name, a, indices, b)


def unary_at(name: str, a: NDArray, indices: Any, b: None = None, /) -> None:
    """Apply the operation in place at `a[indices]`, once for each time that a place is named."""
    if b is not None:
        raise ValueError(f"{name} is unary, so its `at` takes no second operand")
    _update(name, a, indices)


def _update(name: str, a: NDArray, indices: Any, *b: Any) -> None:
    layout = storage.prepare_write(a)
    if b and (updating.has_cpu_kernel(name, a, *b) or _has_scatter(name, layout, *b)):
        updating.scatter(name, a, indices, *b)
    elif on_host.is_built_in(layout.device):
        updating.fold_at(name, a, indices, b)
    else:
        on_host.call_method(name, "at", a, *on_host.mapped(_for_numpy, (indices, *b)))


METHODS: dict[str, Any] = {"reduce": reduce, "accumulate": accumulate, "outer": outer, "at": at}
METHODS["reduceat"] = segments.reduceat
UNARY_METHODS: dict[str, Any] = {"at": unary_at}
unary_at.__name__ = "at"  # A method pickles by this name.


def _has_scatter(name: str, array: Layout, values: Any) -> bool:
    """Every backend has these."""
    if name not in (("add", "subtract") if array.dtype.kind == "c" else SCATTERED_OPERATIONS):
        return False
    given: Any = type_of(values)
    if given not in (int, float, complex):
        given = getattr(values, "dtype", None) or convert.asarray(values, None, array.device).dtype
    result = OPERATIONS[name].rule([array.dtype, given], None)[-1]
    return dtypes.can_cast(result, array.dtype, "same_kind")


def _for_numpy(item: Any) -> Any:
    """Indices may be on the host while their array is not."""
    return transfer.to_numpy(item) if isinstance(item, NDArray) else item


def compound(function: on_host.Function) -> on_host.Function:
    """For a ufunc that takes its outputs after its inputs. NumPy serves any other option."""
    ufunc = getattr(np, function.__name__)

    @wraps(function)
    def with_outputs(*operands: Any, out: Any = (), **options: Any) -> Any:
        outputs = (*operands[ufunc.nin :], *(out if isinstance(out, tuple) else (out,)))
        if options or not all(x is None or isinstance(x, NDArray) for x in outputs):
            raise UnsupportedError(f"{ufunc.__name__} takes no options, and only our arrays as out")
        return function(*operands[: ufunc.nin], *outputs)

    return cast(on_host.Function, on_host.or_numpys(with_outputs))
