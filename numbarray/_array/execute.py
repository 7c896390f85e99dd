"""Running a planned call: allocate or guard the result, then launch."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

from .._dispatch.call import Call, is_hazardous
from .._dispatch.elementwise import copy_call, ramp_call
from .._logic.dtypes import DType
from .._logic.layout import MEMO_SIZE, Layout, dense, named_order
from .._runtime.device import Device
from .._runtime.kernel_cache import counters
from . import ndarray, recording, storage
from .tape import tapes


def run(call: Call, inputs: Sequence[Any], out: ndarray.NDArray | None = None) -> ndarray.NDArray:
    """Launch into `out`, which `overlaps` has cleared, or else into a new array."""
    if tapes:
        if out is not None and recording.capture_write(call, inputs, out):
            return out
        if out is None and (result := recording.record(call, inputs)) is not None:
            return result
    return _launch(call, inputs, out)


def _launch(call: Call, inputs: Sequence[Any], out: ndarray.NDArray | None) -> ndarray.NDArray:
    arguments = []
    for number, pack in enumerate(call.packers):
        arguments.append(inputs[number]._address if pack is None else pack(inputs[number]))
    if out is None:
        buffer = call.take()
        out = storage.over(buffer, buffer.address, call.layout, True)
    call.launch(out._address, *arguments)
    count_launch()
    return out


def count_launch() -> None:
    counters.launched += 1
    if tapes:
        recording.note_launch()


def ask(call: Call, array: ndarray.NDArray) -> Callable[[], int]:
    """Launch a reduction to one integer that is not negative. Return a function that gives it."""
    device, address = call.layout.device, array._address
    fetch = device._backend.ask(device, call.layout.nbytes, lambda out: call.launch(out, address))
    count_launch()
    return fetch


def overlaps(call: Call, inputs: Sequence[Any], out: ndarray.NDArray) -> bool:
    """Whether writing `out` could change an input before it is read."""
    for number, hazard in enumerate(call.hazards):
        if hazard and is_hazardous(hazard, inputs[number]._address - out._address):
            return True
    return False


def copied(array: ndarray.NDArray, dtype: DType | None = None, order: str = "K") -> ndarray.NDArray:
    source = array._layout
    return run(copy_call(_dense_like(source, dtype or source.dtype, order), source), (array,))


def snapshot(array: ndarray.NDArray, dtype: DType | None = None) -> ndarray.NDArray:
    """A copy that is never put off, of memory that another library may write at any time."""
    source = array._layout
    return _launch(
        copy_call(_dense_like(source, dtype or source.dtype, "K"), source), (array,), None
    )


@lru_cache(MEMO_SIZE)
def _dense_like(layout: Layout, dtype: DType, order: str) -> Layout:
    return dense(layout.shape, dtype, layout.device, named_order(order, layout))


def fill(out: ndarray.NDArray, value: Any) -> ndarray.NDArray:
    return run(copy_call(out._layout, None), (value,), out)


def ramp(count: int, dtype: DType, device: Device) -> ndarray.NDArray:
    """The vector of 0, 1, 2 and so on."""
    return run(ramp_call(dense((count,), dtype, device)), (0,))


def copy_into(out: ndarray.NDArray, source: ndarray.NDArray) -> ndarray.NDArray:
    """Broadcast and cast `source` into `out`, which is on the same device."""
    call = copy_call(out._layout, source._layout)
    if tapes and recording.capture_write(call, (source,), out):
        return out
    if out._address == source._address and out._layout is source._layout:
        return out  # As after `x[key] += y`.
    if overlaps(call, (source,), out):
        source = copied(source)
        call = copy_call(out._layout, source._layout)
    return run(call, (source,), out)


def run_into(
    plan: Callable[[Layout | None], Call], inputs: Sequence[Any], out: ndarray.NDArray | None
) -> ndarray.NDArray:
    """Run what `plan` gives for the layout of `out`, as if the inputs had been copied first."""
    if out is None:
        return run(plan(None), inputs)
    layout = storage.prepare_write(out)
    call = plan(layout)
    if call.layout.dtype != layout.dtype:
        return copy_into(out, run(call, inputs))
    if tapes and recording.capture_write(call, inputs, out):
        return out
    if overlaps(call, inputs, out):
        return copy_into(out, run(plan(_dense_like(layout, layout.dtype, "K")), inputs))
    return run(call, inputs, out)
