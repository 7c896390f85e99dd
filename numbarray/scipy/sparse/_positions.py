"""Arithmetic on vectors of positions that are known to be in range, so nothing is checked."""

from ..._core import execute, storage
from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.dtypes import DType
from ..._ir.layout import dense
from ..._ops import counting, gathering, scan, sorting
from ..._ops.gathering import Pick
from ..._planning.gather import take_call
from ..._runtime.device import Device

NARROW_LIMIT = 2**31  # Indices have 32 bits if the extents and the number of entries are below it.


def index_dtype(*sizes: int) -> DType:
    return dtypes.INT32 if max(sizes) < NARROW_LIMIT else dtypes.INT64


def filled(shape: tuple[int, ...], value: int, dtype: DType, device: Device) -> NDArray:
    return execute.fill(storage.empty(dense(shape, dtype, device)), value)


def _selection(array: NDArray, positions: tuple[NDArray, ...]) -> gathering.Selection:
    picks = [Pick(indices, axis, None) for axis, indices in enumerate(positions)]
    return gathering.across(array, picks, 0, is_distinct=True)


def take(array: NDArray, *positions: NDArray) -> NDArray:
    if len(positions) == 1 and array.size:  # This is planned once for each layout.
        return execute.run(take_call(array._layout, positions[0]._layout, 0), (array, *positions))
    return gathering.gather(_selection(array, positions))


def put(array: NDArray, values: NDArray, *positions: NDArray) -> NDArray:
    """No element may be named twice."""
    gathering.scatter(_selection(array, positions), values)
    return array


def offsets_of(lengths: NDArray) -> NDArray:
    """Where each of these runs starts, and where the last one ends, as int64."""
    return scan.accumulate_from(0, "add", lengths, 0, dtypes.INT64, None)


def owners_of(offsets: NDArray, total: int) -> NDArray:
    """For each of the `total` items of the runs, the number of its run, as int64."""
    return scan.accumulate("add", counting.totals(offsets[1:-1], None, total + 1)[:total])


def expand(indptr: NDArray, chosen: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Lay the chosen rows end to end. Return their offsets, and each entry's owner and position."""
    starts = take(indptr, chosen)
    offsets = offsets_of(take(indptr[1:], chosen) - starts)
    owners = owners_of(offsets, total := int(offsets[-1]))
    steps = execute.iota(total, dtypes.INT64, indptr.device)
    return offsets, owners, take(starts - offsets[:-1], owners) + steps


def stable_order(keys: NDArray, bound: int) -> NDArray:
    """The positions that sort keys from `range(bound)`, with equal ones in their own order."""
    bits = keys.size.bit_length()
    if keys.device.type != "cpu" or bound << bits > 2**63:
        return sorting.sort(keys.astype(index_dtype(bound), copy=False), is_argsort=True)
    # The CPU sorts values several times as fast as it finds a stable order.
    tagged = keys.astype(dtypes.INT64) << bits | execute.iota(keys.size, dtypes.INT64, keys.device)
    return sorting.sort(tagged) & ((1 << bits) - 1)
