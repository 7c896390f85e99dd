"""Adding up counts or weights by the number of their bin."""

from .._core import convert, execute, storage, views
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.layout import dense
from .._planning.gather import bin_sum_call, highest_call
from . import gathering
from .gathering import Pick

# On a GPU, additions to one address take turns, so few bins are counted in this many copies.
BIN_COPIES = 1024


def highest(numbers: NDArray) -> int:
    """The largest of a vector of integers, read without a sign, so a negative one would be it."""
    return execute.read_back(highest_call(numbers._layout), numbers)()


def totals(numbers: NDArray, weights: NDArray | None, bins: int) -> NDArray:
    """`numbers` is a vector of integers that are known to lie in `range(bins)`."""
    layout = numbers._layout
    if weights is not None and weights.dtype != dtypes.FLOAT64:
        weights = weights.astype(dtypes.FLOAT64, casting="safe")
    if layout.device.type != "cpu" and layout.size >= 8 * BIN_COPIES * max(bins, 1):
        amounts = convert.on_device(1, dtypes.INT64, layout.device) if weights is None else weights
        return _in_copies(numbers, views.broadcast_to(amounts, layout.shape), bins)
    if weights is None:
        return execute.run(bin_sum_call(bins, layout, None), (numbers,))
    return execute.run(bin_sum_call(bins, layout, weights._layout), (numbers, weights))


def _in_copies(numbers: NDArray, amounts: NDArray, bins: int) -> NDArray:
    copies = execute.fill(
        storage.empty(dense((bins, BIN_COPIES), amounts.dtype, numbers.device)), 0
    )
    even = numbers.size - numbers.size % BIN_COPIES
    for part, width in [(slice(even), BIN_COPIES), (slice(even, None), 1)]:
        if (indices := numbers[part].reshape(-1, width)).size:
            chosen = gathering.along(copies[:, :width], indices, 0)
            trusted = chosen._replace(picks=[Pick(indices, 0, None)])
            gathering.scatter(trusted, amounts[part].reshape(-1, width), "add")
    return copies.sum(axis=1)
