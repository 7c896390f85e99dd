"""The table of primitives. Every operation on arrays is planned as one or more of these.

A primitive's name is also that of the `Backend` method that prepares its plan. The scalar
operations inside a plan's expression have a table of their own, in `_scalar/table.py`.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

from .plans import Role

_ARRAY: tuple[Role, ...] = ("array",)


class Primitive(NamedTuple):
    """Functions of a plan: each operand's role, and how many of the first operands are outputs."""

    roles: Callable[[Any], tuple[Role, ...]]
    outputs: Callable[[Any], int] = lambda plan: 1


_EXPRESSION = Primitive(lambda plan: plan.roles, lambda plan: len(plan.expression.outputs))
_UNARY, _BINARY = Primitive(lambda plan: _ARRAY * 2), Primitive(lambda plan: _ARRAY * 3)

PRIMITIVES: dict[str, Primitive] = {
    "elementwise": _EXPRESSION,
    "copy": _EXPRESSION,
    "rows": _EXPRESSION,
    "reduce": Primitive(lambda plan: _ARRAY + plan.roles),
    "matmul": _BINARY,
    "gather": _BINARY,
    "scatter": _BINARY,
    "scan": _UNARY,
    "nonzero": Primitive(lambda plan: ("array", "array", "position")),
    "sort": _UNARY,
    "search": _BINARY,
}
