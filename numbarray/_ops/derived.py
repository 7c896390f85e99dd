"""NumPy's ufuncs that are a few of our elementwise operations."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._core import convert
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.dtypes import DType
from .._ir.layout import Layout
from .._planning.elementwise import Casting, Operand, check_inputs
from .._planning.scalars import promotable
from . import elementwise


def _apply(name: str, *operands: Any) -> NDArray:
    return elementwise.apply(name, operands)


def _ignoring_nan(comparison: str) -> Callable[..., NDArray]:
    return lambda a, b: _apply("where", _apply(comparison, a, b) | (b != b), a, b)


def _fmod(a: NDArray, b: NDArray) -> NDArray:
    if a.dtype.kind == "f":
        return _apply("copysign", abs(a) % abs(b), a)
    rest = a % b
    return _apply("where", (rest != 0) & ((a < 0) != (b < 0)), rest - b, rest)


def _heaviside(x: NDArray, at_zero: NDArray) -> NDArray:
    return _apply("where", x == 0, at_zero, _apply("maximum", _apply("sign", x), 0))


# Each is given arrays of the dtype that it must return, which is never a 16-bit float.
FUNCTIONS: dict[str, Callable[..., NDArray]] = {
    "deg2rad": lambda x: x * (math.pi / 180),
    "rad2deg": lambda x: x * (180 / math.pi),
    "exp2": lambda x: 2**x,
    "fabs": abs,
    "float_power": lambda a, b: a**b,
    "fmax": _ignoring_nan("greater_equal"),
    "fmin": _ignoring_nan("less_equal"),
    "fmod": _fmod,
    "heaviside": _heaviside,
}


def result_dtype(name: str, operands: Sequence[Operand], dtype: DType | None) -> DType:
    def resolve(*given: Any) -> tuple[DType, ...]:
        return getattr(np, name).resolve_dtypes((*given, None))

    given = [x.dtype if isinstance(x, Layout) else promotable(x) for x in operands]
    found = dtypes.ask_numpy(resolve, given if dtype is None else [dtype] * len(given))[-1]
    if dtype is not None and found != dtype:
        raise TypeError(f"{name} cannot give a result of dtype {dtype}")
    return found


def compute(
    name: str, values: Sequence[Any], out: Any, dtype: DType | None, casting: Casting
) -> NDArray:
    """A new array. `out` only has a say in the device."""
    items, device = convert.operands(values, out)
    operands = [elementwise.operand_of(item) for item in items]
    result = result_dtype(name, operands, dtype)
    check_inputs(name, operands, [result] * len(items), casting)
    wide = dtypes.widened(result)
    arrays = [convert.asarray(item, result, device).astype(wide, copy=False) for item in items]
    return FUNCTIONS[name](*arrays).astype(result, copy=False)
