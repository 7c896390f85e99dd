"""Giving each public function of NumPy's name all that NumPy's takes.

A guard hands a call to an operand that overrides it, and to NumPy if ours lacks one of its dtypes
or parameters. Only the public names are guarded: our functions call each other without that, so
none of them ever meets a result that is not ours.
"""

import importlib
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial, wraps
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

import numpy as np

from .._api.math.ufunc_makers import Method
from .._core.array import NDArray
from .._core.trace import PendingArray
from .._fast import entry_points
from .._ir.errors import UnsupportedError
from .._ir.shapes import NotIntegersError
from .._ops import deferring, downloads, on_host
from .._runtime.backend import MissingKernelError
from .._scalar.user import compiled_as, set_equivalent
from . import numpy_functions
from .numpy_functions import Function
from .unbound import unbound

_PLAIN = frozenset([NDArray, PendingArray, np.ndarray, bool, int, float, str, type(None), type])
# As in NumPy, these convert whatever they are given, or look only at its shape and dtype.
_CONVERTING = frozenset(
    [
        *("array", "asanyarray", "asarray", "ascontiguousarray", "asfortranarray"),
        *("astype", "from_dlpack"),
        *("can_cast", "finfo", "iinfo", "iscomplexobj", "isrealobj", "result_type"),
        *("may_share_memory", "ndim", "shape", "shares_memory", "size"),
    ]
)
# NumPy's versions of these would write a file in place, change a setting, or know no array of ours.
_UNGUARDED = frozenset(
    [
        *("load", "save", "savez", "savez_compressed", "vectorize", "isscalar"),
        *("geterr", "geterrcall", "seterr", "seterrcall"),
    ]
)
_UNGUARDED_METHODS = frozenset(["dump", "dumps", "resize", "setflags", "to_device", "tofile"])
_UFUNC_METHODS = "accumulate", "at", "outer", "reduce", "reduceat"
_UFUNC_ATTRIBUTES = (
    *("identity", "nargs", "nin", "nout", "ntypes", "resolve_dtypes", "signature", "types"),
)


def guarded(ours: Function, theirs: Function) -> Function:
    name = getattr(ours, "__name__", None)
    is_scanned, depth = name not in _CONVERTING, 4 if name == "block" else 1

    @wraps(ours)
    def guard(*arguments: Any, **options: Any) -> Any:
        if is_scanned:
            values = (*arguments, *options.values()) if options else arguments
            is_plain = _PLAIN.issuperset(map(type, values))
            if not is_plain and (others := [*deferring.overriding(values, depth)]):
                # A parameter that only we have, such as `descending`, keeps the call here.
                names = [option for option in options if option != "device"]
                if numpy_functions.may_accept(theirs, len(arguments), *names):
                    return _hand_over(theirs, others, arguments, options)
        try:
            return ours(*arguments, **options)
        except TypeError as error:
            is_ours = numpy_functions.is_our_spelling(ours, arguments, options)
            if is_ours and not _is_for_numpy(error, name):
                raise
            if not (is_ours or numpy_functions.may_accept(theirs, len(arguments), *options)):
                raise
            return _try_again(ours, theirs, arguments, options, is_ours)

    return guard


def _is_for_numpy(error: TypeError, name: str | None) -> bool:
    """Bad input must not cost a download, and a backend's author must see what it lacks."""
    if isinstance(error, NotIntegersError):
        return name == "roll"
    return isinstance(error, UnsupportedError) and not isinstance(error, MissingKernelError)


def _hand_over(
    theirs: Function, others: list[Any], arguments: Sequence[Any], options: Mapping[str, Any]
) -> Any:
    is_ufunc = isinstance(getattr(theirs, "__self__", theirs), np.ufunc)
    protocol = "__array_ufunc__" if is_ufunc else "__array_function__"
    can_hold_ours = all(hasattr(x, protocol) and not deferring.needs_numpy(x) for x in others)
    if can_hold_ours and on_host.arrays_in((arguments, options)):
        with suppress(TypeError):  # It may know only NumPy's arrays after all.
            return theirs(*arguments, **options)
    return numpy_functions.through_numpy(theirs, arguments, options, dispatches=True)


