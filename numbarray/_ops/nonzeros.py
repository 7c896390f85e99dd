"""Finding the elements that are not zero."""

from .._core import execute, storage
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.layout import dense
from .._planning.elementwise import divmod_call
from .._planning.reduce import reduction_call
from .._planning.scan import nonzero_call

# Counting in fewer bits is faster.
NARROW_COUNT = 2**31


def flatnonzero(array: NDArray) -> NDArray:
    mask, device = array.astype(dtypes.BOOL, "C", copy=False), array.device
    counter = dtypes.INT32 if mask.size < NARROW_COUNT else dtypes.INT64
    axes = tuple(range(mask.ndim))
    count = execute.read_back(
        reduction_call("sum", mask._layout, axes, False, counter, None), mask
    )()
    positions = storage.empty(dense((count,), dtypes.INT64, device))
    if count:
        execute.run(nonzero_call(device, mask.size), (mask, count), positions)
    return positions


def coordinates(positions: NDArray, shape: tuple[int, ...]) -> tuple[NDArray, ...]:
    """The index along each axis of positions in C order."""
    found = []
    for extent in shape[:0:-1]:
        positions, indices = execute.run(divmod_call(positions._layout), (positions, extent))
        found.append(indices)
    return positions, *reversed(found)
