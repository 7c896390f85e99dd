"""Gathers and scatters: checking index arrays, and moving the elements that they select."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .._core import capture, convert, execute, storage, views
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.layout import broadcast_strides
from .._ir.shapes import Shape, broadcast_shapes
from .._planning.gather import (
    Slots,
    gather_call,
    reach_call,
    scatter_call,
    slot_sum_call,
    take_call,
)
from .._runtime.device import Device, as_device
from . import elementwise


def as_index_array(item: Any, device: Device) -> NDArray:
    """Integers or booleans, on `device` or the host. Those on the host are checked there."""
    if not isinstance(item, NDArray):
        is_literal = isinstance(item, (list, tuple, range, int))
        is_foreign = hasattr(item, "__cuda_array_interface__")
        try:
            item = convert.asarray(item, None, None if is_foreign else as_device("cpu"))
        except TypeError as error:
            raise IndexError(
                f"arrays used as indices must be integer or boolean: {error}"
            ) from None
        if is_literal and not item.size:
            item = item.astype(dtypes.INT64)
    if item.dtype.kind not in "biu":
        raise IndexError(f"arrays used as indices must be integer or boolean, got {item.dtype}")
    if item.device is not device and item.device.type != "cpu":
        raise storage.device_mismatch(device, item.device)
    return item


def check_mode(mode: str) -> None:
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"mode must be 'raise', 'wrap' or 'clip', got {mode!r}")


def start_check(indices: NDArray, axis: int, extent: int) -> Callable[[], None]:
    """Return a function that raises if an index is out of range.

    Work that is enqueued before calling it keeps a GPU busy while the host waits for the answer.
    """
    if not indices.size:
        return lambda: None
    if 0 in indices._layout.strides:  # Broadcast indices may be far more than memory holds.
        indices = indices[tuple(slice(None if stride else 1) for stride in indices.strides)]
    call = reach_call(indices._layout)
    if extent and capture.captures:
        message = f"an index is out of bounds for axis {axis} with size {extent}"
        if capture.defer_check(call, indices, extent, IndexError, message):
            return lambda: None
    fetch = execute.read_back(call, indices)

    def finish() -> None:
        if fetch() >= extent:
            highest = int(indices.max())
            culprit = highest if highest >= extent else int(indices.min())
            raise IndexError(f"index {culprit} is out of bounds for axis {axis} with size {extent}")

    return finish


def safe_to_scatter(indices: NDArray, extent: int) -> NDArray:
    """Under `jit`, indices are checked after the scatter, which must not leave its array."""
    if not (capture.is_on() and indices.size):
        return indices
    return elementwise.apply("clip", (indices.astype(dtypes.INT64), -extent, extent - 1))


class Pick(NamedTuple):
    """Integer indices along one axis. They may be on the host."""

    indices: NDArray
    axis: int
    # The axis as the user counts it, for errors; None if the indices are known to be in range.
    named_axis: int | None


class Selection(NamedTuple):
    """`origin` is a view with the selection's shape, of the elements that indices of 0 select."""

    origin: NDArray
    picks: Sequence[Pick]
    axes: Sequence[tuple[int, int]]  # The extent and stride of each pick's axis.
    trailing: int  # How many of the selection's axes come after those of the indices.
    source: NDArray
    is_distinct: bool = False  # Whether it is known that no element is selected twice.


def across(
    array: NDArray, picks: Sequence[Pick], place: int, is_distinct: bool = False
) -> Selection:
    """The indices' axes replace the picked ones, and go after `place` of the others."""
    try:
        middle = broadcast_shapes(*(pick.indices.shape for pick in picks))
    except ValueError:
        shapes = " ".join(str(pick.indices.shape) for pick in picks)
        raise IndexError(
            f"shape mismatch: indexing arrays could not be broadcast together with shapes {shapes}"
        ) from None
    axes, picked = list(zip(array.shape, array.strides, strict=True)), [pick.axis for pick in picks]
    kept = [pair for axis, pair in enumerate(axes) if axis not in picked]
    selected = [*kept[:place], *((extent, 0) for extent in middle), *kept[place:]]
    layout = array._layout.view(tuple(n for n, _ in selected), tuple(s for _, s in selected))
    if not math.prod(middle):  # Then, as in NumPy, no index is looked at.
        picks = [pick._replace(named_axis=None) for pick in picks]
    origin = storage.view(array, layout)
    return Selection(
        origin, picks, [axes[a] for a in picked], len(kept) - place, array, is_distinct
    )


