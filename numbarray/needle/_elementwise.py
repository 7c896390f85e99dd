"""needle's elementwise operations, over whole buffers of one size."""

from collections.abc import Callable
from functools import lru_cache
from typing import SupportsFloat, TypeVar

from .._core import execute
from .._ir.layout import MEMO_SIZE, Layout
from .._ops.elementwise import POWERS
from .._planning.call import Call
from .._planning.elementwise import Operand, operation_call
from ._flat import FlatArray, common_device, packed

__all__ = [
    *("ewise_add", "ewise_mul", "ewise_div", "ewise_maximum", "ewise_eq", "ewise_ge"),
    *("ewise_log", "ewise_exp", "ewise_tanh"),
    *("scalar_add", "scalar_mul", "scalar_div", "scalar_maximum", "scalar_eq", "scalar_ge"),
    "scalar_power",
]

Function = TypeVar("Function", bound=Callable[..., None])


@lru_cache(MEMO_SIZE)
def _plan(operation: str, out: Layout, *operands: Operand) -> Call:
    arrays = [x for x in operands if isinstance(x, Layout)]
    device = common_device(*arrays, out)
    if any(x.size != out.size for x in arrays):
        sizes = " and ".join(str(x.size) for x in arrays)
        raise ValueError(f"out has {out.size} elements, but {operation} was given {sizes}")
    return operation_call(operation, operands, device, None, "same_kind", out)


def _described(function: Function, name: str, formula: str) -> Function:
    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"Store `{formula}` in `out`, as float32."
    return function


def _unary(name: str, operation: str) -> Callable[[FlatArray, FlatArray], None]:
    def operate(a: FlatArray, out: FlatArray) -> None:
        execute.launch(_plan(operation, out._whole, a._whole), out, a)

    return _described(operate, name, f"{operation}(a)")


def _binary(name: str, operation: str) -> Callable[[FlatArray, FlatArray, FlatArray], None]:
    def operate(a: FlatArray, b: FlatArray, out: FlatArray) -> None:
        call = _plan(operation, out._whole, a._whole, b._whole)
        execute.launch(call, out, a, b)

    return _described(operate, name, f"{operation}(a, b)")


def _with_scalar(
    name: str, operation: str
) -> Callable[[FlatArray, SupportsFloat, FlatArray], None]:
    def operate(a: FlatArray, val: SupportsFloat, out: FlatArray) -> None:
        execute.launch(_plan(operation, out._whole, a._whole, float), out, a, packed(val))

    return _described(operate, name, f"{operation}(a, float32(val))")


ewise_add = _binary("ewise_add", "add")
ewise_mul = _binary("ewise_mul", "multiply")
ewise_div = _binary("ewise_div", "divide")
ewise_maximum = _binary("ewise_maximum", "maximum")
ewise_eq = _binary("ewise_eq", "equal")
ewise_ge = _binary("ewise_ge", "greater_equal")

ewise_log = _unary("ewise_log", "log")
ewise_exp = _unary("ewise_exp", "exp")
ewise_tanh = _unary("ewise_tanh", "tanh")

scalar_add = _with_scalar("scalar_add", "add")
scalar_mul = _with_scalar("scalar_mul", "multiply")
scalar_div = _with_scalar("scalar_div", "divide")
scalar_maximum = _with_scalar("scalar_maximum", "maximum")
scalar_eq = _with_scalar("scalar_eq", "equal")
scalar_ge = _with_scalar("scalar_ge", "greater_equal")

_SIMPLE_POWERS = {packed(exponent): operation for exponent, operation in POWERS.items()}


def scalar_power(a: FlatArray, val: SupportsFloat, out: FlatArray) -> None:
    """Store `a ** float32(val)` in `out`."""
    exponent = packed(val)
    if operation := _SIMPLE_POWERS.get(exponent):
        execute.launch(_plan(operation, out._whole, a._whole), out, a)
    else:
        execute.launch(_plan("pow", out._whole, a._whole, float), out, a, exponent)
