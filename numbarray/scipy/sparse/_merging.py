"""An elementwise operation on two sparse matrices."""

from ..._core import execute
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ops import elementwise
from ._pattern import Pattern, Rows
from ._positions import filled, offsets_of, put, take


def _union(left: Pattern, right: Pattern) -> tuple[Pattern, NDArray, NDArray]:
    """The entries of both, and where each one's go. Ranks need no sort, however long a row is."""
    ranks, is_shared = left.locate(right.rows, right.indices)
    added_before = offsets_of(~is_shared)
    right_places = ranks + added_before[:-1]
    own_ranks = execute.iota(left.size, dtypes.INT64, left.device)
    left_places = own_ranks + take(added_before, right.locate(left.rows, left.indices)[0])
    indices = filled((left.size + int(added_before[-1]),), 0, left.dtype, left.device)
    put(put(indices, left.indices, left_places), right.indices, right_places)
    indptr = left.indptr + take(added_before, right.indptr)
    return Pattern(left.shape, indices, indptr=indptr), left_places, right_places


def combined(name: str, left: Rows, right: Rows) -> Rows:
    """The operation must give 0 for two zeros. As in SciPy, the result stores no zero."""
    pattern, values = left.pattern, [left.data, right.data]
    if right.pattern is not pattern:
        pattern, *places = _union(pattern, right.pattern)
        values = [
            put(filled((pattern.size,), 0, data.dtype, data.device), data, where)
            for data, where in zip(values, places, strict=True)
        ]
    return Rows(pattern, elementwise.apply(name, values)).without_zeros()
