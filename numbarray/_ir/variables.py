"""Run-time values under `jit`: floats that are given anew at each replay.

A `Variable` stands for a float in a traced function. Arithmetic on it is recorded. Any other use
*pins* the floats that it comes from, which then stay in the function's signature.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from .dtypes import DType, kind

FLOAT_TYPES = frozenset([float, np.float32, np.float64])
_RESULT_TYPES = FLOAT_TYPES | {complex, np.complex64, np.complex128}


class RunTimeScalar(bytes):
    """A scalar operand whose bytes differ from replay to replay. These are the traced call's."""

    origin: tuple[Any, Any]  # A `Variable` and its packer, or a generator's counter and a draw.

    def __new__(cls, example: bytes, *origin: Any) -> "RunTimeScalar":
        scalar = super().__new__(cls, example)
        scalar.origin = origin
        return scalar


class Variables:
    """Those of one trace, in the order in which they can be computed."""

    def __init__(self) -> None:
        self.all: list[Variable] = []
        self.pinned: set[int] = set()  # The numbers of inputs.
        # For a variable's number and a constant, whether the two were equal.
        self.equalities: dict[tuple[int, Any], bool] = {}
        self._known: dict[Any, Variable] = {}

    def add_input(self, value: Any) -> "Variable":
        return Variable(self, value, None, (), frozenset([len(self.all)]))

    def apply(self, operation: Callable[..., Any], *arguments: Any) -> Any:
        ours = [x for x in arguments if type(x) is Variable and x.owner is self]
        value = operation(*[x.value if type(x) is Variable else x for x in arguments])
        if type(value) not in _RESULT_TYPES:
            return operation(*map(plain, arguments))
        given = tuple(x if type(x) is Variable and x.owner is self else plain(x) for x in arguments)
        key = operation, *[x.number if type(x) is Variable else repr(x) for x in given]
        if key not in self._known:
            inputs = frozenset().union(*[x.inputs for x in ours])
            self._known[key] = Variable(self, value, operation, given, inputs)
        return self._known[key]


def plain(value: Any) -> Any:
    return value.pinned() if type(value) is Variable else value


def equals(value: Any, constant: float) -> Any:
    """`==`, for our own short cuts. It holds a replay to the same answer, not the same value."""
    if type(value) is not Variable:
        return value == constant
    return value.owner.equalities.setdefault((value.number, constant), value.value == constant)


def _is_number(value: Any) -> bool:
    return isinstance(value, (int, float, complex, np.number))


def _arithmetic(operation: Callable[[Any, Any], Any], order: int) -> Callable[..., Any]:
    def method(self: "Variable", other: Any) -> Any:
        if _is_number(other):
            return self.owner.apply(operation, *(self, other)[::order])
        if hasattr(other, "_layout"):  # One of our arrays takes it as a scalar.
            return NotImplemented
        return operation(*(self.pinned(), other)[::order])

    return method


def _comparison(operation: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def method(self: "Variable", other: Any) -> Any:
        return (
            NotImplemented if hasattr(other, "_layout") else operation(self.pinned(), plain(other))
        )

    return method


def _pinning(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda self, *more, **options: function(self.pinned(), *map(plain, more), **options)


class Variable:
    """It is no subclass of `float`, whose value C functions such as `math.sqrt` read unseen."""

    __slots__ = ("owner", "number", "value", "operation", "arguments", "inputs")

    def __init__(
        self,
        owner: Variables,
        value: Any,
        operation: Callable[..., Any] | None,
        arguments: tuple[Any, ...],
        inputs: frozenset[int],
    ) -> None:
        self.owner, self.number, self.value = owner, len(owner.all), value
        self.operation, self.arguments, self.inputs = operation, arguments, inputs
        owner.all.append(self)

    def pinned(self) -> Any:
        self.owner.pinned |= self.inputs
        return self.value

    def fits(self, dtype: DType) -> bool:
        """Whether every value converts to an element of `dtype` in the same way."""
        return kind(dtype) in ("fc" if type(self.value) in FLOAT_TYPES else "c")

    __class__ = property(lambda self: type(self.value))

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.value, name)
        if name.startswith("__array"):
            raise AttributeError(name)
        if name not in ("dtype", "ndim", "shape", "size"):
            self.pinned()
        return found

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if any(hasattr(x, "_layout") for x in inputs):
            return NotImplemented
        # A scalar of NumPy's on the left arrives as a 0-d array in some versions.
        inputs = tuple(x[()] if type(x) is np.ndarray and not x.ndim else x for x in inputs)
        if method == "__call__" and not options and all(map(_is_number, inputs)):
            return self.owner.apply(ufunc, *inputs)
        return getattr(ufunc, method)(*map(plain, inputs), **options)

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        """NumPy must get the float itself, which promotes more weakly than an array of it."""
        if any(hasattr(kind, "_layout") for kind in types):
            return NotImplemented
        options = {name: plain(value) for name, value in options.items()}
        return getattr(function, "_implementation", function)(*map(plain, arguments), **options)

    def __neg__(self) -> Any:
        return self.owner.apply(operator.neg, self)

    def __pos__(self) -> Any:
        return self

    def __abs__(self) -> Any:
        return self.owner.apply(abs, self)

    def __copy__(self) -> Any:
        return self

    def __deepcopy__(self, memo: object) -> Any:
        return self


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow"):
    setattr(Variable, f"__{_name}__", _arithmetic(getattr(operator, _name), 1))
    setattr(Variable, f"__r{_name}__", _arithmetic(getattr(operator, _name), -1))
for _name in ("eq", "ne", "lt", "le", "gt", "ge"):
    setattr(Variable, f"__{_name}__", _comparison(getattr(operator, _name)))
for _function in (float, int, complex, bool, hash, repr, str, format, round, divmod):
    setattr(Variable, f"__{_function.__name__}__", _pinning(_function))
for _name, _method in {
    **{name: getattr(math, name) for name in ("floor", "ceil", "trunc")},
    "array": np.array,
    "rdivmod": lambda value, other: divmod(other, value),
    "reduce_ex": lambda value, protocol: (type(value), (value,)),
}.items():
    setattr(Variable, f"__{_name}__", _pinning(_method))
