"""Loop unrolling over tuples, which keeps their items in registers. A *nest* is a nested tuple."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from llvmlite import ir
from numba import types

from ..._codegen.target import Function
from .numba_cuda import intrinsic

I32 = ir.IntType(32)


@cache
def unrolled(function: Function, count: int, deals_last: bool = False) -> Function:
    """Return `each(arguments)`, the tuple of `function(k, *arguments)` for k below `count`.

    Whether a loop is unrolled is up to the compiler, but values stay in registers only if it is.
    If `deals_last`, the last argument is a tuple, and call k gets only its item k.
    """

    @intrinsic
    def each(typing_context: Any, arguments: Any) -> Any:
        callee = typing_context.resolve_value_type(function)
        kinds = (*arguments[:-1], arguments[-1][0]) if deals_last else arguments
        called = callee.get_call_type(typing_context, (types.int32, *kinds), {})
        result = types.UniTuple(called.return_type, count)

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            call = context.get_function(callee, called)
            shared = [builder.extract_value(values[0], i) for i in range(len(arguments))]
            results = []
            for k in range(count):
                given = (
                    [*shared[:-1], builder.extract_value(shared[-1], k)] if deals_last else shared
                )
                results.append(call(builder, [I32(k), *given]))
            return context.make_tuple(builder, result, results)

        return result(arguments), lower

    return each


def _leaves(builder: Any, kind: Any, value: Any) -> list[tuple[Any, Any]]:
    """The type and value of each item in nested tuples."""
    if not isinstance(kind, types.BaseTuple):
        return [(kind, value)]
    items = [(item, builder.extract_value(value, i)) for i, item in enumerate(kind)]
    return [leaf for item in items for leaf in _leaves(builder, *item)]


def _leaf_type(kind: Any) -> Any:
    return _leaf_type(kind[0]) if isinstance(kind, types.BaseTuple) else kind


def _nest_type(like: Any, leaf: Any) -> Any:
    if not isinstance(like, types.BaseTuple):
        return leaf
    return types.BaseTuple.from_types([_nest_type(item, leaf) for item in like])


def _nested(context: Any, builder: Any, kind: Any, leaves: Iterator[Any]) -> Any:
    if not isinstance(kind, types.BaseTuple):
        return next(leaves)
    return context.make_tuple(builder, kind, [_nested(context, builder, x, leaves) for x in kind])


def over_leaves(function: Function) -> Function:
    """Return `each(shared, nests)`, for nests of tuples that have one shape.

    It calls `function(*shared, *leaves)` at each place, and gives a nest for each item of the
    tuple that this returns. Numba compiles `function` once, however many leaves there are.
    """

    @intrinsic
    def each(typing_context: Any, shared: Any, nests: Any) -> Any:
        callee = typing_context.resolve_value_type(function)
        called = callee.get_call_type(typing_context, (*shared, *map(_leaf_type, nests)), {})
        result = types.BaseTuple.from_types([_nest_type(nests[0], x) for x in called.return_type])

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            call = context.get_function(callee, called)
            given = [builder.extract_value(values[0], i) for i in range(len(shared))]
            leaves = [value for _, value in _leaves(builder, nests, values[1])]
            count = len(leaves) // len(nests)
            found = [call(builder, [*given, *leaves[k::count]]) for k in range(count)]
            items = (builder.extract_value(x, i) for i in range(len(result)) for x in found)
            return _nested(context, builder, result, items)

        return result(shared, nests), lower

    return each


@cache
def tree_of_leaves(fold: Function) -> Function:
    """Return a function that folds the leaves of nested tuples, as a balanced tree."""

    @intrinsic
    def tree(typing_context: Any, nest: Any) -> Any:
        callee, leaf = typing_context.resolve_value_type(fold), _leaf_type(nest)
        called = callee.get_call_type(typing_context, (leaf, leaf), {})

        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            call = context.get_function(callee, called)
            queue = [value for _, value in _leaves(builder, nest, values[0])]
            while len(queue) > 1:
                queue = [*queue[2:], call(builder, queue[:2])]
            return queue[0]

        return leaf(nest), lower

    return tree
