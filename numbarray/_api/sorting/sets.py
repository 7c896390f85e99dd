"""Distinct values, membership and the algebra of sets, by way of sorting."""

import math
from typing import Any, NamedTuple, SupportsIndex

from ..._core import convert
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.errors import UnsupportedError
from ..._ir.shapes import as_axis
from ..._ops import gathering, nonzeros, scan, sorting
from ..._ops.on_host import or_numpys
from ..creation.basic import asarray, empty, full, ones
from ..manipulation.joining import concat
from ..manipulation.shapes import moveaxis

__all__ = [
    "intersect1d", "isin", "setdiff1d", "setxor1d", "union1d", "unique", "unique_all",
    "unique_counts", "unique_inverse", "unique_values",
]  # fmt: skip


class UniqueAllResult(NamedTuple):
    """What `unique_all` gives."""

    values: NDArray
    indices: NDArray
    inverse_indices: NDArray
    counts: NDArray


class UniqueCountsResult(NamedTuple):
    """What `unique_counts` gives."""

    values: NDArray
    counts: NDArray


class UniqueInverseResult(NamedTuple):
    """What `unique_inverse` gives."""

    values: NDArray
    inverse_indices: NDArray


def _run_starts(ordered: NDArray, equal_nan: bool) -> NDArray:
    """Which items of a sorted array differ from the one before them."""
    starts = ones(len(ordered), dtypes.BOOL, device=ordered.device)
    later, earlier = ordered[1:], ordered[:-1]
    differs = later != earlier
    if equal_nan and dtypes.kind(ordered.dtype) in "fc":
        differs &= (later == later) | (earlier == earlier)
    starts[1:] = differs.any(axis=tuple(range(1, ordered.ndim))) if ordered.ndim > 1 else differs
    return starts


def _order_of_rows(items: NDArray) -> NDArray:
    columns = items.reshape(len(items), math.prod(items.shape[1:])).T
    return sorting.order_by(
        *columns[::-1] if len(columns) else [items.any(tuple(range(1, items.ndim)))]
    )


def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: SupportsIndex | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """The distinct values, or slices along `axis`, in ascending order whatever `sorted` says.

    On request it also gives where each first occurs, the number of each input's value, and counts.
    """
    array = asarray(ar)
    axis = None if axis is None or (array.ndim == 1 and as_axis(axis, 1) == 0) else axis
    items = array.reshape(-1) if axis is None else moveaxis(array, axis, 0)
    if axis is None and not (return_index or return_inverse):
        ordered = sorting.sort(items)
    else:
        order = sorting.sort(items, is_argsort=True) if axis is None else _order_of_rows(items)
        ordered = _rows(items, order)
    starts = _run_starts(ordered, equal_nan and axis is None)
    firsts = nonzeros.flatnonzero(starts)
    values = _rows(ordered, firsts)
    results = [values if axis is None else moveaxis(values, 0, axis)]
    if return_index:
        results.append(_rows(order, firsts))
    if return_inverse:
        inverse = empty(len(items), dtypes.INT64, device=array.device)
        chosen = gathering.across(inverse, [gathering.Pick(order, 0, None)], 0, is_distinct=True)
        gathering.scatter(chosen, scan.accumulate("add", starts) - 1)
        results.append(inverse.reshape(array.shape) if axis is None else inverse)
    if return_counts:
        ends = full(len(firsts), len(items), dtypes.INT64, device=array.device)
        ends[:-1] = firsts[1:]
        results.append(ends - firsts)
    return tuple(results) if len(results) > 1 else results[0]


def _rows(items: NDArray, positions: NDArray) -> NDArray:
    return gathering.gather(gathering.across(items, [gathering.Pick(positions, 0, None)], 0))


def unique_values(x: Any, /) -> NDArray:
    """The distinct values in ascending order. Each NaN is distinct."""
    return unique(x, equal_nan=False)


def unique_counts(x: Any, /) -> UniqueCountsResult:
    """`unique_values`, and how often each occurs."""
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: Any, /) -> UniqueInverseResult:
    """`unique_values`, and the indices into them that give `x` back."""
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


def unique_all(x: Any, /) -> UniqueAllResult:
    """`unique_values`, where each first occurs, the indices that give `x` back, and the counts."""
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))


def isin(
    element: Any,
    test_elements: Any,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> NDArray:
    """Whether each element equals one of `test_elements`. The two hints change nothing."""
    if kind not in (None, "sort", "table"):
        raise ValueError(f"kind must be None, 'sort' or 'table', got {kind!r}")
    if isinstance(test_elements, (set, frozenset)):
        raise UnsupportedError("isin needs an array or a list of test elements, got a set")
    arrays = [x for x in (element, test_elements) if isinstance(x, NDArray)]
    device = convert.operands(arrays, None)[1] if arrays else asarray(element).device
    wanted, pool = (convert.on_device(x, None, device) for x in (element, test_elements))
    if not pool.size:
        return full(wanted.shape, invert, dtypes.BOOL, device=device)
    pool = sorting.sort(pool, None)
    # As a float, a large integer would land beside its equal. A negative one equals no uint64.
    is_mixed = {wanted.dtype.kind, pool.dtype.kind} == {"i", "u"}
    keys = wanted.astype(pool.dtype) if is_mixed else wanted
    nearest = _rows(pool, sorting.searchsorted(pool, keys).clip(None, pool.size - 1))
    return nearest != wanted if invert else nearest == wanted


def _sets(ar1: Any, ar2: Any, assume_unique: bool) -> list[NDArray]:
    return [x.reshape(-1) if assume_unique else unique(x) for x in convert.arrays((ar1, ar2))]


@or_numpys
def union1d(ar1: Any, ar2: Any) -> NDArray:
    """The distinct values that are in either array, ascending."""
    return unique(concat(_sets(ar1, ar2, True)))


@or_numpys
def intersect1d(
    ar1: Any, ar2: Any, assume_unique: bool = False, return_indices: bool = False
) -> Any:
    """The distinct values that are in both arrays, and on request where each first occurs."""
    if not return_indices:
        ordered = sorting.sort(concat(_sets(ar1, ar2, assume_unique)))
        return ordered[:-1][ordered[1:] == ordered[:-1]]
    (first, places), (second, others) = (unique(x, True) for x in convert.arrays((ar1, ar2)))
    both = concat((first, second))
    order = sorting.sort(both, is_argsort=True)
    ordered, origins = _rows(both, order), _rows(concat((places, others)), order)
    pairs = nonzeros.flatnonzero(ordered[1:] == ordered[:-1])
    return _rows(ordered, pairs), _rows(origins, pairs), _rows(origins, pairs + 1)


@or_numpys
def setxor1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> NDArray:
    """The distinct values that are in just one of the arrays, ascending."""
    ordered = sorting.sort(concat(_sets(ar1, ar2, assume_unique)))
    is_alone = _run_starts(ordered, equal_nan=False)
    is_alone[:-1] &= is_alone[1:]
    return ordered[is_alone]


@or_numpys
def setdiff1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> NDArray:
    """The distinct values of `ar1` that are not in `ar2`: ascending, unless `assume_unique`."""
    kept, removed = _sets(ar1, ar2, True)
    kept = kept if assume_unique else unique(kept)
    return kept[isin(kept, removed, invert=True)]
