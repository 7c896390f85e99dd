"""Questions about dtypes, and conversions."""

from typing import Any, Literal

from .._array import NDArray
from .._logic import dtypes
from .._logic.dtypes import DType
from .._runtime.device import DeviceLike
from .creation import asarray

__all__ = [
    "astype", "can_cast", "result_type",
]  # fmt: skip


def astype(
    x: Any, dtype: Any, /, *, copy: bool = True, device: DeviceLike | None = None
) -> NDArray:
    """`x` with another dtype, and on `device` if that is given."""
    return asarray(x, dtypes.as_dtype(dtype), device=device, copy=True if copy else None)


def _dtype_of(value: Any) -> DType:
    return dtypes.as_dtype(value if isinstance(value, type) else getattr(value, "dtype", value))


def result_type(*arrays_and_dtypes: Any) -> DType:
    """The dtype that arithmetic on these arrays, dtypes and Python scalars gives."""
    if not arrays_and_dtypes:
        raise ValueError("result_type needs at least one array or dtype")
    weak = (bool, int, float, complex)
    given: list[Any] = [type(x) if type(x) in weak else _dtype_of(x) for x in arrays_and_dtypes]
    return dtypes.promote(*given)


def can_cast(
    from_: Any, to: Any, /, casting: Literal["no", "equiv", "safe", "same_kind", "unsafe"] = "safe"
) -> bool:
    """Whether the rule `casting` allows a cast from an array or dtype to the dtype `to`."""
    return dtypes.can_cast(_dtype_of(from_), dtypes.as_dtype(to), casting)
