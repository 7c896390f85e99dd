"""The product of two sparse matrices."""

from bisect import bisect
from collections.abc import Iterator

from ..._core import execute
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.sparse import LEFT_OUT, MOST_MERGED, RowProductPlan
from ..._ops import nonzeros, sorting
from ..._planning.sparse import row_product_call
from . import _selecting
from ._entering import sorted_and_summed
from ._pattern import Pattern, Rows
from ._positions import expand, offsets_of, put, take

FEWEST_SORTED_TERMS = 1 << 24  # In a batch, so that its many launches are worth their cost.
FEW_TERMS = 1 << 23  # If some of so many must be sorted, a GPU is quicker to sort them all.


def times_sparse(left: Rows, right: Rows) -> Rows:
    """As in SciPy, the result stores no zero."""
    dtype, device = dtypes.promote(left.data.dtype, right.data.dtype), left.data.device
    shape = left.pattern.shape[0], right.pattern.shape[1]
    if not (left.data.size and right.data.size):
        return Rows.empty(shape, dtype, device)
    left, right = (Rows(x.pattern, x.data.astype(dtype, copy=False)) for x in (left, right))
    if device.type != "cpu" or shape[1] <= left.data.size + right.data.size:
        return _by_rows(left, right).without_zeros()
    # The CPU's scratch is a dense row, so the columns that are in use get smaller numbers.
    wide = right.pattern
    columns = sorting.sort(wide.indices)
    ranks = sorting.searchsorted(columns, wide.indices)
    narrow = Pattern((wide.shape[0], wide.size), ranks, indptr=wide.indptr)
    pattern, data = _by_rows(left, Rows(narrow, right.data)).without_zeros()
    return Rows(Pattern(shape, take(columns, pattern.indices), indptr=pattern.indptr), data)


def _by_rows(left: Rows, right: Rows) -> Rows:
    a, b, device = left.pattern, right.pattern, left.data.device
    shape, index = (a.shape[0], b.shape[1]), dtypes.promote(a.dtype, b.dtype)
    structure = [x.astype(index, copy=False) for x in (a.indptr, a.indices, b.indptr, b.indices)]
    longest = int((a.indptr[1:] - a.indptr[:-1]).max())
    if device.type != "cpu" and longest > MOST_MERGED and _terms_before(a, b)[-1] <= FEW_TERMS:
        return _sorted_terms(left, right)
    plan = RowProductPlan(None, index, shape, a.size + b.size, longest)
    lengths = execute.run(row_product_call(device, plan), structure)
    batches = list(_by_sorting(left, right, nonzeros.flatnonzero(lengths == LEFT_OUT)))
    for rows, (part, _) in batches:
        put(lengths, part.indptr[1:] - part.indptr[:-1], rows)
    indptr = offsets_of(lengths)
    if not (entries := int(indptr[-1])):
        return Rows.empty(shape, left.data.dtype, device)
    call = row_product_call(device, plan._replace(dtype=left.data.dtype), entries)
    indices, data = execute.run(call, (*structure, indptr, left.data, right.data))
    for rows, (part, values) in batches:
        places = take(take(indptr, rows) - part.indptr[:-1], part.rows)
        places += execute.iota(part.size, dtypes.INT64, device)
        put(indices, part.indices, places)
        put(data, values, places)
    return Rows(Pattern(shape, indices, indptr=indptr), data)


def _terms_before(left: Pattern, right: Pattern) -> NDArray:
    """For each entry of the left factor and for its end, the terms of the entries before it."""
    return offsets_of(take(right.indptr[1:] - right.indptr[:-1], left.indices))


def _sorted_terms(left: Rows, right: Rows) -> Rows:
    """The product, from a list of all of its terms."""
    a, b = left.pattern, right.pattern
    _, owners, positions = expand(b.indptr, a.indices)
    rows, columns = take(a.rows, owners), take(b.indices, positions)
    data = take(left.data, owners) * take(right.data, positions)
    del owners, positions
    return sorted_and_summed((a.shape[0], b.shape[1]), rows, columns, data)


def _by_sorting(left: Rows, right: Rows, chosen: NDArray) -> Iterator[tuple[NDArray, Rows]]:
    """Batches of the chosen rows of the product.

    A row has no more terms than the right factor has entries, which bounds a batch's scratch.
    """
    if not chosen.size:
        return
    left = _selecting.chosen_rows(left, chosen)
    before = take(_terms_before(left.pattern, right.pattern), left.pattern.indptr).tolist()
    start, most = 0, max(right.pattern.size, FEWEST_SORTED_TERMS)
    while start < chosen.size:
        stop = bisect(before, before[start] + most) - 1
        yield chosen[start:stop], _sorted_terms(_selecting.row_range(left, start, stop), right)
        start = stop
