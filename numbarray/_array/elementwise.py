"""Elementwise operations on arrays: the general route, and short cuts for plain calls."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from threading import get_ident
from typing import Any

import numpy as np

from .._dispatch.call import Call
from .._dispatch.elementwise import Casting, Operand, operation_call
from .._logic import dtypes
from .._logic.dtypes import DType
from .._logic.layout import MEMO_SIZE, ScalarLayout, dense
from .._logic.shapes import broadcast_shapes
from .._runtime.kernel_cache import counters
from . import convert, execute, ndarray, recording, reduce, storage, wrappers
from .tape import tapes

COMPARISONS = ("equal", "not_equal", "less", "less_equal", "greater", "greater_equal")
# Short cuts for float powers. The first four are NumPy's, and differ from pow at -0.0 and -inf.
POWERS = {2: "square", 0.5: "sqrt", -1: "reciprocal", 1: "positive", 3: "cube"}

_new, _tape_of = object.__new__, tapes.get


def operand_of(value: Any) -> Operand:
    return value._layout if isinstance(value, ndarray.NDArray) else type(value)


def apply(
    name: str,
    values: Sequence[Any],
    out: ndarray.NDArray | None = None,
    dtype: DType | None = None,
    casting: Casting = "same_kind",
    where: Any = True,
) -> ndarray.NDArray:
    """Where `where` is false, `out` keeps its elements, and a new result has zeros."""
    mask = None
    if where is True:
        items, device = convert.operands(values, out)
    else:
        (*items, _), device = convert.operands((*values, where), out)
        mask = convert.mask(where, device)
    if name == "pow":
        name, items = _simplify_power(items[0], items[1], mask, dtype)
    elif name in COMPARISONS and all(type(item) is int for item in items):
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
    return value.dtype if isinstance(value, (ndarray.NDArray, np.generic)) else type(value)


def _simplify_power(
    base: Any, exponent: Any, mask: ndarray.NDArray | None, requested: DType | None
) -> tuple[str, list[Any]]:
    dtype = requested or dtypes.promote(_dtype_of(base), _dtype_of(exponent))
    is_array = isinstance(exponent, ndarray.NDArray)
    if dtype.kind == "i":
        signed = is_array and exponent.size and exponent.dtype.kind == "i"
        used = apply("where", (mask, exponent, 0)) if signed and mask is not None else exponent
        lowest = int(reduce.reduce("min", used)) if signed else 0 if is_array else exponent
        if lowest < 0:
            raise ValueError(f"integers to negative integer powers are not allowed, got {lowest}")
    is_plain = dtypes.kind(dtype) == "f" and not is_array and dtype is _dtype_of(base)
    if is_plain and (simpler := POWERS.get(float(exponent))):
        return simpler, [base]
    return "pow", [base, exponent]


def _comparable(value: Any, other: Any) -> Any:
    """A Python int beyond an integer dtype compares with it as an infinity does."""
    if (
        type(value) is int
        and isinstance(dtype := _dtype_of(other), np.dtype)
        and dtype.kind in "iu"
    ):
        limits = np.iinfo(dtype)
        if not limits.min <= value <= limits.max:
            return np.float32(math.inf if value > 0 else -math.inf)
    return value


def _remember(calls: dict[Any, Call], name: str, values: Sequence[Any], key: Any, out: Any) -> None:
    """Store the plan of a call that has just succeeded, if its operands needed no conversion."""
    arrays = [value for value in values if isinstance(value, ndarray.NDArray)]
    scalars = [value for value in values if type(value) in convert.SCALAR_TYPES]
    devices = {array._layout.device for array in arrays}
    # Which kernel a power needs depends on the exponent's value.
    if name != "pow" and len(devices) == 1 and len(arrays) + len(scalars) == len(values):
        if len(calls) >= MEMO_SIZE:
            calls.clear()
        operands = tuple(map(operand_of, values))
        calls[key] = operation_call(name, operands, devices.pop(), None, "same_kind", out)


def defers_to(other: Any) -> bool:
    """Whether an operator should leave the work to its other operand."""
    if isinstance(other, (ndarray.NDArray, np.ndarray, np.generic, int, float, complex)):
        return False
    if isinstance(other, (list, tuple, range)):
        return False
    if getattr(other, "__array_ufunc__", True) is None:
        return True
    return not any(
        hasattr(other, name) for name in ("__array__", "__dlpack__", "__cuda_array_interface__")
    )


def _repeats(count: Any, items: Any) -> bool:
    """Whether `count * items` repeats a list, as it would for an integer of NumPy's."""
    is_scalar = type(getattr(count, "_layout", None)) is ScalarLayout
    return is_scalar and count.dtype.kind in "iu" and isinstance(items, (list, tuple))


# The functions below repeat `execute.run` inline: for small arrays, calls are most of the cost.


