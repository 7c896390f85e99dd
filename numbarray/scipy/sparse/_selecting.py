"""Parts of a matrix."""

from ..._core import execute
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ops import elementwise
from ._pattern import Pattern, Rows
from ._positions import expand, filled, take


def row_range(matrix: Rows, start: int, stop: int) -> Rows:
    """The values are a view."""
    pattern = matrix.pattern
    indptr = pattern.indptr[start : stop + 1]
    first, end = int(indptr[0]), int(indptr[-1])
    part = Pattern(
        (stop - start, pattern.shape[1]), pattern.indices[first:end], indptr=indptr - first
    )
    return Rows(part, matrix.data[first:end])


def chosen_rows(matrix: Rows, chosen: NDArray) -> Rows:
    pattern = matrix.pattern
    indptr, _, positions = expand(pattern.indptr, chosen)
    part = Pattern((chosen.size, pattern.shape[1]), take(pattern.indices, positions), indptr=indptr)
    return Rows(part, take(matrix.data, positions))


def select_rows(matrix: Rows, key: range | NDArray) -> Rows:
    """The result shares no values with the matrix."""
    if isinstance(key, NDArray):
        return chosen_rows(matrix, key)
    if key == range(matrix.pattern.shape[0]):
        return Rows(matrix.pattern, matrix.data.copy())
    if key.step == 1 and key:
        part, data = row_range(matrix, key.start, key.stop)
        # A view of the indices would keep all of them alive.
        return Rows(Pattern(part.shape, part.indices.copy(), indptr=part.indptr), data.copy())
    steps = execute.iota(len(key), dtypes.INT64, matrix.data.device)
    return chosen_rows(matrix, steps * (key.step if len(key) > 1 else 1) + key.start)


def select_columns(matrix: Rows, key: range | NDArray) -> Rows:
    pattern = matrix.pattern
    if isinstance(key, range) and key == range(pattern.shape[1]):
        return matrix
    if isinstance(key, NDArray) or key.step != 1:
        return select_rows(matrix.transposed(), key).transposed()
    part, data = matrix.where((pattern.indices >= key.start) & (pattern.indices < key.stop))
    shape = pattern.shape[0], len(key)
    return Rows(Pattern(shape, part.indices - key.start, indptr=part.indptr), data)


def elements(matrix: Rows, rows: NDArray, columns: NDArray) -> NDArray:
    """The values at places in range, which are zero where there is no entry."""
    pattern, data = matrix
    if not pattern.size:
        return filled(rows.shape, 0, data.dtype, data.device)
    positions, is_there = pattern.locate(rows, columns)
    found = take(data, elementwise.apply("minimum", (positions, pattern.size - 1)))
    return elementwise.apply("where", (is_there, found, data.dtype.type(0)))


def diagonal(matrix: Rows, offset: int) -> NDArray:
    (height, width), data = matrix.pattern.shape, matrix.data
    top, left = max(-offset, 0), max(offset, 0)
    if (length := min(height - top, width - left)) <= 0:
        return filled((0,), 0, data.dtype, data.device)
    steps = execute.iota(length, matrix.pattern.dtype, data.device)
    return elements(matrix, steps + top, steps + left)
