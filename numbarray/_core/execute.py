"""Running a planned call: record it, or allocate or guard its outputs and launch it."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from threading import get_ident
from typing import Any

from .._ir.dtypes import UINT8, DType
from .._ir.layout import MEMO_SIZE, Layout, are_equal, dense, named_order
from .._planning.call import Call, interleave, is_hazardous
from .._planning.elementwise import copy_call, iota_call
from .._runtime import dry_runs, launching
from .._runtime.device import Device
from .._runtime.kernel_cache import counters
from . import capture, recording, storage
from .array import NDArray
from .trace import traces

MOST_PRIVATE_BYTES = 64 << 10


def run(call: Call, inputs: Sequence[Any], out: Any = None) -> Any:
    """Run a call into new arrays, or into `out`, which `overlaps` has cleared. Return those.

    Every operation comes here, so this is where a trace records it. With several outputs, `out`
    and the result are tuples.
    """
    if traces:
        if out is None:
            if recording.volatile and call.formula and recording.is_on():
                inputs = [_private(x) if recording.is_volatile(x) else x for x in inputs]
            if (result := recording.record(call, inputs)) is not None:
                return result
        elif any(recording.capture_write(call, inputs, x) for x in _as_tuple(out)):
            return out
    if call.has_scalars:
        inputs = [
            x if pack is None else pack(x) for pack, x in zip(call.packers, inputs, strict=False)
        ]
    if len(call.layouts) > 1:
        out = out or tuple(map(storage.empty, call.layouts))
        launch(call, *out, *inputs)
    else:
        out = storage.empty(call.layout) if out is None else out
        launch(call, out, *inputs)
    return out


def _private(array: NDArray) -> NDArray:
    """A copy of another library's array, if that is cheaper than ending the fused kernel here."""
    buffer = array._buffer
    if buffer.nbytes > MOST_PRIVATE_BYTES:
        return array
    own = storage.empty(dense((buffer.nbytes,), UINT8, array._layout.device))
    launch(copy_call(own._layout, own._layout), own, buffer)
    address = own._address + array._address - buffer._address
    return storage.over(own._buffer, address, array._layout, writeable=False)


def _as_tuple(out: Any) -> tuple[NDArray, ...]:
    return out if type(out) is tuple else (out,)


def launch(call: Call, *operands: Any) -> None:
    """As `run`, for packed scalars and for outputs that no trace can be waiting to read."""
    if dry_runs.running and (dry_run := dry_runs.current()):
        dry_run.launch(call, operands)
        return
    if traces:
        capture.launch(call, operands)
        recording.note_launches(call.launches)
        return
    call.launch(*operands)
    counters.launched += call.launches


def read_back(call: Call, array: NDArray) -> Callable[[], int]:
    """Launch a reduction to one integer that is not negative. Return a function that gives it."""
    if dry_runs.running and (dry_run := dry_runs.current()):
        return dry_run.read_back(call, array)
    layout = call.layout
    storage.inspect(array, capture.SHAPE)
    fetch = capture.run_suspended(
        launching.read_back, layout.device, layout.nbytes, lambda x: launch(call, x, array)
    )
    if dry_runs.readback_logs and (log := dry_runs.readback_logs.get(get_ident())) is not None:
        log.append(value := fetch())
        return lambda: value
    return fetch


def overlaps(call: Call, inputs: Sequence[Any], out: NDArray) -> bool:
    """Whether writing `out` could change an input before it is read."""
    for number, hazard in enumerate(call.hazards):
        distance = hazard and inputs[number]._address - out._address
        if hazard and is_hazardous(hazard, distance):
            # Only a trace has the time for the closer look, which may save it a copy.
            is_apart = recording.is_on() and interleave(
                out._layout, inputs[number]._layout, distance
            )
            if not is_apart:
                return True
    return False


def copied(array: NDArray, dtype: DType | None = None, order: str = "K") -> NDArray:
    source = array._layout
    return run(copy_call(dense_like(source, dtype or source.dtype, order), source), (array,))


def snapshot(array: NDArray, dtype: DType | None = None) -> NDArray:
    """A copy that is never put off, of memory that another library may write at any time."""
    source = array._layout
    result = storage.empty(dense_like(source, dtype or source.dtype, "K"))
    launch(copy_call(result._layout, source), result, array)
    return result


@lru_cache(MEMO_SIZE)
def dense_like(layout: Layout, dtype: DType, order: str) -> Layout:
    return dense(layout.shape, dtype, layout.device, named_order(order, layout))


def fill(out: NDArray, value: Any) -> NDArray:
    return run(copy_call(out._layout, None), (value,), out)


def iota(count: int, dtype: DType, device: Device) -> NDArray:
    """The vector of 0, 1, 2 and so on."""
    return run(iota_call(dense((count,), dtype, device)), (0,))


def copy_into(out: NDArray, source: NDArray) -> NDArray:
    """Broadcast and cast `source` into `out`, which is on the same device."""
    call = copy_call(out._layout, source._layout)
    have_memory = type(out) is type(source) is NDArray
    if have_memory and out._address == source._address and are_equal(out._layout, source._layout):
        return out  # As after `x[key] += y`.
    if traces and recording.capture_write(call, (source,), out):
        return out
    if overlaps(call, (source,), out):
        source = copied(source)
        call = copy_call(out._layout, source._layout)
    return run(call, (source,), out)


def run_into(
    plan: Callable[[Layout | None], Call], inputs: Sequence[Any], out: NDArray | None
) -> NDArray:
    """Run what `plan` gives for the layout of `out`, as if the inputs had been copied first."""
    if out is None:
        return run(plan(None), inputs)
    layout = storage.prepare_write(out)
    call = plan(layout)
    if call.layout.dtype != layout.dtype:
        return copy_into(out, run(call, inputs))
    if traces and recording.capture_write(call, inputs, out):
        return out
    if overlaps(call, inputs, out):
        return copy_into(out, run(plan(dense_like(layout, layout.dtype, "K")), inputs))
    return run(call, inputs, out)
