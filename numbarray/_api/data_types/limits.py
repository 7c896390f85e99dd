"""The limits of dtypes."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import ml_dtypes
import numpy as np

from ..._ir import dtypes
from ..._ir.dtypes import DType
from .queries import result_type

__all__ = ["finfo", "iinfo"]


@dataclass(frozen=True)
class FloatInfo:
    """The limits of a floating dtype, as Python numbers."""

    dtype: DType
    bits: int
    eps: float
    epsneg: float
    max: float
    min: float
    resolution: float
    smallest_normal: float
    smallest_subnormal: float
    tiny: float
    iexp: int
    machep: int
    maxexp: int
    minexp: int
    negep: int
    nexp: int
    nmant: int
    precision: int


@dataclass(frozen=True)
class IntegerInfo:
    """The limits of an integer dtype."""

    dtype: DType
    bits: int
    max: int
    min: int


@cache
def _limits(kind: type, dtype: DType) -> Any:
    source = ml_dtypes.finfo(dtype) if kind is FloatInfo else np.iinfo(dtype)
    fields = list(kind.__annotations__.items())[1:]
    return kind(dtype, *(number(getattr(source, name)) for name, number in fields))


def finfo(dtype: Any, /) -> FloatInfo:
    """The limits of a floating dtype or array, or of the parts of a complex one."""
    element = dtypes.component(result_type(dtype))
    if dtypes.kind(element) != "f":
        raise ValueError(f"finfo needs a floating dtype, got {element}")
    return _limits(FloatInfo, element)


def iinfo(dtype: Any, /) -> IntegerInfo:
    """The limits of an integer dtype or array."""
    element = result_type(dtype)
    if element.kind not in "iu":
        raise ValueError(f"iinfo needs an integer dtype, got {element}")
    return _limits(IntegerInfo, element)
