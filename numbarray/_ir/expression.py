"""Scalar expressions: what a kernel computes for each element."""

from collections.abc import Callable, Container, Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

from .dtypes import FLOAT64, DType

CAST = "astype"
LOAD = "load"  # Of the element at a byte offset in a table.
# Each reduction, and the elementwise operation that it applies again and again.
FOLDS = {
    "sum": "add",
    "prod": "multiply",
    "max": "maximum",
    "min": "minimum",
    "all": "logical_and",
    "any": "logical_or",
}
# Those that take a few instructions.
CHEAP_OPERATIONS = frozenset(
    [
        *(CAST, "add", "subtract", "multiply", "negative", "positive", "square", "abs"),
        *("maximum", "minimum", "clip", "where", "equal", "not_equal", "less", "less_equal"),
        *("greater", "greater_equal", "bitwise_and", "bitwise_or", "bitwise_xor", "divide"),
        *("bitwise_invert", "logical_and", "logical_or", "logical_xor", "logical_not"),
        *("isnan", "isinf", "isfinite", "signbit", "sign", "floor", "ceil", "trunc", "rint"),
        "cube",
    ]
)


class UserOperation(str):
    """A user's scalar function, named by a hash of all that it depends on."""

    # Gives the function, after passing it and each function that it calls through the argument.
    build: Callable[[Callable[[Any], Any]], Any]


class Step(NamedTuple):
    """One operation on earlier values, which already have the dtypes that it computes in.

    `operation` is the name of an elementwise function, "astype" or a `UserOperation`. In a
    `RowPlan` it may also be one of `FOLDS`.
    """

    operation: str
    arguments: tuple[int, ...]
    dtype: DType


class Expression(NamedTuple):
    """A straight-line program. Its values are numbered: the inputs, then each step's result."""

    inputs: tuple[DType, ...]
    steps: tuple[Step, ...]
    outputs: tuple[int, ...]

    def dtype_of(self, value: int) -> DType:
        """The dtype of the value with this number."""
        count = len(self.inputs)
        return self.inputs[value] if value < count else self.steps[value - count].dtype

    @property
    def output_dtypes(self) -> tuple[DType, ...]:
        """The dtype of each output."""
        return tuple(map(self.dtype_of, self.outputs))

    @property
    def has_user_operation(self) -> bool:
        """Whether a step calls a user's vectorized function."""
        return any(isinstance(step.operation, UserOperation) for step in self.steps)

    def ancestry(self, values: Iterable[int], given: Container[int] = ()) -> set[int]:
        """`values` and all that they are computed from, without looking behind those `given`."""
        found, count = set(values), len(self.inputs)
        for number in reversed(range(count, count + len(self.steps))):
            if number in found and number not in given:
                found.update(self.steps[number - count].arguments)
        return found

    def part(self, inputs: Sequence[int], outputs: Sequence[int]) -> "Expression":
        """The steps that lead from some of the values to some others."""
        builder = ExpressionBuilder(*map(self.dtype_of, inputs))
        numbers = {value: number for number, value in enumerate(inputs)}
        for value in sorted(self.ancestry(outputs, numbers) - numbers.keys()):
            operation, arguments, dtype = self.steps[value - len(self.inputs)]
            numbers[value] = builder.apply(operation, tuple(numbers[x] for x in arguments), dtype)
        return builder.finish(*(numbers[value] for value in outputs))


def has_user_operation(spec: object) -> bool:
    """Whether a kernel calls a user's function."""
    return hasattr(spec, "expression") and spec.expression.has_user_operation


class ExpressionBuilder:
    """Appends steps to an expression. Each method returns the number of the value it makes."""

    def __init__(self, *inputs: DType) -> None:
        self._expression = Expression(inputs, (), ())

    def apply(self, operation: str, arguments: tuple[int, ...], dtype: DType) -> int:
        inputs, steps, _ = self._expression
        self._expression = Expression(inputs, (*steps, Step(operation, arguments, dtype)), ())
        return len(inputs) + len(steps)

    def cast(self, value: int, *dtypes: DType) -> int:
        """Convert through each of `dtypes` in turn."""
        for dtype in dtypes:
            if self._expression.dtype_of(value) != dtype:
                value = self.apply(CAST, (value,), dtype)
        return value

    def finish(self, *outputs: int) -> Expression:
        return Expression(*self._expression[:2], outputs)


@cache
def plain_epilogue(total: DType, *dtypes: DType) -> Expression:
    """A reduction's epilogue that only converts the total, and ignores the divisor."""
    builder = ExpressionBuilder(total, FLOAT64)
    return builder.finish(builder.cast(0, *dtypes))


@cache
def conversion(source: DType, *dtypes: DType) -> Expression:
    """The expression that only converts its input through each of `dtypes`."""
    builder = ExpressionBuilder(source)
    return builder.finish(builder.cast(0, *dtypes))
