"""Choosing elements by condition, by number and by rank."""

from collections.abc import Sequence
from typing import Any, SupportsIndex

from .._array import NDArray, choosing, convert, elementwise, sorting, views
from .._logic import dtypes
from .._logic.shapes import broadcast_shapes
from .creation import asarray, full
from .manipulation import moveaxis

__all__ = ["argpartition", "choose", "compress", "extract", "lexsort", "partition", "select"]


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
    return convert.arrays((a, *choices[:1]))[0].choose(choices, out, mode)


def compress(
    condition: Any, a: Any, axis: SupportsIndex | None = None, out: NDArray | None = None
) -> NDArray:
    """The slices along `axis`, or the flattened elements, where the vector `condition` is true."""
    flags, array = convert.arrays((condition, a))
    return array.compress(flags, axis, out)


def extract(condition: Any, arr: Any) -> NDArray:
    """The elements where `condition` is true, after flattening both."""
    flags, array = convert.arrays((condition, arr))
    return array.compress(flags.reshape(-1))


def partition(
    a: Any, kth: Any, axis: SupportsIndex | None = -1, kind: str = "introselect", order: None = None
) -> NDArray:
    """A copy whose element `kth` is in its sorted place, after all smaller ones. It is sorted."""
    return choosing.partition(asarray(a), kth, axis, kind, order, locates=False)


def argpartition(
    a: Any, kth: Any, axis: SupportsIndex | None = -1, kind: str = "introselect", order: None = None
) -> NDArray:
    """The indices along `axis` that would partition the array."""
    return choosing.partition(asarray(a), kth, axis, kind, order, locates=True)


def lexsort(keys: Any, axis: SupportsIndex = -1) -> NDArray:
    """The stable order by the last of `keys`, and for ties by the ones before it."""
    arrays = convert.arrays(list(keys))
    if not arrays:
        raise TypeError("lexsort needs at least one key")
    if len(shapes := {key.shape for key in arrays}) > 1:
        raise ValueError(f"the keys must have one shape, got {sorted(shapes)}")
    order = sorting.order_by(*(moveaxis(key, axis, -1) for key in arrays))
    return views.move_axes(order, -1, axis).compact()
