"""Arrays of other libraries that can hold ours, as those of Dask and xarray do."""

from typing import Any

# An array with memory to share becomes one of ours. So does one of pandas, which refuses ours.
_CONVERTED = ("__dlpack__", "__cuda_array_interface__", "__pandas_priority__")


def is_wrapper(other: Any) -> bool:
    """Whether an operation should be left to `other`, as NumPy's own operators would leave it.

    Converting it would drop its labels, or compute all of its chunks at once.
    """
    kind = type(other)
    return hasattr(kind, "__array_ufunc__") and not any(hasattr(kind, x) for x in _CONVERTED)
