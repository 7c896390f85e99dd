"""Ranks and partitions of rows, without sorting them where a backend can do better."""

from .._core import execute, views
from .._core.array import NDArray
from .._planning.sort import partition_call, select_call
from . import on_host, sorting

SHORTEST_ON_GPU = 512  # A block sorts shorter rows in less time than a search's passes take.
MOST_RANKS = 8  # For more, one sort is quicker.


def can_select(rows: NDArray, ranks: int = 1) -> bool:
    device = rows.device
    is_long = device.type == "cpu" or rows.shape[-1] >= SHORTEST_ON_GPU
    has_kernel = rows.size and rows.dtype.kind != "c" and on_host.is_built_in(device)
    return bool(has_kernel and is_long and 0 < ranks <= MOST_RANKS)


def at_ranks(rows: NDArray, ranks: NDArray) -> NDArray:
    """What a sort of the last axis would put at these int64 positions, which are in range."""
    ranks = views.broadcast_to(ranks, (*rows.shape[:-1], ranks.shape[-1]))
    if not can_select(rows, ranks.shape[-1]):
        return sorting.reordered(sorting.sort(rows), ranks)
    rows = rows.compact()
    return execute.run(select_call(rows._layout, ranks.shape[-1]), (rows, ranks.compact()))


def partitioned(rows: NDArray, kth: int, kept: int, locates: bool, descending: bool) -> NDArray:
    """The first `kept` of each row, or their positions, when it is arranged about rank `kth`."""
    if not (kept and can_select(rows)):
        return sorting.sort(rows, -1, descending, locates)[..., :kept]
    rows = rows.compact()
    return execute.run(partition_call(rows._layout, kth, kept, locates, descending), (rows,))
