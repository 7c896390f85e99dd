"""Running results along an axis."""

from functools import lru_cache, partial
from typing import Any

from .._core import execute, storage
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.layout import MEMO_SIZE, Layout, dense
from .._ir.shapes import as_axis
from .._planning.call import Call, check_shape
from .._planning.scan import running_dtype, scan_call


@lru_cache(MEMO_SIZE)
def _plain_call(name: str, source: Layout, axis: int) -> Call:
    running = running_dtype(name, source.dtype, None, None)
    return scan_call(name, source, as_axis(axis, len(source.shape)), running, None)


def accumulate(
    name: str,
    array: NDArray,
    axis: Any = 0,
    dtype: Any = None,
    out: NDArray | None = None,
) -> NDArray:
    """`name` is any binary operation of the table. An `axis` of None flattens the array first."""
    if axis is None or not array.ndim:
        array, axis = array.reshape(-1), 0 if axis is None else axis
    if dtype is out is None and type(axis) is int:
        return execute.run(_plain_call(name, array._layout, axis), (array,))
    storage.check_out(out, array)
    layout = None if out is None else out._layout
    running = running_dtype(
        name, array.dtype, None if dtype is None else dtypes.as_dtype(dtype), layout
    )
    plan = partial(scan_call, name, array._layout, as_axis(axis, array.ndim), running)
    return execute.run_into(plan, (array,), out)


def accumulate_from(
    initial: int,
    name: str,
    array: NDArray,
    axis: Any,
    dtype: Any,
    out: NDArray | None,
) -> NDArray:
    """The same, with `initial` before each line."""
    axis, shape = as_axis(axis, array.ndim), list(array.shape)
    shape[axis] += 1
    if out is None:
        running = running_dtype(
            name, array.dtype, None if dtype is None else dtypes.as_dtype(dtype), None
        )
        out = storage.empty(dense(tuple(shape), running, array.device))
    check_shape(storage.prepare_write(out), tuple(shape))
    leading = (slice(None),) * axis
    accumulate(name, array, axis, dtype, out[(*leading, slice(1, None))])
    out[(*leading, 0)] = initial
    return out
