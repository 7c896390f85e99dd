"""Reading and assigning through an index."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._logic.indexing import select
from . import convert, execute, ndarray, storage


def get_item(array: ndarray.NDArray, key: Any) -> ndarray.NDArray:
    layout, offset, is_element = select(array._layout, key)
    view = storage.view(array, layout, offset)
    # NumPy gives a scalar here, which later writes cannot change.
    return execute.copied(view) if is_element else view


def set_item(array: ndarray.NDArray, key: Any, value: Any) -> None:
    layout, offset, _ = select(storage.prepare_write(array), key)
    target = storage.view(array, layout, offset)
    if type(value) in convert.SCALAR_TYPES:
        execute.fill(target, _as_element(value, layout.dtype))
        return
    if not isinstance(value, ndarray.NDArray):
        is_literal = isinstance(value, (list, tuple, range))
        value = convert.asarray(value, layout.dtype if is_literal else None, layout.device)
    elif value._layout.device is not layout.device:
        if value.device.type != "cpu":
            raise storage.device_mismatch(layout.device, value.device)
        value = value.to_device(layout.device)
    extra = value.ndim - len(layout.shape)
    if extra > 0 and value.shape[:extra] == (1,) * extra:
        value = value[(0,) * extra + (...,)]
    execute.copy_into(target, value)


def _as_element(value: Any, dtype: np.dtype[Any]) -> Any:
    """Convert as NumPy's assignment does: floats truncate, and what does not fit raises."""
    if type(value) in (bool, int):
        return value
    element = np.empty((), dtype)
    with np.errstate(all="ignore"):
        element[()] = value
    return element[()]
