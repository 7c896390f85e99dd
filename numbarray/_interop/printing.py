"""Text that looks like NumPy's, fetching only the elements that are shown."""

import numpy as np

from .._core import storage, transfer
from .._core.array import NDArray
from .._ir import dtypes

_IMPLIED = (dtypes.BOOL, dtypes.INT64, dtypes.FLOAT64, dtypes.COMPLEX128)


def _shown(array: NDArray) -> np.ndarray:
    """An array that NumPy abbreviates to the same text as the whole one."""
    if not _is_abbreviated(array) or array.device.type == "cpu":
        return transfer.values_of(array)
    kept = np.get_printoptions()["edgeitems"] + 1  # One more at each end, which NumPy elides.
    axes: list[tuple[int, int]] = []
    for extent, stride in zip(array.shape, array.strides, strict=True):
        if extent > 2 * kept:  # Two axes: which end, and where in it.
            axes += [(2, (extent - kept) * stride), (kept, stride)]
        elif extent > 1:
            axes.append((extent, stride))
    layout = array._layout.view(tuple(n for n, _ in axes), tuple(step for _, step in axes))
    ends = transfer.values_of(storage.view(array, layout))
    return ends.reshape([min(extent, 2 * kept) for extent in array.shape])


def _is_abbreviated(array: NDArray) -> bool:
    return array.size > np.get_printoptions()["threshold"]


def to_str(array: NDArray) -> str:
    if array.ndim == 0:
        return str(transfer.values_of(array)[()])
    return np.array2string(_shown(array), threshold=0 if _is_abbreviated(array) else None)


def to_repr(array: NDArray) -> str:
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
