"""Sums along a matrix's rows, with a dense array as weights or with none."""

from ..._core import execute
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._planning.sparse import dense_product_call
from ._pattern import Pattern, Rows
from ._positions import filled, index_dtype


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


def run_sums(data: NDArray, offsets: NDArray) -> NDArray:
    """The sum from each offset to the next, as a product with a 1 that every entry selects."""
    runs, device = offsets.size - 1, data.device
    pattern = Pattern((runs, 1), filled(data.shape, 0, index_dtype(runs), device), indptr=offsets)
    one = filled((1,), 1, dtypes.component(data.dtype), device)
    if data.dtype.kind != "c":
        return times_dense(Rows(pattern, data), one)
    # Times a complex 1, an infinite part would make the other NaN.
    total = filled((runs,), 0, data.dtype, device)
    for target, part in (total.real, data.real), (total.imag, data.imag):
        target[...] = times_dense(Rows(pattern, part.copy()), one)
    return total
