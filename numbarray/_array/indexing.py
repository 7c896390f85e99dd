"""Reading and assigning through an index."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._dispatch.elementwise import copy_call
from .._dispatch.gather import rows_call
from .._logic import dtypes
from .._logic.dtypes import DType
from .._logic.indexing import select
from .._logic.layout import dense, of_result, reshaped
from .._runtime.device import Device
from . import advanced, convert, elementwise, execute, gathering, ndarray, nonzeros, storage


def get_item(array: ndarray.NDArray, key: Any) -> ndarray.NDArray:
    if isinstance(key, ndarray.NDArray):
        ours, theirs = array._layout, key._layout
        is_plain = ours.size and ours.shape and theirs.shape and theirs.device is ours.device
        if is_plain and theirs.dtype.kind in "iu":
            return gathering.gather_rows(array, key)
        is_mask = theirs.dtype.kind == "b" and theirs.shape == ours.shape
        if is_plain and is_mask and (flat := reshaped(ours, (ours.size,))):
            positions = nonzeros.flatnonzero(key)
            return execute.run(rows_call(flat, positions._layout), (array, positions))
    if advanced.holds_arrays(key):
        return gathering.gather(advanced.selected(array, key))
    layout, offset, is_element = select(array._layout, key)
    view = storage.view(array, layout, offset)
    if not is_element:
        return view
    # NumPy gives a scalar here, which later writes cannot change.
    return execute.run(copy_call(of_result((), layout.dtype, layout.device), layout), (view,))


def set_item(array: ndarray.NDArray, key: Any, value: Any) -> None:
    layout = storage.prepare_write(array)
    if advanced.holds_arrays(key):
        _set_selected(array, key, value)
        return
    layout, offset, _ = select(layout, key)
    target = storage.view(array, layout, offset)
    if type(value) in convert.SCALAR_TYPES:
        execute.fill(target, _as_element(value, layout.dtype))
    else:
        execute.copy_into(target, _fitted(on_device(value, layout.dtype, layout.device), target))


def _set_selected(array: ndarray.NDArray, key: Any, value: Any) -> None:
    values = on_device(value, array.dtype, array.device)
    is_mask = isinstance(key, ndarray.NDArray) and key.dtype == dtypes.BOOL
    if is_mask and not values.ndim and (key.shape, key.device) == (array.shape, array.device):
        # No positions are needed, so the host does not wait for their number.
        elementwise.apply("where", (key, values.astype(array.dtype, copy=False), array), array)
        return
    selection = advanced.selected(array, key)
    gathering.scatter(selection, _fitted(values, selection.origin))


def on_device(value: Any, dtype: DType | None, device: Device) -> ndarray.NDArray:
    """An operand that may come from the host. Only Python's values are converted to `dtype`."""
    if isinstance(value, ndarray.NDArray):
        if value._layout.device is not device and value.device.type != "cpu":
            raise storage.device_mismatch(device, value.device)
        return value if value._layout.device is device else value.to_device(device)
    if dtype is not None and type(value) in convert.SCALAR_TYPES:
        return execute.fill(storage.empty(dense((), dtype, device)), _as_element(value, dtype))
    return convert.asarray(
        value, dtype if isinstance(value, (list, tuple, range)) else None, device
    )


def _fitted(values: ndarray.NDArray, target: ndarray.NDArray) -> ndarray.NDArray:
    """NumPy lets assigned values have more leading axes of length one."""
    extra = values.ndim - target.ndim
    if extra > 0 and values.shape[:extra] == (1,) * extra:
        return values[(0,) * extra + (...,)]
    return values


def _as_element(value: Any, dtype: np.dtype[Any]) -> Any:
    """Convert as NumPy's assignment does: floats truncate, and what does not fit raises."""
    if type(value) in (bool, int):
        return value
    element = np.empty((), dtype)
    with np.errstate(all="ignore"):
        element[()] = value
    return element[()]
