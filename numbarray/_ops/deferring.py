"""When an operation is left to another library, and handing it over."""

import operator
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any

import numpy as np

from .._core.array import NDArray
from .._ir.variables import Variable
from . import on_host

# The plain arrays of PyTorch, CuPy and JAX have one of these, and become ours.
_SHARING = ("__dlpack__", "__cuda_array_interface__")
_OVERRIDES = ("__array_ufunc__", "__array_function__")
_OPERATORS = {
    "add": "add", "subtract": "sub", "multiply": "mul", "divide": "truediv", "pow": "pow",
    "floor_divide": "floordiv", "remainder": "mod", "bitwise_and": "and", "bitwise_or": "or",
    "bitwise_xor": "xor", "bitwise_left_shift": "lshift", "bitwise_right_shift": "rshift",
    "equal": "eq", "not_equal": "ne", "less": "lt", "less_equal": "le", "greater": "gt",
    "greater_equal": "ge", "matmul": "matmul",
}  # fmt: skip


def _overrides(kind: type) -> bool:
    """Whether NumPy would let this class compute, or give its result this class."""
    if kind is np.ndarray or issubclass(kind, (NDArray, Variable, np.generic, np.memmap)):
        return False
    if issubclass(kind, np.ndarray):
        return True
    if any(hasattr(kind, name) for name in _SHARING):
        return False
    priority = getattr(kind, "__array_priority__", 0)
    is_senior = isinstance(priority, (int, float)) and priority > 0
    return is_senior or any(hasattr(kind, name) for name in _OVERRIDES)


overrides: Callable[[type], bool] = lru_cache(256)(_overrides)


def needs_numpy(other: Any) -> bool:
    """Whether `other` does the work, but only with NumPy's own arrays beside it."""
    kind = type(other)
    return overrides(kind) and (
        issubclass(kind, np.ndarray) or hasattr(kind, "__pandas_priority__")
    )


def overriding(values: Iterable[Any], depth: int) -> Iterator[Any]:
    """Those that override, among values and so many levels of their lists."""
    for value in values:
        if not isinstance(value, (list, tuple)):
            if overrides(type(value)):
                yield value
        elif depth > 1 or (depth and any(map(overrides, set(map(type, value))))):
            yield from overriding(value, depth - 1)


def has_overriding(values: Iterable[Any], depth: int = 0) -> bool:
    return any(True for _ in overriding(values, depth))


def is_left_to(other: Any) -> bool:
    """Whether `other` should get our array itself, in a ufunc or an operator that is not in place.

    The arrays of Dask, xarray and pint can hold ours, on any device.
    """
    if isinstance(other, NDArray):
        return False
    return defers_to(other) or (overrides(type(other)) and not needs_numpy(other))


def defers_to(other: Any) -> bool:
    """Whether even an in-place operator should leave the work to its other operand."""
    if isinstance(other, (NDArray, np.ndarray, np.generic, int, float, complex)):
        return False
    if isinstance(other, (list, tuple, range)):
        return False
    if getattr(other, "__array_ufunc__", True) is None:
        return True
    return not any(hasattr(other, name) for name in ("__array__", *_SHARING))


def through_numpy(name: str, a: Any, b: Any, is_in_place: bool = False) -> Any:
    """The operator of the operation `name`, with NumPy's arrays in place of ours."""
    function: Callable[..., Any] = getattr(operator, f"__{'i' * is_in_place}{_OPERATORS[name]}__")
    if is_in_place and np.ma.is_masked(b):
        raise TypeError("an operation in place would lose the operand's mask: pass its filled()")
    label = f"{name} of {type(a).__name__} and {type(b).__name__}"
    return on_host.call(label, function, (a, b), {}, may_write=is_in_place)
