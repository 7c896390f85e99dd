"""Questions about dtypes, and conversions."""

from typing import Any

import numpy as np

from ..._core.array import NDArray
from ..._ir import dtypes
from ..._ir.dtypes import DType
from ..._ir.layout import ScalarLayout
from ..._ir.symbols import type_of
from ..._planning.elementwise import Casting
from ..._runtime.device import DeviceLike
from ..creation.basic import asarray

__all__ = [
    "astype", "can_cast", "iscomplexobj", "isdtype", "isrealobj", "isscalar", "issubdtype",
    "promote_types", "result_type",
]  # fmt: skip

_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}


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
    given: list[Any] = [
        type_of(x) if type_of(x) in weak else _dtype_of(x) for x in arrays_and_dtypes
    ]
    return dtypes.promote(*given)


def can_cast(from_: Any, to: Any, /, casting: Casting = "safe") -> bool:
    """Whether the rule `casting` allows a cast from an array or dtype to the dtype `to`."""
    return dtypes.can_cast(_dtype_of(from_), dtypes.as_dtype(to), casting)


def promote_types(type1: Any, type2: Any, /) -> DType:
    """The smallest dtype that holds the values of both."""
    return dtypes.promote(dtypes.as_dtype(type1), dtypes.as_dtype(type2))


def _strict_dtype(value: Any) -> DType:
    if not (isinstance(value, np.dtype) or (isinstance(value, type) and hasattr(value, "dtype"))):
        raise TypeError(f"expected a dtype, got {value!r}")
    return dtypes.as_dtype(value)


def isdtype(dtype: Any, kind: Any) -> bool:
    """Whether `dtype` is of a kind: a dtype, a name such as "integral", or a tuple of those."""
    element = _strict_dtype(dtype)

    def matches(wanted: Any) -> bool:
        if not isinstance(wanted, str):
            return element == _strict_dtype(wanted)
        if wanted not in _KINDS:
            raise ValueError(f"unknown kind {wanted!r}: the kinds are {', '.join(_KINDS)}")
        return dtypes.kind(element) in _KINDS[wanted]

    return True in map(matches, kind if isinstance(kind, tuple) else (kind,))


def issubdtype(arg1: Any, arg2: Any) -> bool:
    """Whether a dtype is `arg2` or below it among NumPy's types. bfloat16 is `floating`."""
    if arg2 in (np.floating, np.inexact, np.number) and np.issubdtype(arg1, dtypes.BFLOAT16):
        return True
    return np.issubdtype(arg1, arg2)


def isscalar(element: Any) -> bool:
    """Whether it is a scalar, or a 0-d result that would be one in NumPy."""
    is_ours = isinstance(element, NDArray)
    return type(element._layout) is ScalarLayout if is_ours else np.isscalar(element)


def iscomplexobj(x: Any) -> bool:
    """Whether the dtype is complex, whatever the values."""
    return (x if isinstance(getattr(x, "dtype", None), np.dtype) else asarray(x)).dtype.kind == "c"


def isrealobj(x: Any) -> bool:
    """Whether the dtype is not complex."""
    return not iscomplexobj(x)
