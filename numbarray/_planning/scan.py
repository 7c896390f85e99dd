"""Planning prefix sums (scans), and `nonzero`."""

from functools import lru_cache, partial

from .._ir import dtypes
from .._ir.dtypes import DType
from .._ir.layout import MEMO_SIZE, Layout, dense, memory_order
from .._ir.plans import Loop, NonzeroPlan, ScanPlan
from .._ir.symbols import as_index, memoized
from .._runtime.device import Device
from .._runtime.launching import lower
from .._scalar.table import OPERATIONS
from .call import Call, check_shape, hazard
from .reduce import result_dtype


def running_dtype(name: str, source: DType, requested: DType | None, out: Layout | None) -> DType:
    if name in ("add", "multiply"):
        return result_dtype("sum", source, requested, out)
    given = requested or source
    *computed, result = OPERATIONS[name].rule([given, given], requested)
    if set(computed) != {result}:
        raise TypeError(f"{name} cannot accumulate {given}: it gives {result}")
    return result


@lru_cache(MEMO_SIZE)
def scan_call(name: str, source: Layout, axis: int, dtype: DType, out: Layout | None) -> Call:
    """If `out` has another dtype than `dtype`, the call's layout is that of a temporary."""
    if out is not None:
        check_shape(out, source.shape)
    if out is None or out.dtype != dtype:
        out = dense(
            source.shape, dtype, source.device, memory_order(source.shape, [source.strides])
        )
    commands = None
    if out.size:
        whole = Loop(out.shape, (out.strides, source.strides))
        lines = whole.take([a for a in range(len(out.shape)) if a != axis]).simplified(slice(1, 2))
        loop = Loop(
            (*lines.shape, out.shape[axis]),
            tuple((*s, t[axis]) for s, t in zip(lines.strides, whole.strides, strict=True)),
        )
        commands = partial(lower, out.device, "scan", ScanPlan(name, (dtype, source.dtype), loop))
    in_step = out.strides == source.strides and dtype.itemsize == source.dtype.itemsize
    return Call(out, commands, [None], [hazard(out, source, in_step)])


@memoized(MEMO_SIZE)
def nonzero_call(device: Device, length: int) -> Call:
    """Inputs: a dense mask, and its number of true values, which is the length of the output.

    The call serves every such number, so it must be given its output.
    """
    commands = partial(lower, device, "nonzero", NonzeroPlan(length))
    return Call(dense((0,), dtypes.INT64, device), commands, [None, as_index])
