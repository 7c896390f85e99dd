"""Adding up counts or weights by the number of their bin."""

from .._core import convert, execute, storage, views
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.layout import dense
from .._planning.gather import bin_sum_call
from . import gathering
from .gathering import Pick

# On a GPU, additions to one address take turns, so few bins are counted in this many copies.
BIN_COPIES = 1024


def totals(numbers: NDArray, weights: NDArray | None, bins: int) -> NDArray:
    """`numbers` is a vector of integers that are known to lie in `range(bins)`."""
    device = numbers.device
    if weights is None:
        amounts = convert.on_device(1, dtypes.INT64, device)
    else:
        amounts = weights.astype(dtypes.FLOAT64, casting="safe", copy=False)
    if device.type != "cpu" and numbers.size >= 8 * BIN_COPIES * max(bins, 1):
        return _in_copies(numbers, views.broadcast_to(amounts, numbers.shape), bins)
    result = execute.fill(storage.empty(dense((bins,), amounts.dtype, device)), 0)
    call = bin_sum_call(result._layout, numbers._layout, amounts._layout)
    storage.prepare_write(result)
    return execute.run(call, (amounts, numbers), result)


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
