"""Scalar expressions: what a kernel computes for each element."""

from typing import NamedTuple

from .dtypes import DType

CAST = "astype"


class Step(NamedTuple):
    """One operation on earlier values, which already have the dtypes that it computes in.

    `operation` is the name of an elementwise function, or "astype".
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
        count = len(self.inputs)
        return self.inputs[value] if value < count else self.steps[value - count].dtype

    @property
    def output_dtypes(self) -> tuple[DType, ...]:
        return tuple(map(self.dtype_of, self.outputs))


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
        return self._expression._replace(outputs=outputs)


def conversion(source: DType, *dtypes: DType) -> Expression:
    """The expression that only converts its input through each of `dtypes`."""
    builder = ExpressionBuilder(source)
    return builder.finish(builder.cast(0, *dtypes))
