"""Text that looks like NumPy's, fetching only the elements that are shown."""

from __future__ import annotations

import numpy as np

from .._logic import dtypes
from .._logic.layout import dense
from . import ndarray, storage, transfer

_IMPLIED = (dtypes.BOOL, dtypes.INT64, dtypes.FLOAT64, dtypes.COMPLEX128)


def _shown(array: ndarray.NDArray) -> np.ndarray:
    """An array that NumPy abbreviates to the same text as the whole one."""
    if not _is_abbreviated(array) or array.device.type == "cpu":
        return transfer.to_numpy(array)
    kept = np.get_printoptions()["edgeitems"] + 1  # One more at each end, which NumPy elides.
    for axis in sorted(range(array.ndim), key=lambda axis: -array.shape[axis]):
        if array.shape[axis] > 2 * kept:
            shape = (*array.shape[:axis], 2 * kept, *array.shape[axis + 1 :])
            ends = storage.empty(dense(shape, array.dtype, array.device))
            for end in (slice(kept), slice(-kept, None)):
                key = (slice(None),) * axis + (end,)
                ends[key] = array[key]
            array = ends
    return transfer.to_numpy(array)


def _is_abbreviated(array: ndarray.NDArray) -> bool:
    return array.size > np.get_printoptions()["threshold"]


def to_str(array: ndarray.NDArray) -> str:
    if array.ndim == 0:
        return str(transfer.to_numpy(array)[()])
    return np.array2string(_shown(array), threshold=0 if _is_abbreviated(array) else None)


def to_repr(array: ndarray.NDArray) -> str:
    extras = []
    if _is_abbreviated(array) or (array.size == 0 and array.shape != (0,)):
        extras.append(f"shape={array.shape}")
    if array.dtype not in _IMPLIED or array.size == 0:
        extras.append(f"dtype={array.dtype}")
    if array.device.type != "cpu":
        extras.append(f"device='{array.device}'")
    prefix, suffix = "array(", "," if extras else ")"
    threshold = 0 if _is_abbreviated(array) else None
    body = np.array2string(
        _shown(array), separator=", ", prefix=prefix, suffix=suffix, threshold=threshold
    )
    text, tail = prefix + body + suffix, ", ".join(extras) + ")"
    if not extras:
        return text
    fits = len(text.rpartition("\n")[2]) + 1 + len(tail) <= np.get_printoptions()["linewidth"]
    return text + (" " if fits else "\n" + " " * len(prefix)) + tail