def unary(name: str) -> Callable[[Any], ndarray.NDArray]:
    calls: dict[Any, Call] = {}

    def operate(x: Any) -> ndarray.NDArray:
        array_type = ndarray.NDArray
        call = calls.get(x._layout) if isinstance(x, array_type) else None
        if call is None:
            result = apply(name, (x,))
            _remember(calls, name, (x,), operand_of(x), None)
            return result
        if tapes and (tape := _tape_of(get_ident())):
            is_ours = type(x) is not array_type and x._tape is tape
            pending = tape.add((call, x._number if is_ours else tape.number_of(x)), call.layout)
            return execute.run(call, (x,)) if pending is None else pending
        result = _new(array_type)
        result._buffer = buffer = call.take()
        result._address = address = buffer.address
        result._layout = call.layout
        result._writeable = True
        call.launch(address, x._address)
        counters.launched += 1
        return result

    return operate


def binary(name: str, is_operator: bool = False) -> Callable[[Any, Any], ndarray.NDArray]:
    calls: dict[Any, Call] = {}

    def plan_and_run(a: Any, b: Any) -> Any:
        if is_operator and any(defers_to(x) or wrappers.is_wrapper(x) for x in (a, b)):
            return NotImplemented
        if is_operator and name == "multiply" and (_repeats(a, b) or _repeats(b, a)):
            return NotImplemented
        result = apply(name, (a, b))
        _remember(calls, name, (a, b), (operand_of(a), operand_of(b)), None)
        return result

    def operate(a: Any, b: Any) -> ndarray.NDArray:
        array_type = ndarray.NDArray
        if tapes and (tape := _tape_of(get_ident())):
            pending, left, right = ndarray.PendingArray, type(a), type(b)
            first = second = None
            if left is pending and a._tape is tape:
                first, left = a._number, a._layout
            elif left is array_type:
                first, left = tape.numbers.get(id(a)) or tape.number_of(a), a._layout
            if right is pending and b._tape is tape:
                second, right = b._number, b._layout
            elif right is array_type:
                second, right = tape.numbers.get(id(b)) or tape.number_of(b), b._layout
            try:
                call = calls[left, right]
                if first is None:
                    tape.operands.append(call.packers[0](a))
                    first = -len(tape.operands)
                elif second is None:
                    tape.operands.append(call.packers[1](b))
                    second = -len(tape.operands)
            except (KeyError, OverflowError):
                return plan_and_run(a, b)
            result = pending()
            result._tape = tape
            result._number = number = len(tape.entries)
            result._layout = call.layout
            result._writeable = True
            tape.entries.append((call, first, second))
            tape.results.append(result)
            if number < tape.limit:
                return result
            del result
            return plan_and_run(a, b)
        try:
            if type(a) is not array_type:
                call = calls[type(a), b._layout]
                first, second = call.packers[0](a), b._address
            elif type(b) is array_type:
                call = calls[a._layout, b._layout]
                first, second = a._address, b._address
            else:
                call = calls[a._layout, type(b)]
                first, second = a._address, call.packers[1](b)
        except (KeyError, AttributeError, OverflowError):
            first = None
        if first is None:
            return plan_and_run(a, b)
        result = _new(array_type)
        result._buffer = buffer = call.take()
        result._address = address = buffer.address
        result._layout = call.layout
        result._writeable = True
        call.launch(address, first, second)
        counters.launched += 1
        return result

    return operate


def with_simple_powers(general: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    simple = {exponent: unary(name) for exponent, name in POWERS.items()}

    def operate(self: ndarray.NDArray, exponent: Any) -> Any:
        is_simple = type(exponent) in (int, float) and exponent in simple
        if is_simple and self._layout.dtype.kind == "f":
            return simple[exponent](self)
        return general(self, exponent)

    return operate


def reflected(
    forward: Callable[[Any, Any], ndarray.NDArray],
) -> Callable[[Any, Any], ndarray.NDArray]:
    return lambda self, other: forward(other, self)


def in_place(name: str) -> Callable[[Any, Any], ndarray.NDArray]:
    calls: dict[Any, Call] = {}

    def operate(self: ndarray.NDArray, other: Any) -> Any:
        layout, is_array = storage.prepare_write(self), isinstance(other, ndarray.NDArray)
        key = layout, other._layout if is_array else type(other)
        call = calls.get(key)
        if call and tapes and recording.capture_write(call, (self, other), self):
            return self
        if call is None or (is_array and execute.overlaps(call, (self, other), self)):
            if type(layout) is ScalarLayout or defers_to(other):
                return NotImplemented  # Python then uses the plain operator.
            apply(name, (self, other), self)
            _remember(calls, name, (self, other), key, layout)
            return self
        call.launch(
            self._address, self._address, other._address if is_array else call.packers[1](other)
        )
        execute.count_launch()
        return self

    return operate
