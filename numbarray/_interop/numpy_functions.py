"""NumPy's functions on our arrays: ours of the same name if it can, and else NumPy's own."""

import inspect
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial
from typing import Any, TypeAlias

import numpy as np

from .._core.array import NDArray
from .._ir.errors import UnsupportedError
from .._ir.layout import MEMO_SIZE
from .._ir.variables import Variable
from .._ops import deferring, on_host
from .._runtime.device import Device, as_device, default_device

Function: TypeAlias = Callable[..., Any]

# These look only at shapes and dtypes, so no element has to leave its device.
_OUTLINE_ONLY = frozenset(
    [
        *(np.shape, np.ndim, np.size, np.iscomplexobj, np.isrealobj),
        *(np.common_type, np.result_type, np.can_cast, np.einsum_path),
    ]
)
# These make an array from nothing or from host data, and reach us only through `like=`.
_CREATING: Collection[Any] = {
    np.array, np.asarray, np.asanyarray, np.ascontiguousarray, np.asfortranarray, np.require,
    np.empty, np.zeros, np.ones, np.full, np.arange, np.eye, np.identity, np.tri, np.frombuffer,
    np.fromfile, np.fromfunction, np.fromiter, np.fromstring, np.loadtxt, np.genfromtxt,
}  # fmt: skip
# For each of these, the position of its dtype.
_IMITATING = {np.empty_like: 1, np.zeros_like: 1, np.ones_like: 1, np.full_like: 2}
_NOT_GIVEN = inspect.signature(np.sum).parameters["keepdims"].default


def apply_function(
    array: NDArray,
    function: Function,
    types: Collection[type],
    arguments: Sequence[Any],
    options: Mapping[str, Any],
) -> Any:
    if not all(issubclass(kind, (NDArray, np.ndarray, Variable)) for kind in types):
        return NotImplemented
    if function in _CREATING and options.get("device") is None:
        with default_device(array.device):
            made = _apply(function, arguments, options)
        return on_host.mapped(partial(_moved, array.device), made)
    if function in _IMITATING:
        position = _IMITATING[function]
        _refuse_records(arguments[position] if position < len(arguments) else options.get("dtype"))
    return _apply(function, arguments, options)


def _moved(device: Device, value: Any) -> Any:
    return value.to_device(device) if isinstance(value, NDArray) else value


def _refuse_records(dtype: Any) -> None:
    """This error is how Dask learns to keep fields in separate arrays, which can stay ours."""
    if np.dtype(dtype).names is not None:
        raise TypeError(f"numbarray has no arrays of records, got dtype {np.dtype(dtype)}")


def _apply(function: Function, arguments: Sequence[Any], options: Mapping[str, Any]) -> Any:
    """NumPy computes only if ours lacks a parameter of the call, or says that it cannot do it."""
    if deferring.has_overriding((*arguments, *options.values()), 1):
        return through_numpy(function, arguments, options, dispatches=True)
    if ours := _counterpart(function):
        with suppress(UnsupportedError):
            return call_ours(function, ours, arguments, options)
    return through_numpy(function, arguments, options)


def call_ours(
    function: Function, ours: Function, arguments: Sequence[Any], options: Mapping[str, Any]
) -> Any:
    """Make a call of NumPy's `function` with ours, or raise `UnsupportedError`."""
    # No argument is of a subclass, so there is none to keep.
    options = {k: value for k, value in options.items() if value is not _NOT_GIVEN and k != "subok"}
    if not is_our_spelling(ours, arguments, options):
        arguments, options = _respelled(function, ours, arguments, options) or (arguments, options)
    if not is_our_spelling(ours, arguments, options):
        raise UnsupportedError("only NumPy's function takes these arguments")
    return ours(*arguments, **options)


def is_our_spelling(ours: Function, arguments: Sequence[Any], options: Mapping[str, Any]) -> bool:
    is_unset = any(x is _NOT_GIVEN for x in (*arguments, *options.values()))
    return not is_unset and may_accept(ours, len(arguments), *options)


@lru_cache(MEMO_SIZE)
def may_accept(function: Function, positional: int, *names: str) -> bool:
    try:
        _signature(function).bind(*range(positional), **dict.fromkeys(names))
    except TypeError:
        return False
    except ValueError:  # Older versions of NumPy give no signature for what is written in C.
        pass
    return True


def _counterpart(function: Function) -> Function | None:
    """The public modules are above this one, so it is found by name."""
    package, dot, rest = (function.__module__ or "").partition(".")
    module = sys.modules.get(f"numbarray{dot}{rest}") if package == "numpy" else None
    ours = vars(module).get(function.__name__) if module else None
    return None if ours is function else getattr(ours, "_unguarded", ours)


@cache
def _signature(function: Function) -> inspect.Signature:
    return inspect.signature(function)


def _respelled(
    function: Function, ours: Function, arguments: Sequence[Any], options: Mapping[str, Any]
) -> tuple[list[Any], dict[str, Any]] | None:
    """The same call without NumPy's defaults, and with only the leading arguments by position."""
    try:
        theirs, parameters = _signature(function), _signature(ours).parameters.values()
        named = dict(theirs.bind(*arguments, **options).arguments)
    except (TypeError, ValueError):
        return None
    known = list(theirs.parameters.values())
    if any(p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD) and p.name in named for p in known):
        return None
    count = sum(p.kind == p.POSITIONAL_ONLY or p.default is p.empty for p in parameters)
    leading = []
    for parameter in known[:count]:
        if parameter.name not in named:
            break
        leading.append(named.pop(parameter.name))
    rest = {
        name: value
        for name, value in named.items()
        if name != "subok" and not _is_default(value, theirs.parameters[name].default)
    }
    return leading, rest


def _is_default(value: Any, default: Any) -> bool:
    return value is default or (type(value) is type(default) and value == default)


def _outline(value: Any) -> Any:
    if not isinstance(value, NDArray):
        return value
    return np.broadcast_to(np.zeros((), value.dtype), value.shape)


def through_numpy(
    function: Function,
    arguments: Sequence[Any],
    options: Mapping[str, Any],
    name: str | None = None,
    dispatches: bool = False,
) -> Any:
    """Let NumPy compute, and return our arrays. If it `dispatches`, another library may."""
    name = name or f"{getattr(function, '__module__', 'numpy')}.{function.__name__}"
    # This skips the dispatch, which an array in some unusual container would start again.
    implementation = getattr(function, "_implementation", function)
    if dispatches and deferring.has_overriding((*arguments, *options.values()), 4):
        implementation = function
    if function in _OUTLINE_ONLY:
        outlines, keywords = on_host.mapped(_outline, (tuple(arguments), dict(options)))
        return implementation(*outlines, **keywords)
    keywords = dict(options)
    named_device = keywords.pop("device", None)
    device = None if named_device is None else as_device(named_device)
    if function is np.copyto:
        device = as_device("cpu")  # It has no result, and takes a source from any device.
    return on_host.call(name, implementation, arguments, keywords, device)
