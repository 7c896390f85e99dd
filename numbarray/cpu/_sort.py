"""Sorting, by NumPy on our memory, and searching what is sorted."""

import numpy as np

from .._ir import dtypes
from .._ir.commands import Command, Commands, HostFunction
from .._ir.plans import SearchPlan, SortPlan
from .._runtime.host_memory import numpy_view
from . import _random_order
from ._kernels.specs import SearchSpec
from ._tasks import tasks_for

SEARCHES_PER_TASK = 4096


def _restore_order_of_equals(out: np.ndarray, values: np.ndarray) -> None:
    """NumPy's fastest sort is not stable, which shows only among zeros and among NaNs."""
    has_negative_zero = values.view(f"i{values.itemsize}").min() == -(1 << 8 * values.itemsize - 1)
    if has_negative_zero:
        out[out == 0] = values[values == 0]
    if np.isnan(out[:, -1]).any():
        out[np.isnan(out)] = values[np.isnan(values)]


def lower(plan: SortPlan, is_random: bool = False) -> Commands:
    if is_random:
        return _random_order.lower(plan)
    shape, result = (plan.rows, plan.length), dtypes.INT64 if plan.locates else plan.dtype

    def sort(out_address: int, address: int) -> None:
        out = numpy_view(out_address, shape, None, result, None)
        values = numpy_view(address, shape, None, plan.dtype, None)
        if plan.dtype == dtypes.BFLOAT16:  # Its own comparison gives NaN no place.
            order = values.astype(np.float32).argsort(kind="stable")
            out[...] = order if plan.locates else np.take_along_axis(values, order, 1)
        elif plan.locates:
            out[...] = values.argsort(kind="stable")
        else:
            if plan.dtype == dtypes.FLOAT16:  # With AVX-512, NumPy misplaces some negative ones.
                out[...] = np.sort(values.astype(np.float32))
            else:
                out[...] = values
                out.sort()
            if plan.dtype.kind == "f":
                _restore_order_of_equals(out, values)

    return Command(HostFunction(sort), ("array", "array"), (0,))


def lower_search(plan: SearchPlan) -> Commands:
    work = 2 * plan.values * plan.length.bit_length()
    table = plan.length, plan.values, SEARCHES_PER_TASK
    grid = tasks_for(-(-plan.values // SEARCHES_PER_TASK), work)
    return Command(SearchSpec(plan.dtype, plan.inclusive), ("array",) * 3, (0,), grid, table)
