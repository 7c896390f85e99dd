"""NumPy's names that have no counterpart here, under this package's name.

They are found on request, and never stored, so `dir` and `import *` give only our own names.
"""

import importlib
import inspect
import sys
from collections.abc import Callable
from functools import cache, wraps
from typing import Any

import numpy as np

from .._api.array.flat import Flat
from .numpy_functions import through_numpy
from .unbound import Unbound, unbound

# These describe NumPy itself.
_WITHHELD = frozenset(
    ["core", "f2py", "get_include", "info", "show_config", "show_runtime", "test"]
)
# These make what only NumPy holds, or hold no array at all.
_SHARED = frozenset(["frompyfunc", "nested_iters"])
_UFUNC_METHODS = frozenset(["accumulate", "outer", "reduce", "reduceat"])


def hosted(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    @wraps(function, updated=())
    def call(*arguments: Any, **options: Any) -> Any:
        return through_numpy(function, arguments, options, name, dispatches=True)

    return call


class _Ufunc:
    """One of NumPy's ufuncs, which gives our arrays whatever it is given."""

    def __new__(cls, name: str) -> Any:
        """An older pickle may name one that is ours by now."""
        return vars(sys.modules["numbarray"]).get(name) or super().__new__(cls)

    def __init__(self, name: str) -> None:
        self.__name__, self.__doc__ = name, getattr(np, name).__doc__

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return through_numpy(
            getattr(np, self.__name__), arguments, options, f"numpy.{self.__name__}"
        )

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        found = getattr(getattr(np, self.__name__), name)
        if name == "at":  # NumPy's own dispatch reaches our check that the array may be written.
            return found
        return hosted(found, f"numpy.{self.__name__}.{name}") if name in _UFUNC_METHODS else found

    def __reduce__(self) -> tuple[Any, ...]:
        return _Ufunc, (self.__name__,)


class _IsUfunc(type):
    def __instancecheck__(cls, value: Any) -> bool:
        is_ours = isinstance(value, Unbound) and hasattr(value, "nin")
        return is_ours or isinstance(value, (np.ufunc, _Ufunc))


class ufunc(metaclass=_IsUfunc):
    """For `isinstance`, which is true of our elementwise functions and of NumPy's."""

    __module__ = "numbarray"


@cache
def _stand_in(name: str) -> Any:
    """What serves for a public name of NumPy."""
    if name == "typing":
        return importlib.import_module(f"numbarray.{name}")
    if own := {"ufunc": ufunc, "flatiter": Flat}.get(name):
        return own
    found = getattr(np, name)
    if isinstance(found, np.ufunc):
        return _Ufunc(name)
    if isinstance(found, type) or not callable(found) or name in _SHARED:
        return found
    function = hosted(found, f"numpy.{name}")
    function.__module__, function.__qualname__ = "numbarray", name  # So that it pickles.
    return unbound(function) if inspect.isbuiltin(found) else function


def module_attribute(name: str) -> Any:
    is_numpys = name in np.__all__ and not name.startswith("_")
    if is_numpys and name not in _WITHHELD:
        return _stand_in(name)
    hint = f": use numpy.{name}" if is_numpys else ""
    raise AttributeError(f"module 'numbarray' has no attribute {name!r}{hint}")
