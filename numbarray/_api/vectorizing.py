"""`vectorize`."""

import functools
import inspect
from collections.abc import Callable, Sequence
from types import FunctionType
from typing import Any, overload

import numpy as np

from .._core import convert, execute, results
from .._core.array import NDArray
from .._ir import dtypes
from .._ir.dtypes import DType
from .._ir.errors import UnsupportedError
from .._ops import deferring, downloads, on_host
from .._ops.elementwise import operand_of
from .._planning.user import user_call
from .._scalar.user import compiled_as, describe, set_equivalent

__all__ = ["vectorize"]

MOST_PARAMETERS = 24
Scalar = Callable[..., Any]
Elementwise = Callable[..., NDArray]


def _signature(function: Any) -> inspect.Signature:
    if not isinstance(function, FunctionType):
        raise TypeError(f"a kernel is made from a Python function, got {type(function).__name__}")
    signature = inspect.signature(function, follow_wrapped=False)
    parameters = signature.parameters.values()
    is_plain = all(x.kind <= x.POSITIONAL_OR_KEYWORD and x.name != "out" for x in parameters)
    if not (is_plain and 1 <= len(parameters) <= MOST_PARAMETERS):
        raise TypeError(
            f"a kernel is made from a function of 1 to {MOST_PARAMETERS} plain parameters, "
            f"none of them named out, got {function.__name__}{signature}"
        )
    return signature


def _converting(function: Scalar, dtype: DType) -> Scalar:
    convert_result = dtypes.widened(dtype).type
    return lambda *arguments: convert_result(function(*arguments))


def _check_numbers(function: FunctionType, arguments: Sequence[Any]) -> None:
    for parameter, value in zip(function.__code__.co_varnames, arguments, strict=False):
        if value is None or isinstance(value, str) or callable(value):
            raise TypeError(
                f"the argument {parameter} of {function.__name__} must be an array or a number, "
                f"got {value!r}: read other settings from a closure"
            )


def _requested_dtype(otypes: Any) -> DType | None:
    """It raises `UnsupportedError` for `otypes` that only NumPy can serve."""
    if otypes is None:
        return None
    if len(otypes) != 1:
        raise UnsupportedError(f"a kernel has one result, but otypes names {len(otypes)}")
    return dtypes.as_dtype(otypes[0])


def _compiled(given: Any, requested: DType | None) -> Callable[..., Callable[[], NDArray]]:
    """A function that plans a call. Both raise `TypeError` for what a kernel cannot do."""
    # One of Numba's may have a signature.
    function = given if isinstance(given, FunctionType) else compiled_as(given)
    _signature(function)

    def prepare(arguments: Any, named: dict[str, Any], out: Any) -> Callable[[], NDArray]:
        if named or len(arguments) != function.__code__.co_argcount:
            bound = _signature(function).bind(*arguments, **named)
            bound.apply_defaults()
            arguments = bound.args
        # On every call, since a global or a closure may have changed.
        name, description = function.__name__, describe(given, function.__name__, {})
        _check_numbers(function, arguments)
        items, device = convert.operands(arguments, out)
        operands = tuple(map(operand_of, items))
        plan = functools.partial(user_call, name, description, operands, device, requested)
        plan(None)
        return functools.partial(execute.run_into, plan, items, out)

    return prepare


@overload
def vectorize(function: Scalar, otypes: Any = None, **options: Any) -> Elementwise: ...
@overload
def vectorize(**options: Any) -> Callable[[Scalar], Elementwise]: ...
def vectorize(  # type: ignore[misc]
    function: Any = None,
    otypes: Any = None,
    doc: str | None = None,
    excluded: Any = None,
    cache: bool = False,
    signature: str | None = None,
    *,
    dtype: Any = None,
    pyfunc: Any = None,
) -> Any:
    """Compile a function of numbers into one that broadcasts over arrays, on any device.

    It may have loops and branches, and call `math`, NumPy's ufuncs and other such functions. The
    result has `dtype` or that of `otypes`, or by default the type that is returned, with floats as
    precise as the inputs. The new function also takes `out=`.

    What cannot be compiled runs in Python, by `numpy.vectorize`, with a `HostFallbackWarning` that
    says why.
    """
    if dtype is not None and otypes is not None:
        raise TypeError("give dtype or otypes, not both")
    if dtype is not None:
        otypes = [dtypes.as_dtype(dtype)]
    options = {"doc": doc, "excluded": excluded, "cache": cache, "signature": signature}
    if (given := pyfunc if function is None else function) is None:
        return functools.partial(vectorize, otypes=otypes, **options)
    if not callable(given):
        raise TypeError(f"vectorize takes a function, got {type(given).__name__}")
    interpreted = np.vectorize(given, otypes, **options)
    name, obstacle, requested = getattr(given, "__name__", repr(given)), None, None
    try:
        if excluded or signature:
            raise TypeError("a kernel takes neither excluded= nor signature=")
        prepare = _compiled(given, requested := _requested_dtype(otypes))
    except TypeError as error:
        obstacle = str(error)

    @functools.wraps(getattr(given, "py_func", given))
    def vectorized(*arguments: Any, **named: Any) -> Any:
        cause, out = obstacle, None if obstacle else named.pop("out", None)
        if not cause and deferring.has_overriding(arguments):
            cause = "an argument belongs to another library"
        if not cause:
            try:
                run = prepare(arguments, named, out)
            except TypeError as error:
                if out is not None:
                    raise
                cause = str(error)
            else:
                return run()
        downloads.warn(f"{name} runs in Python, one element at a time: {cause}")
        return results.deliver(on_host.call(name, interpreted, arguments, named), out)

    vars(vectorized).update(pyfunc=given, otypes=interpreted.otypes)
    vectorized.__doc__ = interpreted.__doc__
    set_equivalent(vectorized, given if requested is None else _converting(given, requested))
    return vectorized
