"""An array's elements as Python's values."""

import operator
from typing import Any, SupportsIndex

from ..._core import transfer
from ..._core.array import NDArray
from ..._fast import fast
from ..._ir import dtypes
from ..._runtime import dry_runs
from .flat import full_index


def _element(array: NDArray, kind: type | None) -> Any:
    """The only element, as a Python number of this kind or else of its own."""
    if dry_runs.running and (dry_run := dry_runs.current()):
        return dry_run.element(array, kind)
    value = transfer.values_of(array).item()
    return value if kind is None else kind(value)


@fast(operands=("index",))
def item(array: NDArray, /, *index: Any) -> Any:
    """One element as a Python number: the only one, or that at a flat or full index."""
    if not index:
        if array.size != 1:
            raise ValueError(f"only an array of size 1 is one scalar, got shape {array.shape}")
        return _element(array, None)
    key = index[0] if isinstance(index[0], tuple) else index
    if len(key) == 1 and array.ndim != 1:
        key = full_index(array, key[0])
    return item(array[(*key, ...)])


def _check_scalar(array: NDArray) -> None:
    if array._layout.shape:
        raise TypeError(f"only a 0-d array converts to a Python scalar, got shape {array.shape}")


def scalar(array: NDArray, kind: type | None = None) -> Any:
    _check_scalar(array)
    return _element(array, kind)


def truth(array: NDArray) -> bool:
    if array.size != 1:
        raise ValueError(
            f"the truth value of an array of shape {array.shape} is ambiguous: "
            "use a.any() or a.all()"
        )
    return _element(array, bool)


def as_index(array: NDArray) -> int:
    """In a dry run, this is a symbol."""
    if array.dtype.kind not in "iu":
        raise TypeError(f"only an integer array can be an index, got dtype {array.dtype}")
    _check_scalar(array)
    if dry_runs.running and (dry_run := dry_runs.current()):
        return dry_run.index(array)
    return _element(array, None)


def hashed(array: NDArray) -> int:
    """That of the value, for a 0-d array."""
    if array._layout.shape:
        raise TypeError(f"unhashable type: 'NDArray' of shape {array.shape}")
    value = _element(array, None)
    return hash(value) if value == value else object.__hash__(array)  # NaN has no hash of its own.


def of_scalar(name: str) -> property:
    def get(array: NDArray) -> Any:
        if array._layout.shape:
            raise AttributeError(f"only a 0-d array has {name}, got shape {array.shape}")
        value = transfer.values_of(array)[()]
        return getattr(float(value) if array.dtype == dtypes.BFLOAT16 else value, name)

    return property(get, doc=f"For a 0-d array, `{name}` of NumPy's scalar.")


def rounded(array: NDArray, ndigits: SupportsIndex | None = None) -> Any:
    value = scalar(array)
    return round(value) if ndigits is None else array.round(operator.index(ndigits))
