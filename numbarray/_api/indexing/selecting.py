"""Choosing and replacing elements, by condition and by number."""

from collections.abc import Sequence
from typing import Any, SupportsIndex

from ..._core import convert, execute, results, storage, views
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.errors import UnsupportedError
from ..._ir.shapes import broadcast_shapes
from ..._ops import elementwise, gathering, nonzeros, scan
from ..._ops.on_host import or_numpys
from ..creation.basic import asarray, full
from .taking import take

__all__ = ["choose", "compress", "extract", "place", "putmask", "select"]


def select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> NDArray:
    """At each place, the choice whose condition is the first that holds, or else `default`."""
    count = len(condlist)
    if count != len(choicelist) or not count:
        raise ValueError(f"select got {count} conditions and {len(choicelist)} choices")
    items, device = convert.operands((*condlist, *choicelist, default))
    conditions = [asarray(item, device=device) for item in items[:count]]
    if wrong := [condition.dtype for condition in conditions if condition.dtype != dtypes.BOOL]:
        raise TypeError(f"conditions must be boolean, got {wrong[0]}")
    shape = broadcast_shapes(*(getattr(item, "shape", ()) for item in items))
    result = full(shape, items[-1], convert.common_dtype(items[count:]), device=device)
    for condition, choice in reversed(list(zip(conditions, items[count:-1], strict=True))):
        elementwise.apply("where", (condition, choice, result), result)
    return result


def choose(a: Any, choices: Any, out: NDArray | None = None, mode: str = "raise") -> NDArray:
    """At each place, the element of the choice whose number `a` holds there."""
    indices = convert.arrays((a, *choices[:1]))[0]
    gathering.check_mode(mode)
    if not len(choices):
        raise ValueError("choose needs at least one choice")
    numbers = indices.astype(dtypes.INT64, casting="safe", copy=False)
    (_, *options), device = convert.operands((numbers, *choices))
    dtype, count = convert.common_dtype(options), len(options)
    if mode == "raise" and ((numbers < 0) | (numbers >= count)).any():
        raise ValueError(f"an index is not one of the {count} choices")
    numbers = numbers % count if mode == "wrap" else numbers.clip(0, count - 1)
    shape = broadcast_shapes(numbers.shape, *(getattr(x, "shape", ()) for x in options))
    broadcast = [views.broadcast_to(convert.asarray(x, dtype, device), shape) for x in options]
    result = broadcast[0].copy()
    for number, option in enumerate(broadcast[1:], 1):
        elementwise.apply("where", (numbers == number, option, result), result)
    return results.deliver(result, out, "unsafe")


def compress(
    condition: Any, a: Any, axis: SupportsIndex | None = None, out: NDArray | None = None
) -> NDArray:
    """The slices along `axis`, or the flattened elements, where the vector `condition` is true."""
    flags, array = convert.arrays((condition, a))
    if flags.ndim != 1:
        raise ValueError(f"the condition must be a vector, got shape {flags.shape}")
    return take(array, nonzeros.flatnonzero(flags), axis, out)


def extract(condition: Any, arr: Any) -> NDArray:
    """The elements where `condition` is true, after flattening both."""
    flags, array = convert.arrays((condition, arr))
    return compress(flags.reshape(-1), array)


def _flags_and_values(array: Any, mask: Any, values: Any) -> tuple[NDArray, NDArray]:
    if not isinstance(array, NDArray):
        raise UnsupportedError(f"only an array can be changed in place, got {type(array).__name__}")
    device = storage.prepare_write(array).device
    flags = convert.on_device(mask, None, device).astype(dtypes.BOOL)
    if flags.size != array.size:
        raise ValueError(f"a mask of {flags.size} elements does not fit an array of {array.size}")
    items = convert.on_device(values, array.dtype, device).astype(array.dtype, casting="safe")
    return flags.reshape(array.shape), items.reshape(-1)


def _replace(array: NDArray, flags: NDArray, items: NDArray, numbers: Any) -> None:
    """`numbers()` gives the item for each element. They are used again from the first."""
    chosen = (
        items[0] if items.size == 1 else take(items, numbers(), mode="wrap").reshape(flags.shape)
    )
    elementwise.apply("where", (flags, chosen, array), array)


@or_numpys
def place(arr: NDArray, mask: Any, vals: Any) -> None:
    """Put `vals`, one after the other, where `mask` is true. They are repeated if they are few."""
    flags, items = _flags_and_values(arr, mask, vals)
    if items.size:
        _replace(arr, flags, items, lambda: scan.accumulate("add", flags.reshape(-1)) - 1)
    elif flags.any():
        raise ValueError("place cannot insert from an empty array")


@or_numpys
def putmask(a: NDArray, /, mask: Any, values: Any) -> None:
    """Where `mask` is true, put the element of `values`, repeated, at the same flat position."""
    flags, items = _flags_and_values(a, mask, values)
    if items.size:
        _replace(a, flags, items, lambda: execute.iota(a.size, dtypes.INT64, a.device))
