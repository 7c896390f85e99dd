"""Planning sorts, selections and searches, whose operands are compact."""

from functools import lru_cache, partial

from .._ir import dtypes
from .._ir.layout import MEMO_SIZE, Layout, dense, of_result
from .._ir.plans import PartitionPlan, SearchPlan, SelectPlan, SortPlan
from .._runtime.launching import lower
from .call import Call
from .reduce import fill_commands


@lru_cache(MEMO_SIZE)
def sort_call(source: Layout, is_argsort: bool) -> Call:
    device, length = source.device, source.shape[-1]
    out = dense(source.shape, dtypes.INT64 if is_argsort else source.dtype, device)
    if not out.size:
        return Call(out, None, [None])
    plan = SortPlan(source.dtype, source.size // length, length, is_argsort)
    return Call(out, partial(lower, device, "sort", plan), [None])


@lru_cache(MEMO_SIZE)
def random_order_call(words: Layout) -> Call:
    """The argsort of a vector of uniformly random uint64, which the CPU has a quicker way to."""
    if words.device.type != "cpu" or not words.size:
        return sort_call(words, is_argsort=True)
    plan = SortPlan(words.dtype, 1, words.size, True)
    commands = partial(lower, words.device, "sort", plan, is_random=True)
    return Call(dense(words.shape, dtypes.INT64, words.device), commands, [None])


@lru_cache(MEMO_SIZE)
def search_call(items: Layout, values: Layout, inclusive: bool) -> Call:
    out, device = of_result(values.shape, dtypes.INT64, items.device), items.device
    if not (items.size and values.size):
        return Call(out, partial(fill_commands, out, 0), [None, None])
    plan = SearchPlan(items.dtype, items.size, values.size, inclusive)
    return Call(out, partial(lower, device, "search", plan), [None, None])


@lru_cache(MEMO_SIZE)
def select_call(source: Layout, ranks: int) -> Call:
    device, (*others, length) = source.device, source.shape
    plan = SelectPlan(source.dtype, source.size // length, length, ranks)
    out = dense((*others, ranks), source.dtype, device)
    return Call(out, partial(lower, device, "select", plan), [None, None])


@lru_cache(MEMO_SIZE)
def partition_call(source: Layout, kth: int, kept: int, locates: bool, descending: bool) -> Call:
    device, (*others, length) = source.device, source.shape
    rows = source.size // length
    plan = PartitionPlan(source.dtype, rows, length, kth, kept, locates, descending)
    out = dense((*others, kept), dtypes.INT64 if locates else source.dtype, device)
    return Call(out, partial(lower, device, "partition", plan), [None])
