"""The supported dtypes, and NumPy's promotion rules extended to bfloat16."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, Literal, TypeAlias

import ml_dtypes
import numpy as np

from .errors import UnsupportedError

DType: TypeAlias = np.dtype[Any]
# A dtype, or one of the types int, float and complex, which stand for weak Python scalars.
Promotable: TypeAlias = DType | type

BOOL: DType = np.dtype(np.bool_)
INT8: DType = np.dtype(np.int8)
INT16: DType = np.dtype(np.int16)
INT32: DType = np.dtype(np.int32)
INT64: DType = np.dtype(np.int64)
UINT8: DType = np.dtype(np.uint8)
UINT16: DType = np.dtype(np.uint16)
UINT32: DType = np.dtype(np.uint32)
UINT64: DType = np.dtype(np.uint64)
FLOAT16: DType = np.dtype(np.float16)
BFLOAT16: DType = np.dtype(ml_dtypes.bfloat16)
FLOAT32: DType = np.dtype(np.float32)
FLOAT64: DType = np.dtype(np.float64)
COMPLEX64: DType = np.dtype(np.complex64)
COMPLEX128: DType = np.dtype(np.complex128)

SUPPORTED = (
    *(BOOL, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64),
    *(FLOAT16, BFLOAT16, FLOAT32, FLOAT64, COMPLEX64, COMPLEX128),
)
_CANONICAL = {dtype: dtype for dtype in SUPPORTED}
_RAW = {dtype.itemsize: dtype for dtype in (UINT8, UINT16, UINT32, UINT64, COMPLEX128)}


def as_dtype(specifier: Any) -> DType:
    """Return the supported, native-order dtype that `specifier` names."""
    dtype = np.dtype(specifier)
    found = _CANONICAL.get(dtype if dtype.isnative else dtype.newbyteorder("="))
    if found is None:
        raise UnsupportedError(
            f"numbarray does not support dtype '{dtype}': "
            "arrays hold booleans, integers, floats or complex numbers"
        )
    return found


def kind(dtype: DType) -> str:
    """NumPy's letter for the dtype's kind, with bfloat16 counted as a float."""
    return "f" if dtype == BFLOAT16 else dtype.kind


def is_half(dtype: DType) -> bool:
    return dtype.itemsize == 2 and kind(dtype) == "f"


def widened(dtype: DType) -> DType:
    """The dtype that arithmetic on `dtype` is done in."""
    return FLOAT32 if is_half(dtype) else dtype


def storage(dtype: DType) -> DType:
    """The dtype that kernels hold `dtype` in: 16-bit floats travel as their bits."""
    return UINT16 if is_half(dtype) else dtype


def raw(dtype: DType) -> DType:
    """One dtype for each item size, so that one copy kernel serves all dtypes of that size."""
    return _RAW[dtype.itemsize]


def component(dtype: DType) -> DType:
    """The dtype of the real part."""
    return {COMPLEX64: FLOAT32, COMPLEX128: FLOAT64}.get(dtype, dtype)


def ask_numpy(
    rule: Callable[..., Sequence[DType]], operands: Sequence[Promotable | None]
) -> tuple[DType, ...]:
    """Apply one of NumPy's type rules, treating bfloat16 as it treats float16.

    Neither 16-bit float holds the other, so together they count as float32.
    """
    present = {operand for operand in operands if isinstance(operand, np.dtype)}
    if BFLOAT16 not in present:
        return tuple(map(as_dtype, rule(*operands)))
    stand_in = FLOAT32 if FLOAT16 in present else FLOAT16
    answer = rule(*(stand_in if operand is BFLOAT16 else operand for operand in operands))
    return tuple(BFLOAT16 if dtype == FLOAT16 else as_dtype(dtype) for dtype in answer)


@lru_cache(1024, typed=True)  # Typed, because np.dtype(float) == float.
def promote(*operands: Promotable) -> DType:
    """The common dtype of arrays and weak scalars."""

    def rule(*operands: Any) -> list[DType]:
        return [np.result_type(*(x() if isinstance(x, type) else x for x in operands))]

    return ask_numpy(rule, operands)[0]


def can_cast(
    source: DType,
    target: DType,
    casting: Literal["no", "equiv", "safe", "same_kind", "unsafe"] = "safe",
) -> bool:
    if {source, target} == {FLOAT16, BFLOAT16}:
        source = FLOAT32
    source, target = (FLOAT16 if dtype == BFLOAT16 else dtype for dtype in (source, target))
    return np.can_cast(source, target, casting)