def along(array: NDArray, indices: NDArray, axis: int) -> Selection:
    """The indices have all of the array's axes, and pick along one of them."""
    others = list(array.shape)
    others[axis] = 1
    try:
        shape = broadcast_shapes(tuple(others), indices.shape)
    except ValueError:
        raise IndexError(
            f"shape mismatch: indices of shape {indices.shape} do not fit an array of shape "
            f"{array.shape} along axis {axis}"
        ) from None
    strides = broadcast_strides(array._layout.view(tuple(others), array.strides), shape)
    origin = storage.view(array, array._layout.view(shape, strides))
    pair = array.shape[axis], array.strides[axis]
    return Selection(origin, [Pick(indices, axis, axis)], [pair], 0, array)


def _start_checks(selection: Selection) -> list[Callable[[], None]]:
    return [
        start_check(pick.indices, pick.named_axis, extent)
        for pick, (extent, _) in zip(selection.picks, selection.axes, strict=True)
        if pick.named_axis is not None
    ]


def _slots(selection: Selection) -> tuple[Slots, NDArray, NDArray]:
    """Make the picks one. Return its description, the view of slot 0, and its indices."""
    origin, device = selection.origin, selection.origin.device
    indices, *more = arrays = [pick.indices.to_device(device) for pick in selection.picks]
    extent, step = selection.axes[0]
    if more:
        # Slots then count a common unit of the strides, from the lowest address.
        step = math.gcd(*(stride for _, stride in selection.axes)) or origin.itemsize
        reaches = [(n - 1) * stride // step for n, stride in selection.axes]
        extent, lowest = sum(map(abs, reaches)) + 1, sum(min(reach, 0) for reach in reaches)
        origin = storage.view(origin, origin._layout, lowest * step)
        total: NDArray | int = -lowest
        for array, (n, stride) in zip(arrays, selection.axes, strict=True):
            earlier = total._layout if isinstance(total, NDArray) else None
            call = slot_sum_call(earlier, array._layout, earlier.shape if earlier else ())
            total = indices = execute.run(call, (total, array, 0, n, stride // step))
    shape: Shape = origin.shape
    ones = (1,) * selection.trailing
    padded = indices._layout.view(indices.shape + ones, indices.strides + ones)
    broadcast = padded.view(shape, broadcast_strides(padded, shape))
    return Slots(origin._layout, broadcast, extent, step), origin, indices


def gather(selection: Selection) -> NDArray:
    checks = _start_checks(selection)
    if not all(extent for extent, _ in selection.axes):  # There is no slot to fall back on.
        for finish in checks:
            finish()
    slots, origin, indices = _slots(selection)
    result = execute.run(gather_call(slots), (origin, indices))
    for finish in checks:
        finish()
    return result


def gather_along_axis(array: NDArray, indices: NDArray, axis: int) -> NDArray:
    """A short cut for the commonest case: an array with elements, and integers on its device."""
    call = take_call(array._layout, indices._layout, axis)
    finish = start_check(indices, axis, array._layout.shape[axis])
    result = execute.run(call, (array, indices))
    finish()
    return result


def scatter(selection: Selection, values: NDArray, operation: str | None = None) -> None:
    """`values` is on the selection's device. Nothing is written unless all can be."""
    target = selection.source
    storage.prepare_write(target)
    checks = _start_checks(selection)
    if values.dtype != target.dtype or views.may_overlap(values, target):
        values = execute.copied(values, target.dtype)
    picks = [
        pick._replace(indices=execute.copied(pick.indices))
        if views.may_overlap(pick.indices, target)
        else pick
        for pick in selection.picks
    ]
    picks = [
        pick._replace(indices=safe_to_scatter(pick.indices, extent)) if checks else pick
        for pick, (extent, _) in zip(picks, selection.axes, strict=True)
    ]
    slots, origin, indices = _slots(selection._replace(picks=picks))
    call = scatter_call(slots, values._layout, operation, selection.is_distinct)
    for finish in checks:
        finish()
    execute.run(call, (values, indices), origin)
