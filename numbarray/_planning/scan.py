"""Planning prefix sums (scans), folds that keep only their last result, and `nonzero`."""

from functools import lru_cache, partial

from .._ir import dtypes
from .._ir.commands import Commands, Slot, on
from .._ir.dtypes import DType
from .._ir.layout import MEMO_SIZE, Layout, broadcast_strides, dense, memory_order
from .._ir.plans import FoldPlan, Loop, NonzeroPlan, ScanPlan, SegmentPlan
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


def _by_lines(whole: Loop, axis: int, leader: int) -> Loop:
    """The loop with `axis` last, and the others in the memory order of the operand `leader`."""
    others = [a for a in range(len(whole.shape)) if a != axis]
    lines = whole.take(others).simplified(slice(leader, leader + 1))
    return Loop(
        (*lines.shape, whole.shape[axis]),
        tuple((*s, t[axis]) for s, t in zip(lines.strides, whole.strides, strict=True)),
    )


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
        loop = _by_lines(Loop(out.shape, (out.strides, source.strides)), axis, leader=1)
        commands = partial(lower, out.device, "scan", ScanPlan(name, (dtype, source.dtype), loop))
    in_step = out.strides == source.strides and dtype.itemsize == source.dtype.itemsize
    return Call(out, commands, [None], [hazard(out, source, in_step)])


@lru_cache(MEMO_SIZE)
def fold_call(name: str, start: Layout, rows: Layout, *flags: Layout) -> Call:
    """Fold along the first axis of `rows`, which is not empty. Only the CPU has this kernel."""
    out = dense(rows.shape[1:], rows.dtype, rows.device)
    ends = (0, *out.strides), (0, *broadcast_strides(start, out.shape))
    whole = Loop(rows.shape, (*ends, rows.strides, *(x.strides for x in flags)))
    plan = FoldPlan(name, rows.dtype, _by_lines(whole, 0, leader=2))
    return Call(out, partial(lower, out.device, "fold", plan), [None] * (2 + len(flags)))


def fold_from_first_call(name: str, source: Layout, axis: int) -> Call:
    """Fold along an axis of at least two values, of which the first is the start."""
    stride = source.strides[axis]
    shape, strides = (x[:axis] + x[axis + 1 :] for x in (source.shape, source.strides))
    rest = source.view((source.shape[axis] - 1, *shape), (stride, *strides))
    call = fold_call(name, source.view(shape, strides), rest)

    def commands() -> Commands:
        return on(call.commands, Slot(0), Slot(1), Slot(1, stride))

    return Call(call.layout, commands, [None])


@lru_cache(MEMO_SIZE)
def segments_call(name: str, source: Layout, axis: int, count: int) -> Call:
    """Inputs: the source, and the `count` starts of a `SegmentPlan`."""
    shape = (*source.shape[:axis], count, *source.shape[axis + 1 :])
    out = dense(shape, source.dtype, source.device)
    if not out.size:
        return Call(out, None, [None, None])
    values = (*source.strides[:axis], 0, *source.strides[axis + 1 :])
    numbers = tuple(int(a == axis) for a in range(len(shape)))
    loop = Loop(shape, (out.strides, values, numbers)).merged()
    line = source.shape[axis], source.strides[axis]
    plan = SegmentPlan(name, source.dtype, loop, count, *line)
    return Call(out, partial(lower, out.device, "fold", plan), [None, None])


@memoized(MEMO_SIZE)
def nonzero_call(device: Device, length: int) -> Call:
    """Inputs: a dense mask, and its number of true values, which is the length of the output.

    The call serves every such number, so it must be given its output.
    """
    commands = partial(lower, device, "nonzero", NonzeroPlan(length))
    return Call(dense((0,), dtypes.INT64, device), commands, [None, as_index])
