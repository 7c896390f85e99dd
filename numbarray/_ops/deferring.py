"""When an operation is left to its other operand."""

from typing import Any

import numpy as np

from .._core.array import NDArray
from .._ir.variables import Variable

# An array with memory to share becomes one of ours. So does one of pandas, which refuses ours.
_CONVERTED = ("__dlpack__", "__cuda_array_interface__", "__pandas_priority__")


def is_left_to(other: Any) -> bool:
    """Whether `other` should do the work of a ufunc, or of an operator that is not in place."""
    return not isinstance(other, NDArray) and (defers_to(other) or _is_wrapper(other))


def defers_to(other: Any) -> bool:
    """Whether even an in-place operator should leave the work to its other operand."""
    if isinstance(other, (NDArray, np.ndarray, np.generic, int, float, complex)):
        return False
    if isinstance(other, (list, tuple, range)):
        return False
    if getattr(other, "__array_ufunc__", True) is None:
        return True
    return not any(
        hasattr(other, name) for name in ("__array__", "__dlpack__", "__cuda_array_interface__")
    )


def _is_wrapper(other: Any) -> bool:
    """Whether `other` is an array that can hold ours, as those of Dask and xarray can.

    Converting it would drop its labels, or compute all of its chunks at once.
    """
    kind = type(other)
    return (
        kind is not Variable
        and hasattr(kind, "__array_ufunc__")
        and not any(hasattr(kind, x) for x in _CONVERTED)
    )
