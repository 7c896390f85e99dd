"""Sorting, by NumPy on our memory, and searching what is sorted."""

import numpy as np

from .._logic import dtypes
from .._logic.plans import SearchPlan, SortPlan
from .._runtime.backend import Launch
from .._runtime.host_memory import numpy_view
from ._kernels.specs import SearchSpec
from ._loader import bound_kernel
from ._walk import WORK_WITHOUT_GIL, launcher

SEARCHES_PER_TASK = 4096


def _restore_order_of_equals(out: np.ndarray, values: np.ndarray) -> None:
    """NumPy's fastest sort is not stable, which shows only among zeros and among NaNs."""
    has_negative_zero = values.view(f"i{values.itemsize}").min() == -(1 << 8 * values.itemsize - 1)
    if has_negative_zero:
        out[out == 0] = values[values == 0]
    if np.isnan(out[:, -1]).any():
        out[np.isnan(out)] = values[np.isnan(values)]


def prepare(plan: SortPlan) -> Launch:
    shape, result = (plan.rows, plan.length), dtypes.INT64 if plan.locates else plan.dtype

    def launch(out_address: int, address: int) -> None:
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

    return launch


def prepare_search(plan: SearchPlan) -> Launch:
    work = 2 * plan.values * plan.length.bit_length()
    table = plan.length, plan.values, SEARCHES_PER_TASK
    run = bound_kernel(SearchSpec(plan.dtype, plan.inclusive), table, work >= WORK_WITHOUT_GIL)
    return launcher(run, -(-plan.values // SEARCHES_PER_TASK), work)
