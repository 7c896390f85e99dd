"""Running a scalar function that has no branches on LLVM vectors of float64.

The function is called in Python, on values whose operators emit the instructions.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from ..._codegen import metrics
from ..._codegen.lowering import call_external
from ..._codegen.target import Target
from ..._scalar import primitives


def _operator(instruction: str, *condition: str) -> Callable[..., "Vector"]:
    def emit(a: "Vector", b: "Vector") -> "Vector":
        return Vector(a.builder, getattr(a.builder, instruction)(*condition, a.value, b.value))

    return emit


class Vector:
    def __init__(self, builder: Any, value: Any) -> None:
        self.builder, self.value = builder, value

    __add__, __sub__, __mul__, __truediv__ = map(_operator, ("fadd", "fsub", "fmul", "fdiv"))
    __gt__ = _operator("fcmp_ordered", ">")
    __eq__ = _operator("fcmp_ordered", "==")  # type: ignore[assignment]


def _intrinsic(name: str) -> Callable[..., Vector]:
    def emit(*operands: Vector) -> Vector:
        builder, kind = operands[0].builder, operands[0].value.type
        symbol, values = f"llvm.{name}.v{kind.count}f64", [x.value for x in operands]
        return Vector(builder, call_external(builder, symbol, kind, values))

    return emit


def _like(example: Vector, number: float) -> Vector:
    kind = example.value.type
    return Vector(example.builder, ir.Constant(kind, [float(number)] * kind.count))


def _select(condition: Vector, chosen: Vector, other: Vector) -> Vector:
    builder = condition.builder
    return Vector(builder, builder.select(condition.value, chosen.value, other.value))


ON_VECTORS = Target(
    lambda function: function,
    {
        primitives.fabs: _intrinsic("fabs"),
        primitives.sqrt: _intrinsic("sqrt"),
        primitives.power: _intrinsic("pow"),
        primitives.multiply_add: _intrinsic("fmuladd"),
        primitives.like: _like,
        metrics.select: _select,
    },
)
