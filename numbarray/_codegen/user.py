"""Compiling a user's scalar function for either target."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numba import typeof, types
from numba.np.numpy_support import as_dtype

from .._ir import dtypes
from .._ir.expression import Expression, ExpressionBuilder, UserOperation
from .._scalar.table import NAMES_BY_UFUNC, OPERATIONS
from .._scalar.user import TableEntry
from .target import Function, Target

# `source.scalar_function`. It is passed in, because that file calls this one for a user's step.
Generator: TypeAlias = Callable[[Target, Expression], Function]


def _intrinsic(target: Target, resolve: Function) -> Function:
    """A function of a tuple, from `resolve(types)`, which gives the compiled function to call.

    If that raises, as for an index beyond a tuple, the result is 0. Numba would leave the kernel
    instead, with other elements unwritten.
    """

    def typed(typing_context: Any, arguments: Any) -> Any:
        function = resolve(tuple(arguments))
        callee = typing_context.resolve_value_type(function)
        called = callee.get_call_type(typing_context, tuple(map(types.unliteral, arguments)), {})

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            compiled = function.overloads[called.args]
            context.add_linking_libs([compiled.library])
            given = [builder.extract_value(values[0], i) for i in range(len(arguments))]
            status, result = context.call_internal_no_propagate(
                builder, compiled.fndesc, called, given
            )
            return builder.select(status.is_error, result.type(None), result)

        return called.return_type(arguments), lower

    return target.intrinsic(typed)


@cache
def _from_table(target: Target, name: str, generate: Generator) -> Function:
    """Our own operation in place of a ufunc, of which numba-cuda knows few."""
    operation = OPERATIONS[name]

    @cache
    def resolve(kinds: tuple[Any, ...]) -> Function:
        given = [as_dtype(types.unliteral(kind)) for kind in kinds]
        *computed, result = operation.rule(given, None)
        builder, wide = ExpressionBuilder(*given), dtypes.widened
        arguments = tuple(builder.cast(i, wide(dtype)) for i, dtype in enumerate(computed))
        expression = builder.finish(builder.apply(name, arguments, wide(result)))
        return generate(target, expression)

    def interpret(arguments: tuple[Any, ...]) -> Any:
        return resolve(tuple(map(typeof, arguments)))(*arguments)

    call = _intrinsic(target, resolve) if target.intrinsic else interpret
    by_arity = lambda a: call((a,)), lambda a, b: call((a, b)), lambda a, b, c: call((a, b, c))
    return target.jit(by_arity[operation.arity - 1])


@cache
def compiled(target: Target, operation: UserOperation, generate: Generator) -> Any:
    """Numba's dispatcher for the function."""

    def prepare(value: Any) -> Any:
        if isinstance(value, TableEntry):
            return _from_table(target, value.name, generate)
        if not isinstance(value, np.ufunc):
            return target.jit(value)
        return (
            _from_table(target, NAMES_BY_UFUNC[value], generate)
            if target.intrinsic and value in NAMES_BY_UFUNC
            else value
        )

    return operation.build(prepare)


@cache
def caller(target: Target, operation: UserOperation, generate: Generator) -> Function:
    """A function from the tuple of the operation's arguments to its result."""
    function = compiled(target, operation, generate)
    if target.intrinsic is None:
        return lambda arguments: function(*arguments)
    return _intrinsic(target, lambda kinds: function)
