"""Planning sorts and searches, whose operands are compact."""

from functools import lru_cache

from .._logic import dtypes
from .._logic.layout import MEMO_SIZE, Layout, dense
from .._logic.plans import SearchPlan, SortPlan
from .call import Call, do_nothing
from .reduce import fill_launch


@lru_cache(MEMO_SIZE)
def sort_call(source: Layout, locates: bool) -> Call:
    device, length = source.device, source.shape[-1]
    out = dense(source.shape, dtypes.INT64 if locates else source.dtype, device)
    if not out.size:
        return Call(out, do_nothing, [None])
    plan = SortPlan(source.dtype, source.size // length, length, locates)
    return Call(out, device._backend.sort(device, plan), [None])


@lru_cache(MEMO_SIZE)
def search_call(items: Layout, values: Layout, inclusive: bool) -> Call:
    out, device = dense(values.shape, dtypes.INT64, items.device), items.device
    if not (items.size and values.size):
        return Call(out, fill_launch(out, 0), [None, None])
    plan = SearchPlan(items.dtype, items.size, values.size, inclusive)
    return Call(out, device._backend.search(device, plan), [None, None])
