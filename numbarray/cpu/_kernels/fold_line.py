"""Taking a run of evenly spaced values into a running result, as quickly as the order allows."""

from typing import Any

import numpy as np

from ..._codegen.reducers import reducer
from ..._codegen.source import binary_function
from ..._codegen.target import Function
from ..._ir.dtypes import FLOAT32, FLOAT64, DType
from .any_order import extreme_of_numbers, fold_in_any_order
from .memory import loader
from .running_steps import serial_name
from .specs import InnerStride
from .target import TARGET, inlined

# So many terms are summed plainly between compensations. Vectors split a dense leaf further.
LEAF, DENSE_LEAF = 16, 128
_EXTREMES = {"maximum": "max", "minimum": "min"}


def _in_order(combine: Function, value_at: Function) -> Function:
    @inlined
    def fold(running: Any, values: int, stride: int, start: int, stop: int) -> Any:
        for i in range(start, stop):
            running = combine(running, value_at(values, stride, i))
        return running

    return fold


def _ignoring_nan(name: str, combine: Function, value_at: Function, dtype: DType) -> Function:
    """A NaN counts as the worst finite number. If that wins, the line is read again in order.

    LLVM would simplify a step that takes an infinity, and then no longer vectorize the loop.
    """
    loser = np.finfo(dtype).min if name == "fmax" else np.finfo(dtype).max
    beats = inlined(lambda x: x > loser) if name == "fmax" else inlined(lambda x: x < loser)

    @inlined
    def number_at(values: int, stride: int, i: int) -> Any:
        value = value_at(values, stride, i)
        return value if beats(value) else loser

    quickly = _in_order(extreme_of_numbers(name[1:]), number_at)
    exactly = _in_order(combine, value_at)

    @inlined
    def fold(running: Any, values: int, stride: int, start: int, stop: int) -> Any:
        extreme = quickly(loser, values, stride, start, stop)
        if beats(extreme):
            return combine(running, extreme)
        return exactly(running, values, stride, start, stop)

    return fold


def _compensated(value_at: Function, dtype: DType, leaf: int) -> Function:
    plainly = _in_order(fold_in_any_order("sum", dtype), value_at)
    accumulate, zero = reducer(TARGET, "sum", dtype, False).accumulate, dtype.type(0)
    nothing = -zero  # Adding it changes no value, not even -0.0.

    @inlined
    def fold(running: Any, values: int, stride: int, start: int, stop: int) -> Any:
        if stop - start <= leaf:
            return running + plainly(nothing, values, stride, start, stop)
        state = running, zero
        while start < stop:
            end = min(start + leaf, stop)
            state, start = accumulate(state, plainly(nothing, values, stride, start, end), 0), end
        return state[0]

    return fold


def line_folder(name: str, dtype: DType, step: InnerStride) -> Function:
    """Return `fold(running, values, stride, start, stop)`. A `step` stands for the stride."""
    load, is_dense = loader(dtype), step == dtype.itemsize
    if step is None:
        value_at = inlined(lambda values, stride, i: load(values, i * stride))
    else:
        value_at = inlined(lambda values, stride, i: load(values, i * step))
    if name == "add" and dtype.kind in "fc":
        return _compensated(value_at, dtype, DENSE_LEAF if is_dense and dtype.kind == "f" else LEAF)
    if name in _EXTREMES and dtype.kind == "f":
        return _in_order(fold_in_any_order(_EXTREMES[name], dtype), value_at)
    combine = binary_function(TARGET, serial_name(name, dtype), dtype)
    if name in ("fmax", "fmin") and dtype in (FLOAT32, FLOAT64):
        return _ignoring_nan(name, combine, value_at, dtype)
    return _in_order(combine, value_at)  # LLVM vectorizes this where the order cannot matter.
