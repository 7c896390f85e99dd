"""LLVM code for the scalar primitives, as far as the CPU and the GPU agree on it.

Each function here is the body of a Numba intrinsic: it returns a signature and a code generator.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils

from .._ir import dtypes
from .._ir.dtypes import DType
from .._scalar import primitives
from .target import Function


def value_type(dtype: DType) -> Any:
    """The Numba type that holds an element of `dtype` in a kernel."""
    return from_dtype(dtypes.storage(dtype))


def call_external(builder: Any, name: str, result: Any, arguments: list[Any]) -> Any:
    function = builder.module.globals.get(name)
    if function is None:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        function = ir.Function(builder.module, kind, name)
    return builder.call(function, arguments)


def private_allocator(intrinsic: Function, dtype: DType, count: int) -> Function:
    """Return a function that gives a pointer to `count` elements in its caller's frame."""

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        element = context.get_data_type(value_type(dtype))
        array = cgutils.alloca_once(builder, ir.ArrayType(element, count), zfill=False)
        return builder.bitcast(array, element.as_pointer())

    return intrinsic(lambda _: (types.CPointer(value_type(dtype))(), lower))


def _like(_: Any, example: Any, value: Any) -> Any:
    result = types.unliteral(example)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return context.cast(builder, arguments[1], signature.args[1], result)

    return result(example, value), lower


def _bit_width(_: Any, x: Any) -> Any:
    return x(x), lambda context, *_: context.get_constant(x, x.bitwidth)


def _reinterpretation(source: Any, result: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(result))

    return result(source), lower


def _to_bits(_: Any, x: Any) -> Any:
    return _reinterpretation(x, getattr(types, f"int{x.bitwidth}"))


def _from_bits(_: Any, bits: Any) -> Any:
    return _reinterpretation(bits, getattr(types, f"float{bits.bitwidth}"))


def _make_complex(_: Any, real: Any, imag: Any) -> Any:
    result = getattr(types, f"complex{2 * real.bitwidth}")

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        number = context.make_complex(builder, result)
        number.real, number.imag = arguments
        return number._getvalue()

    return result(real, real), lower


def _quotient(_: Any, a: Any, b: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return (builder.sdiv if a.signed else builder.udiv)(*arguments)

    return a(a, a), lower


def float_function(symbol: Callable[[int], str], arity: int) -> Function:
    """An intrinsic's body that calls the function which `symbol` names for a float's width."""

    def typed(x: Any) -> Any:
        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return call_external(builder, symbol(x.bitwidth), arguments[0].type, list(arguments))

        return x(*[x] * arity), lower

    # Numba takes an intrinsic's parameters from its Python signature.
    return (lambda _, a: typed(a), lambda _, a, b: typed(a), lambda _, a, b, c: typed(a))[arity - 1]


def _polynomial(fused: Callable[[int], str]) -> Function:
    """Horner's rule, written out. `fused` names the multiply-add for a float's width."""

    def typed(_: Any, x: Any, tables: Any) -> Any:
        which = int(x.bitwidth == 64)

        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            table = cgutils.unpack_tuple(builder, builder.extract_value(arguments[1], which))
            total, *others = (context.cast(builder, value, types.float64, x) for value in table)
            for coefficient in others:
                operands = [total, arguments[0], coefficient]
                total = call_external(builder, fused(x.bitwidth), total.type, operands)
            return total

        return x(x, tables), lower

    return typed


def for_each_width(single: Any, double: Any, arity: int) -> Function:
    """An intrinsic's body that calls one of two compiled functions, by its floats' width."""

    def typed(typing_context: Any, *given: Any) -> Any:
        callee = typing_context.resolve_value_type(single if given[0].bitwidth == 32 else double)
        called = typing_context.resolve_function_type(callee, given, {})

        def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            result = context.get_function(callee, called)(builder, arguments)
            return context.cast(builder, result, called.return_type, given[0])

        return given[0](*given), lower

    return (lambda typing, a: typed(typing, a), lambda typing, a, b: typed(typing, a, b))[arity - 1]


def shared_primitives(
    intrinsic: Function, math_symbol: Callable[[str, int], str]
) -> dict[Function, Any]:
    """Implement the primitives with a target's `intrinsic` decorator.

    `math_symbol` gives the target's name for a C math function on floats of some width.
    """

    def math_function(name: str, arity: int) -> Function:
        return float_function(lambda bits: math_symbol(name, bits), arity)

    bodies: dict[Function, Function] = {
        primitives.like: _like,
        primitives.bit_width: _bit_width,
        primitives.to_bits: _to_bits,
        primitives.from_bits: _from_bits,
        primitives.make_complex: _make_complex,
        primitives.quotient: _quotient,
        primitives.multiply_add: math_function("fma", 3),
        primitives.polynomial: _polynomial(lambda bits: math_symbol("fma", bits)),
    }
    for name, ufunc in primitives.C_MATH.items():
        bodies[ufunc] = math_function(name, ufunc.nin)
    return {primitive: intrinsic(body) for primitive, body in bodies.items()}
