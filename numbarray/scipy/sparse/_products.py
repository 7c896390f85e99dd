"""Matrix products, of a sparse matrix by a dense array or by another sparse matrix."""

from bisect import bisect
from collections.abc import Iterator

from ..._core import execute
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.sparse import LEFT_OUT, RowProductPlan
from ..._ops import nonzeros, sorting
from ..._planning.sparse import dense_product_call, row_product_call
from . import _selecting
from ._entering import canonical
from ._pattern import Pattern, Rows
from ._positions import expand, filled, offsets_of, put, take

FEWEST_SORTED_TERMS = 1 << 24  # In a batch, so that its many launches are worth their cost.


def times_dense(matrix: Rows, factor: NDArray) -> NDArray:
    """`factor` is a vector or a matrix on the same device, whose shape fits."""
    pattern, data = matrix
    dtype = dtypes.widened(dtypes.promote(data.dtype, factor.dtype))
    if not (pattern.size and factor.size):
        return filled((pattern.shape[0], *factor.shape[1:]), 0, dtype, data.device)
    factor, indptr = factor.astype(dtype, "C", copy=False), pattern.indptr
    tiles, length = pattern.tiles(is_for_vector=factor.size == pattern.shape[1])
    call = dense_product_call(tiles._layout, indptr._layout, data._layout, factor._layout, length)
    return execute.run(call, (tiles, indptr, pattern.indices, data, factor))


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


def _by_sorting(left: Rows, right: Rows, chosen: NDArray) -> Iterator[tuple[NDArray, Rows]]:
    """Batches of the chosen rows of the product, by listing all of their terms and sorting those.

    A row has no more terms than the right factor has entries, which bounds a batch's scratch.
    """
    if not chosen.size:
        return
    left, other = _selecting.chosen_rows(left, chosen), right.pattern
    terms = offsets_of(take(other.indptr[1:] - other.indptr[:-1], left.pattern.indices))
    terms_before = take(terms, left.pattern.indptr).tolist()
    start, most = 0, max(other.size, FEWEST_SORTED_TERMS)
    while start < chosen.size:
        stop = bisect(terms_before, terms_before[start] + most) - 1
        part, values = _selecting.row_range(left, start, stop)
        _, owners, positions = expand(other.indptr, part.indices)
        rows, columns = take(part.rows, owners), take(other.indices, positions)
        data = take(values, owners) * take(right.data, positions)
        del owners, positions
        yield chosen[start:stop], canonical((stop - start, other.shape[1]), rows, columns, data)
        start = stop
