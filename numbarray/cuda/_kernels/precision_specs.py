"""Functions of complex64 that stay in float32, for cards on which float64 is slow.

Each is a step with a name of its own, so that a spec says which precision its kernel has.
"""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from ..._codegen.target import Function, Target
from ..._ir.dtypes import COMPLEX64
from ..._ir.expression import Expression
from ..._scalar import complex_functions
from ..._scalar.table import OPERATIONS
from .specs import Spec

SINGLE = "single."  # The names of those steps start with it.
WIDENING = {
    name: operation.functions["c"]
    for name, operation in OPERATIONS.items()
    if getattr(operation.functions.get("c"), "__module__", None) == complex_functions.__name__
}


def in_single_precision(spec: Spec) -> Spec:
    fields = vars(spec).items()
    changes: Any = {name: _narrowed(x) for name, x in fields if isinstance(x, Expression)}
    return dataclasses.replace(spec, **changes)


def _narrowed(expression: Expression) -> Expression:
    steps = [
        step._replace(operation=SINGLE + step.operation)
        if step.operation in WIDENING and step.dtype == COMPLEX64
        else step
        for step in expression.steps
    ]
    return expression._replace(steps=tuple(steps))


def single_precision_specialists(
    jit: Callable[[Function], Function], replacements: Mapping[Function, Any]
) -> dict[tuple[str, str], Function]:
    """Those steps, for the target that has this decorator and these primitives."""
    narrow_parts = jit(lambda z: (z.real, z.imag))
    target = Target(jit, {**replacements, complex_functions.working_parts: narrow_parts})
    return {(SINGLE + name, COMPLEX64.name): target.bind(f) for name, f in WIDENING.items()}
