"""The one generator: straight-line Python for an expression and a list of operands.

The text holds only numbered names and integers. Everything else reaches it through its globals.
"""

from collections.abc import Iterable, Sequence
from typing import Any

from .._ir import dtypes
from .._ir.dtypes import DType
from .._ir.expression import CAST, LOAD, Expression, UserOperation
from .._scalar.casts import conversion_chain
from .._scalar.table import OPERATIONS
from . import user
from .target import Function, Target


def tuple_of(items: Iterable[str]) -> str:
    return f"({''.join(f'{item}, ' for item in items)})"


class Source:
    """A function being written. Methods take and return the names of its variables."""

    def __init__(self, target: Target, parameters: str) -> None:
        self._target = target
        self._lines = [f"def generated({parameters}):"]
        self._globals: dict[str, Any] = {"__name__": __name__}
        self._callees: dict[int, str] = {}

    def call(self, function: Function, *arguments: str) -> str:
        """Call a function that is already compiled for the target."""
        if id(function) not in self._callees:  # Numba would type a global anew at each use.
            self._callees[id(function)] = name = f"f{len(self._callees)}"
            self.assign(name, self.constant(function))
        number = len(self._lines)
        self.assign(f"v{number}", f"{self._callees[id(function)]}({', '.join(arguments)})")
        return f"v{number}"

    def constant(self, value: Any) -> str:
        name = f"c{len(self._globals)}"
        self._globals[name] = value
        return name

    def assign(self, name: str, text: str) -> None:
        self._lines.append(f"    {name} = {text}")

    def unpack(self, value: str, rows: int, columns: int) -> list[list[str]]:
        """Name each item of a tuple of tuples."""
        number = len(self._lines)
        names = [[f"v{number}_{i}_{j}" for j in range(columns)] for i in range(rows)]
        self._lines.append(f"    {tuple_of(map(tuple_of, names))} = {value}")
        return names

    def convert(self, value: str, source: DType, target: DType) -> str:
        for function in conversion_chain(source, target):
            value = self.call(self._target.bind(function), value)
        return value

    def operate(
        self, name: str, arguments: Sequence[str], given: Sequence[DType], result: DType
    ) -> str:
        if isinstance(name, UserOperation):
            value = self.call(user.caller(self._target, name, scalar_function), tuple_of(arguments))
            return self.call(result.type, value)
        computed = [dtypes.widened(dtype) for dtype in given]
        function = self._target.specialists.get((name, computed[-1].name))
        if not function and (on_bits := OPERATIONS[name].functions.get(given[-1].name)):
            value = self.call(self._target.bind(on_bits), *arguments)
            return self.call(dtypes.storage(result).type, value)
        function = function or OPERATIONS[name].function_for(computed)
        value = self.call(
            self._target.bind(function), *map(self.convert, arguments, given, computed)
        )
        wide = dtypes.widened(result)
        return self.convert(self.call(wide.type, value), wide, result)

    def evaluate(self, expression: Expression, inputs: Iterable[str]) -> list[str]:
        values = list(inputs)
        for operation, numbers, dtype in expression.steps:
            arguments = [values[number] for number in numbers]
            given = [expression.dtype_of(number) for number in numbers]
            if operation == CAST:
                values.append(self.convert(arguments[0], given[0], dtype))
            elif operation == LOAD:
                values.append(self.call(self._target.loader(dtype), *arguments))
            else:
                values.append(self.operate(operation, arguments, given, dtype))
        return [values[number] for number in expression.outputs]

    def derive(
        self, expression: Expression, known: dict[int, str], wanted: Sequence[int]
    ) -> list[str]:
        """Compute some of an expression's values from those `known`, to which they are added."""
        names = self.evaluate(expression.part(list(known), wanted), known.values())
        known.update(zip(wanted, names, strict=True))
        return names

    def finish(self, result: str = "None") -> Function:
        text = "\n".join([*self._lines, f"    return {result}"])
        exec(compile(text, "<numbarray>", "exec"), self._globals)
        return self._target.jit(self._globals["generated"])


def scalar_function(target: Target, expression: Expression) -> Function:
    """A function from the inputs of an expression to its only output."""
    inputs = [f"x{number}" for number in range(len(expression.inputs))]
    source = Source(target, ", ".join(inputs))
    return source.finish(*source.evaluate(expression, inputs))


def binary_function(target: Target, name: str, dtype: DType) -> Function:
    """One of the table's operations, on two values of `dtype` and giving a third."""
    source = Source(target, "a, b")
    return source.finish(source.operate(name, "ab", [dtype, dtype], dtype))