def _try_again(
    ours: Function,
    theirs: Function,
    arguments: Sequence[Any],
    options: Mapping[str, Any],
    is_unsupported: bool,
) -> Any:
    """Call ours in its own spelling, or else NumPy's."""
    like, is_kept = options.get("like"), options.get("subok") and any(map(_is_subclass, arguments))
    if like is not None and type(like) is not np.ndarray:
        return theirs(*arguments, **options)  # NumPy asks `like` for the array.
    if not (is_unsupported or is_kept):
        with suppress(UnsupportedError):
            rest = {name: value for name, value in options.items() if name != "like"}
            return numpy_functions.call_ours(theirs, ours, arguments, rest)
    result = numpy_functions.through_numpy(theirs, arguments, options, dispatches=True)
    if type(result) is np.ndarray and not on_host.fits(result) and not _has_numpys(arguments):
        downloads.warn(f"numbarray has no dtype '{result.dtype}', so this array is NumPy's")
    return result


def _is_subclass(value: Any) -> bool:
    return isinstance(value, np.ndarray) and deferring.overrides(type(value))


def _has_numpys(arguments: Sequence[Any]) -> bool:
    """Whether the call was given an array that only NumPy can hold, which was warned of then."""
    items = [x for value in arguments for x in (value if type(value) in (list, tuple) else [value])]
    return any(isinstance(x, np.ndarray) and not on_host.fits(x) for x in items)


def _public(ours: Any, theirs: Function) -> Function:
    """The guard goes behind the fast path, so that the calls which that serves pay nothing."""
    function: Any = entry_points.rewrap(ours, lambda plain: guarded(plain, theirs))
    if ours.__name__ in ("array", "asanyarray", "asarray"):  # Their guard would cost the most.
        function = entry_points.fast()(function)
    function._unguarded = ours
    if (scalar := compiled_as(ours)) is not ours:
        set_equivalent(function, scalar)
    for name, method in vars(ours).items():
        if isinstance(method, Method):
            setattr(function, name, method.around(guarded(method, getattr(theirs, name))))
    if isinstance(theirs, np.ufunc):
        vars(function).update({name: getattr(theirs, name) for name in _UFUNC_ATTRIBUTES})
        for name in _UFUNC_METHODS:
            method = vars(function).setdefault(name, partial(_numpys_method, theirs, name))
            vars(method).setdefault("__doc__", "It runs through NumPy.")
    return unbound(function) if isinstance(theirs, (np.ufunc, BuiltinFunctionType)) else function


def _numpys_method(ufunc: np.ufunc, name: str, /, *arguments: Any, **options: Any) -> Any:
    return on_host.call_method(ufunc.__name__, name, *arguments, **options)


def guard_modules(*modules: ModuleType) -> None:
    """A function that has several names keeps one identity."""
    guards: dict[Function, Function] = {}
    for module in modules:
        name = module.__name__.replace("numbarray", "numpy")
        for public, ours in list(vars(module).items()):
            if not isinstance(ours, FunctionType) or public[0] == "_" or public in _UNGUARDED:
                continue
            theirs = _numpys(name, ours.__name__) or _numpys(name, public)
            if theirs and ours not in guards:
                guards[ours] = _public(ours, theirs)
            setattr(module, public, guards.get(ours, ours))


def _numpys(module: str, name: str) -> Function | None:
    if module in ("numpy.fft", "numpy.testing"):  # NumPy imports these only when they are used.
        return _Late(module, name)
    return vars(sys.modules[module]).get(name)


class _Late:
    def __init__(self, module: str, name: str) -> None:
        self.__module__, self.__name__ = module, name

    @property
    def __wrapped__(self) -> Function:
        return getattr(importlib.import_module(self.__module__), self.__name__)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self.__wrapped__(*arguments, **options)


def guard_methods(methods: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: _public(method, getattr(np.ndarray, name))
        for name, method in methods.items()
        if isinstance(method, FunctionType) and name[0] != "_" and name not in _UNGUARDED_METHODS
        if hasattr(np.ndarray, name)
    }
