"""Elementwise operations on arrays, with any operands and options."""

import math
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from .._core import convert, execute, storage
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.dtypes import DType
from .._ir.layout import dense
from .._ir.shapes import broadcast_shapes
from .._ir.symbols import type_of
from .._ir.variables import equals
from .._planning.elementwise import Casting, Operand, operation_call

COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
# Short cuts for float powers. The first four are NumPy's, and differ from pow at -0.0 and -inf.
POWERS = {2: "square", 0.5: "sqrt", -1: "reciprocal", 1: "positive", 3: "cube"}


def operand_of(value: Any) -> Operand:
    return value._layout if isinstance(value, NDArray) else type_of(value)


def apply(
    name: str,
    values: Sequence[Any],
    out: NDArray | None = None,
    dtype: DType | None = None,
    casting: Casting = "same_kind",
    where: Any = True,
) -> NDArray:
    """Where `where` is false, `out` keeps its elements, and a new result has zeros."""
    mask = None
    if where is True:
        items, device = convert.operands(values, out)
    else:
        (*items, _), device = convert.operands((*values, where), out)
        mask = convert.mask(where, device)
    if name == "pow":
        name, items = _simplify_power(items[0], items[1], mask, dtype)
    elif name in COMPARISONS and all(type_of(item) is int for item in items):
        items = [np.int8((items[0] > items[1]) - (items[0] < items[1])), 0]  # Of any size.
    elif name in COMPARISONS:
        items = [_comparable(*items), _comparable(*reversed(items))]
    plan = partial(operation_call, name, tuple(map(operand_of, items)), device, dtype, casting)
    if mask is None:
        return execute.run_into(plan, items, out)
    if out is None:
        whole = plan(None).layout
        shape = broadcast_shapes(whole.shape, mask.shape)
        layout = whole if shape == whole.shape else dense(shape, whole.dtype, device)
        out = execute.fill(storage.empty(layout), 0)
    masked = partial(plan, masking=(mask._layout, out._layout))
    return execute.run_into(masked, [*items, mask, out], out)


def identity_for(dtype: DType) -> str:
    """An operation that leaves elements of this dtype as they are."""
    return "positive" if dtype.kind == "c" else "real"


def _dtype_of(value: Any) -> Any:
    return value.dtype if isinstance(value, (NDArray, np.generic)) else type_of(value)


def _simplify_power(
    base: Any, exponent: Any, mask: NDArray | None, requested: DType | None
) -> tuple[str, list[Any]]:
    dtype = requested or dtypes.promote(_dtype_of(base), _dtype_of(exponent))
    is_array = isinstance(exponent, NDArray)
    if dtype.kind == "i":
        signed = is_array and exponent.size and exponent.dtype.kind == "i"
        used = apply("where", (mask, exponent, 0)) if signed and mask is not None else exponent
        lowest = int(used.min()) if signed else 0 if is_array else exponent
        if lowest < 0:
            raise ValueError(f"integers to negative integer powers are not allowed, got {lowest}")
    is_plain = dtypes.kind(dtype) == "f" and not is_array and dtype is _dtype_of(base)
    is_complex = dtype.kind == "c" and type_of(exponent) in (int, float)
    for simple, name in POWERS.items():
        # NumPy's `**` takes two of these short cuts for complex numbers too.
        applies = is_plain or (is_complex and simple in (2, 0.5) and dtype is _dtype_of(base))
        if applies and equals(exponent, simple):
            return name, [base]
    return "pow", [base, exponent]


def _comparable(value: Any, other: Any) -> Any:
    """A Python int beyond an integer dtype compares with it as an infinity does."""
    if (
        type_of(value) is int
        and isinstance(dtype := _dtype_of(other), np.dtype)
        and dtype.kind in "iu"
    ):
        limits = np.iinfo(dtype)
        if not limits.min <= value <= limits.max:
            return np.float32(math.inf if value > 0 else -math.inf)
    return value
