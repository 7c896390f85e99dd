"""Selecting and partitioning, by NumPy on our memory."""

import numpy as np

from .._ir import dtypes
from .._ir.commands import Command, CommandList, Commands, HostFunction, Scratch, Slot, on, slots
from .._ir.plans import PartitionPlan, SelectPlan
from .._runtime.host_memory import transient_view

MOST_PARTITIONS = 8  # Of a row, each shorter than the last. For more, a sort is quicker.
CACHED_BYTES = 512 << 10  # Rows are copied and partitioned in groups of about this size.


def _plain(values: np.ndarray) -> np.ndarray:
    """NumPy misplaces some negative float16, and the NaN of bfloat16."""
    return values.astype(np.float32) if dtypes.is_half(values.dtype) else values


def _place(rows: np.ndarray, ranks: list[int]) -> None:
    """NumPy's vector code takes one rank at a time. `ranks` ascend."""
    if len(ranks) > MOST_PARTITIONS:
        rows.sort()
        return
    start = 0
    for rank in ranks:
        rest = rows[:, start:]
        if rank == start:  # Finding the least is several times quicker still.
            least = np.fmin.reduce(rest, 1)
            if (least == least).all():
                places = np.arange(len(rest)), (rest == least[:, None]).argmax(1)
                rest[places], rest[:, 0] = rest[:, 0], rest[places]
                start += 1
                continue
        rest.partition(rank - start)
        start = rank + 1


def lower(plan: SelectPlan) -> Commands:
    wide = dtypes.widened(plan.dtype)
    group = min(plan.rows, max(1, CACHED_BYTES // (plan.length * wide.itemsize)))

    def select(out_address: int, address: int, ranks_address: int, scratch: int) -> None:
        out = transient_view(out_address, (plan.rows, plan.ranks), plan.dtype)
        values = transient_view(address, (plan.rows, plan.length), plan.dtype)
        ranks = transient_view(ranks_address, out.shape, dtypes.INT64)
        for first in range(0, plan.rows, group):
            wanted = ranks[first : first + group]
            rows = transient_view(scratch, (len(wanted), plan.length), wide)
            rows[...] = values[first : first + group]
            _place(rows, sorted(set(wanted.ravel().tolist())))
            out[first : first + group] = rows[np.arange(len(rows))[:, None], wanted]

    command = Command(HostFunction(select), ("array",) * 4, (0, 3))
    scratch = Scratch(group * plan.length * wide.itemsize)
    return CommandList((on(command, *slots(3), Slot(-1)),), (scratch,))


def _order(values: np.ndarray, plan: PartitionPlan) -> np.ndarray:
    if not plan.descending:
        return values.argpartition(plan.kth)[:, : plan.kept]
    order = values.argpartition(plan.length - 1 - plan.kth)[:, ::-1][:, : plan.kept]
    if values.dtype.kind == "f" and np.isnan(np.take_along_axis(values, order, 1)).any():
        return (-values).argpartition(plan.kth)[:, : plan.kept]  # NaN must still come last.
    return order


def lower_partition(plan: PartitionPlan) -> Commands:
    result = dtypes.INT64 if plan.locates else plan.dtype
    is_direct = not (plan.locates or plan.descending or dtypes.is_half(plan.dtype))
    group = max(1, CACHED_BYTES // (plan.length * 8))

    def partition(out_address: int, address: int) -> None:
        whole = transient_view(out_address, (plan.rows, plan.kept), result)
        source = transient_view(address, (plan.rows, plan.length), plan.dtype)
        for first in range(0, plan.rows, group):
            out, values = whole[first : first + group], source[first : first + group]
            if is_direct and plan.kept == plan.length:
                out[...] = values
                out.partition(plan.kth)
            else:
                order = _order(_plain(values), plan)
                out[...] = order if plan.locates else np.take_along_axis(values, order, 1)

    return Command(HostFunction(partition), ("array", "array"), (0,))
